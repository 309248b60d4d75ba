import { readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, jsonOf, prints, startRun, tickwright } from '../support/cli.js';
import { eventually, execute, scratchFolder } from '../support/processes.js';

const TWELVE = readFileSync(new URL('fixtures/twelve.crontab', import.meta.url), 'utf8');

const check = (crontab, ...flags) => tickwright(scratchFolder({ crontab }), 'check', 'crontab', '--crontab', ...flags);
const jobsIn = async (crontab, ...flags) => JSON.parse((await check(crontab, '--json', ...flags)).stdout).jobs;
const namesIn = async (crontab) => (await jobsIn(crontab)).map(({ name }) => name);

test('a crontab, and the file that import makes of it, run to the same result', async () => {
  const cwd = scratchFolder({ crontab: TWELVE, 'home/note.txt': 'a note\n' });
  const options = { cwd, env: { PATH: process.env.PATH, HOME: join(cwd, 'home'), TZ: 'Asia/Tokyo' } };
  const call = (...args) => execute(process.execPath, [CLI, ...args], options);
  const imported = await call('import', 'crontab');
  expect(imported.stderr.match(/MAILTO.*notify/g)).toHaveLength(1);
  writeFileSync(join(cwd, 'jobs.yaml'), imported.stdout);

  async function resultOf(...file) {
    const { jobs } = JSON.parse((await call('check', ...file, '--json')).stdout);
    const { runs } = JSON.parse(
      (await call('simulate', ...file, '--json', '--from', '2031-01-01', '--until', '2032-01-01')).stdout,
    );
    const running = await startRun([...file, '--json'], options);
    await Promise.all(jobs.slice(1).map(({ name }) => call('run-now', ...file, name)));
    await eventually(() => expect(running.stdout.match(/"event":"run"/g)).toHaveLength(12));
    await running.kill('SIGTERM');
    const log = running.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    return jobs.map(({ name }) => ({
      name,
      output: log
        .filter((line) => line.name === name && line.event === 'output')
        .map(({ message }) => message)
        .join('|'),
      outcome: log.find((line) => line.name === name && line.event === 'run').outcome,
      times: runs.filter((run) => run.name === name).map(({ time }) => time.slice(5, 16)),
    }));
  }

  const direct = await resultOf('crontab', '--crontab', '--store', 'a.db');
  expect(await resultOf('jobs.yaml', '--store', 'b.db')).toEqual(direct);
  const home = `a note|${join(cwd, 'home')}`;
  expect(direct).toMatchObject([
    { output: 'booted', outcome: 'succeeded' },
    { output: '[ two  words ][]', times: ['01-01T01:30'] },
    {
      output: 'either day',
      times: [1, 2, 3, 4, 5, 6, 7, 10, 17, 24].map((day) => `02-${String(day).padStart(2, '0')}T08:00`),
    },
    { output: 'both days', times: ['03-03T08:00', '03-17T08:00', '03-31T07:00'] },
    { output: '1970-01' },
    { output: 'bash' },
    { output: home },
    { output: home, times: ['06-30T22:00'] },
    { output: 'grüß dich # still the value', times: ['05-04T20:05'] },
    { output: 'oops', outcome: 'failed', times: [expect.stringMatching(/^06-05T21:([012]\d|30)$/)] },
    { output: 'never by itself', times: [] },
    { output: 'no-newline', times: ['07-06T22:00'] },
  ]);
});

test('a crontab reads the same when it is saved on Windows', async () => {
  expect(await jobsIn(`\ufeff${TWELVE.replaceAll('\n', ' \r\n')}`)).toEqual(await jobsIn(TWELVE));
});

test("a line's name survives edits to other lines and to its own times, and holds no secret", async () => {
  const backup = 'cd /srv && /opt/bin/backup.sh nightly --password hunter2 > /var/log/out';
  const [name] = await namesIn(`0 1 * * * ${backup}`);
  expect(name).toMatch(/^backup\.sh-[0-9a-f]{6}$/);
  const edited = await namesIn(`A=1\n@daily curl https://hc.test/secret\n5 5 * * *   ${backup}\n@daily ${backup} 2>&1`);
  expect(edited).toEqual([expect.stringMatching(/^curl-[0-9a-f]{6}$/), name, expect.not.stringMatching(name)]);

  const repeats = ['0 1 * * * sync', '0 2 * * * sync', '0 2 * * * sync'];
  const names = await namesIn(repeats.join('\n'));
  expect(new Set(names).size).toBe(3);
  expect(await namesIn(repeats[0]), 'the first, before it was repeated').toEqual([names[0]]);
  expect((await namesIn([repeats[0], '0 3 * * * sync', repeats[1]].join('\n'))).at(-1)).toBe(names[1]);
});

test('a name is the main program of the line and its script, and no other argument', async () => {
  const stems = {
    '/opt/sync.sh admin hunter2': 'sync.sh',
    '/opt/sync.sh --key /hunter2 a\\;hunter2 "b; hunter2" $(id) hunter2 # c; hunter2': 'sync.sh',
    'KEY=$(cat hunter2) python3 -u /app/report.py hunter2 | tee out.sh': 'python3-report.py',
    'curl example.test/hunter2.php': 'curl',
    '(cd /srv && ./backup) && curl https://hc.test/hunter2 || echo failed': 'backup',
    "test -x /usr/bin/certbot -a \\! -d /run/systemd/system && perl -e 'sleep int(rand(43200))' && certbot -q renew":
      'certbot',
    'test -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.daily; }': 'run-parts',
    '[ -x /lib/sessionclean ] && if [ ! -d /run/systemd ]; then /lib/sessionclean; fi': 'sessionclean',
  };
  const names = await namesIn(
    Object.keys(stems)
      .map((command) => `@daily ${command}\n`)
      .join(''),
  );
  expect(names.map((name) => name.slice(0, -7))).toEqual(Object.values(stems));
});

test.each([
  ['0 0 * * * date +%F', /% with no backslash/],
  ['0 0 * * * root backup', /Is "root" a user\?.*--system/],
  ['0 0 * * * deploy /opt/backup.sh', /Is "deploy" a user\?/],
  ['0 0 * * * nobody', null],
  ['0 0 * * * php /srv/artisan', null],
  // Debian has both an account and a program named sync.
  ['0 0 * * * sync sync /data', /Is "sync" a user\?/],
  ['0 0 * * * sync npm run x', /Is "sync" a user\?/],
  ['0 0 * * * sync /data', null],
  ['@every 5m backup', /no @every\. Write five time fields/],
  ['61 0 * * * backup', /"61" in the minute field/],
  ['0 22-2 * * * backup', /runs backwards.*22-23,0-2/],
  ['0 0 * * fri-sun backup', null],
  ['*/5 * * * * * backup', /more than five time fields/],
  ['0 0 * * backup', /no command|day of week/],
  ['0 0 * * * backup \\', /backslash/],
  ['@sometimes backup', /not a known macro/],
  ['export A=1', /without "export"/],
  ['A="open', /opens a quote/],
  ['CRON_TZ=Mars/Base', /Unknown time zone/],
])('the line %j', async (line, message) => {
  const { code, stderr } = await check(`# first\n\n${line}\n@daily fine\n`);
  if (message === null) expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  else expect(stderr).toMatch(new RegExp(`^crontab has a problem:\\n {2}line 3: .*(${message.source})`));
});

test('all the problems of a crontab are reported at once', async () => {
  const { stderr } = await check('@every 5m a\n1,2, * * * * b\n@daily date +%F\n@sometimes c\n');
  expect(stderr.match(/line \d/g)).toEqual(['line 1', 'line 2', 'line 3', 'line 4']);
});

test('a comment may be in any encoding, and another line that is not UTF-8 is named', async () => {
  expect((await check(Buffer.from('# für\n@daily a\n', 'latin1'))).code).toBe(0);
  expect((await check(Buffer.from('# für\n@daily echo für\n', 'latin1'))).stderr).toMatch(/line 2: It is not UTF-8/);
});

test('a folder, a misspelt TZ and a missing --store are each called what they are', async () => {
  const cwd = scratchFolder({ crontab: '@daily a\n', 'jobs.yaml': 'jobs: {}' });
  expect((await tickwright(cwd, 'check', '.', '--system')).stderr).toMatch(/It is a folder/);
  const env = { TZ: 'Europe/Berln' };
  const { stderr } = await execute(process.execPath, [CLI, 'check', 'crontab', '--crontab'], { cwd, env });
  expect(stderr).toMatch(/TZ is "Europe\/Berln".*Set TZ in the environment/);
  for (const file of [['crontab', '--crontab'], ['jobs.yaml']])
    expect((await tickwright(cwd, 'history', ...file, 'a', '--store', 'no.db')).stderr).toMatch(
      /^--store no\.db: There is no such database/,
    );
});

test('a HOME that the crontab sets must exist', async () => {
  expect(await check('HOME=/no/such\n@daily a\n')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/line 2: There is no folder "\/no\/such", which HOME is set to/),
  });
});

test("a command gets cron's variables where the environment lacks them, and starts in / if its home is missing", async () => {
  const cwd = scratchFolder({ crontab: '@reboot echo $(printenv SHELL LOGNAME USER) $(pwd)\n' });
  const env = { PATH: process.env.PATH, USER: 'kept', HOME: '/no/such' };
  const running = await startRun(['crontab', '--crontab'], { cwd, env });
  await prints(running, new RegExp(`: /bin/sh ${userInfo().username} kept /\\n`));
});

test('a crontab that is given as a settings file is recognised', async () => {
  const { stderr } = await tickwright(scratchFolder({ crontab: TWELVE }), 'run', 'crontab');
  expect(stderr).toMatch(/looks like a crontab.*--crontab/);
});

describe('--system', () => {
  test('runs a command as its user, who can open /dev/stdout', async () => {
    const user = process.getuid() === 0 ? 'nobody' : userInfo().username;
    const cwd = scratchFolder({ crontab: `@reboot\t${user}\techo "$(id -un) $LOGNAME" > /dev/stdout\n` });
    await prints(await startRun(['crontab', '--system'], { cwd }), new RegExp(`: ${user} ${user}\\n.*succeeded`));
  });

  test('a user that cannot be switched to passes check, and is refused by run', async () => {
    const cwd = scratchFolder({ crontab: '\n@daily no-such-user backup\n' });
    expect((await tickwright(cwd, 'check', 'crontab', '--crontab', '--system')).code).toBe(0);
    expect(await tickwright(cwd, 'run', 'crontab', '--crontab', '--system')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/line 2: There is no user "no-such-user"/),
    });
  });

  test("check warns of a user and a shell that run would refuse, and shows each job's user", async () => {
    const crontab = 'SHELL=/bin/nosh\n0 1 * * * php artisan x\n';
    const { stdout, stderr } = await check(crontab, '--system');
    expect(stderr).toMatch(/warning: .*line 2: There is no user "php".*\nwarning: .*There is no shell \/bin\/nosh/);
    expect(stdout).toMatch(/^artisan-\w+ \(as php\): /);
    expect(await jobsIn(crontab, '--system')).toMatchObject([{ user: 'php' }]);
  });

  test('asks about a line that has no user', async () => {
    expect((await check('@daily /opt/backup.sh now', '--system')).stderr).toMatch(/line 1: .*leave out --system/);
  });
});

test.each(['SIGHUP', '--watch'])('%s reloads a crontab, and does not repeat @reboot', async (way) => {
  const cwd = scratchFolder({ crontab: '@reboot echo one\n@daily echo old\n' });
  const running = await startRun(['crontab', '--crontab', ...(way === '--watch' ? [way] : [])], { cwd });
  await prints(running, /: one\n/);
  writeFileSync(join(cwd, 'crontab'), '@reboot echo two\n@reboot echo one\n');
  if (way === 'SIGHUP') running.kill(way);
  await prints(running, /: two\n.* succeeded/);
  await prints(running, /echo-\w+ has left crontab/);
  expect(running.stdout.match(/: one\n/g)).toHaveLength(1);
});

test('@reboot runs at each start, and a run that a crash has cut off is not made again', async () => {
  const cwd = scratchFolder({ crontab: '@reboot echo up\n0 0 1 1 * echo busy; sleep 600\n' });
  const file = ['crontab', '--crontab', '--store', 'jobs.db'];
  const [, { name }] = (await jsonOf(cwd, 'check', ...file)).jobs;
  const first = await startRun(file, { cwd });
  await tickwright(cwd, 'run-now', ...file, name);
  await prints(first, / succeeded[^]*: busy\n/);
  await first.kill();
  const second = await startRun(file, { cwd });
  await prints(second, /: up\n[^]* succeeded/);
  await prints(second, /interrupted/);
  expect(await second.kill('SIGTERM')).toBe(0);
  expect(second.stdout).not.toContain(': busy\n');
});

test('--watch passes over a crontab that is empty while it is rewritten', async () => {
  const cwd = scratchFolder({ crontab: '@daily a\n' });
  const running = await startRun(['crontab', '--crontab', '--watch'], { cwd });
  writeFileSync(join(cwd, 'crontab'), '');
  await prints(running, /The old jobs go on[^]*It is empty/, 'stderr');
  writeFileSync(join(cwd, 'crontab'), '@daily a\n@daily b\n');
  await prints(running, /reloaded crontab: 2 jobs/);
  expect(running.stdout).not.toContain('has left');
});

test('a stop names the jobs that it waits for', async () => {
  const cwd = scratchFolder({ crontab: '@reboot echo up; nohup tail -f /dev/null &\n@daily idle\n' });
  const running = await startRun(['crontab', '--crontab'], { cwd });
  await prints(running, /: up\n/);
  running.kill('SIGTERM');
  await prints(running, /waiting for runs in flight \(tail-\w+\);/);
});

test('status shows the end of an error, the start of a name gets a suggestion, and remove says what follows', async () => {
  const cwd = scratchFolder({ crontab: '@reboot seq 1 5000; echo REAL ERROR; exit 1\n' });
  const file = ['crontab', '--crontab', '--store', 'jobs.db'];
  const running = await startRun(file, { cwd });
  await prints(running, / failed in /);
  const { stdout } = await tickwright(cwd, 'status', ...file);
  expect(stdout).toMatch(/error: The command exited with code 1: REAL ERROR\n$/);
  const [name] = /seq-\w+/.exec(stdout);
  for (const [command, ...rest] of [['pause'], ['history'], ['remove'], ['why', '09:00']])
    expect((await tickwright(cwd, command, ...file, 'seq', ...rest)).stderr).toContain(`Did you mean "${name}"?`);
  expect((await tickwright(cwd, 'remove', ...file, name)).stdout).toMatch(/next start or reload brings it back/);
  running.kill('SIGHUP');
  await eventually(async () => expect((await jsonOf(cwd, 'status', ...file)).jobs).toMatchObject([{ name }]));
});
