// Real Redis and PostgreSQL servers on loopback, and a real browser, for the integration tests and the benchmark.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

export const PASSWORD = 'sw0rdf1sh';
const DEBIAN_POSTGRES = '/usr/lib/postgresql';
// PostgreSQL refuses to run as root.
const OWNER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

export function findProgram(name, debianPackage, firstFolders = []) {
  const found = [...firstFolders, ...process.env.PATH.split(delimiter)]
    .map((folder) => join(folder, name))
    .find(existsSync);
  if (!found) throw new Error(`${name} is not installed. On Debian or Ubuntu: sudo apt-get install ${debianPackage}`);
  return found;
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

async function serve({ folder, url, port, program, args, ready, signal, owner }) {
  let child;
  let exited;
  const killOnExit = () => child.kill(signal);
  const server = {
    url,
    port,
    start: () =>
      new Promise((resolve, reject) => {
        let output = '';
        child = spawn(program, args, { cwd: folder, ...owner });
        exited = once(child, 'exit').then(() => reject(new Error(`${program} ended:\n${output}`)));
        for (const stream of [child.stdout, child.stderr])
          stream.on('data', (text) => (output = (output + text).slice(-4000)).includes(ready) && resolve());
      }),
    stop: () => (child.kill(signal), exited),
    async destroy() {
      process.off('exit', killOnExit);
      await server.stop();
      rmSync(folder, { recursive: true });
    },
  };
  process.on('exit', killOnExit);
  await server.start();
  return server;
}

export async function startRedis({ persistent = true } = {}) {
  const program = findProgram('redis-server', 'redis-server');
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'tickwright-redis-')), await freePort()];
  const args = [
    '--bind',
    '127.0.0.1',
    '--port',
    `${port}`,
    '--requirepass',
    PASSWORD,
    '--save',
    '',
    '--appendonly',
    persistent ? 'yes' : 'no',
  ];
  return serve({
    folder,
    port,
    program,
    args,
    url: `redis://:${PASSWORD}@127.0.0.1:${port}`,
    ready: 'Ready to accept',
    signal: 'SIGTERM',
  });
}

/** A Sentinel that watches a server from `startRedis`. Its `connection` is the options for ioredis. */
export async function startSentinel(primary) {
  const program = findProgram('redis-server', 'redis-server');
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'tickwright-sentinel-')), await freePort()];
  const settings = [
    'bind 127.0.0.1',
    `port ${port}`,
    `sentinel monitor main 127.0.0.1 ${primary.port} 1`,
    `sentinel auth-pass main ${PASSWORD}`,
  ];
  writeFileSync(join(folder, 'sentinel.conf'), `${settings.join('\n')}\n`);
  const [args, url] = [['sentinel.conf', '--sentinel'], `redis://127.0.0.1:${port}`];
  const server = await serve({ folder, port, program, args, url, ready: '+monitor', signal: 'SIGTERM' });
  return { ...server, connection: { sentinels: [{ host: '127.0.0.1', port }], name: 'main', password: PASSWORD } };
}

export function findPostgresProgram(name) {
  const folders = existsSync(DEBIAN_POSTGRES)
    ? readdirSync(DEBIAN_POSTGRES).map((version) => join(DEBIAN_POSTGRES, version, 'bin'))
    : [];
  return findProgram(name, 'postgresql', folders);
}

export async function startPostgres() {
  const [initdb, program] = ['initdb', 'postgres'].map(findPostgresProgram);
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'tickwright-postgres-')), await freePort()];
  if (OWNER.uid) chownSync(folder, OWNER.uid, OWNER.gid);
  writeFileSync(join(folder, 'password'), PASSWORD);
  execFileSync(
    initdb,
    [
      '-D',
      'data',
      '-U',
      'test',
      '-A',
      'scram-sha-256',
      '--pwfile',
      'password',
      '-E',
      'UTF8',
      '--no-locale',
      '--no-sync',
    ],
    { cwd: folder, ...OWNER },
  );
  const args = ['-D', 'data', '-h', '127.0.0.1', '-p', `${port}`, '-k', ''];
  return serve({
    folder,
    port,
    program,
    args,
    url: `postgres://test:${PASSWORD}@127.0.0.1:${port}/postgres`,
    ready: 'ready to accept',
    signal: 'SIGINT',
    owner: OWNER,
  });
}

/** A pooler in front of a server from `startPostgres`. The mode is 'session' or 'transaction'. */
export async function startPgBouncer(postgres, mode) {
  const program = findProgram('pgbouncer', 'pgbouncer', ['/usr/sbin']);
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'tickwright-pgbouncer-')), await freePort()];
  if (OWNER.uid) chownSync(folder, OWNER.uid, OWNER.gid);
  const settings = [
    '[databases]',
    `* = host=127.0.0.1 port=${postgres.port}`,
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_type = scram-sha-256',
    'auth_file = users',
    `pool_mode = ${mode}`,
    // So that one client's transactions do go to different connections.
    'server_round_robin = 1',
  ];
  writeFileSync(join(folder, 'pgbouncer.ini'), `${settings.join('\n')}\n`);
  writeFileSync(join(folder, 'users'), `"test" "${PASSWORD}"\n`);
  return serve({
    folder,
    port,
    program,
    args: ['pgbouncer.ini'],
    url: postgres.url.replace(`:${postgres.port}`, `:${port}`),
    ready: 'process up',
    signal: 'SIGKILL',
    owner: OWNER,
  });
}

export async function launchBrowser(options = {}) {
  const { chromium } = await import('playwright-core');
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--no-first-run',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
  ];
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? findProgram('chromium', 'chromium'),
    args,
    ...options,
  });
}

export const SERVERS = { Redis: startRedis, PostgreSQL: startPostgres };
