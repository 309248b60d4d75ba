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
  expect(name).toMatch(/^backup\.sh-nightly-[0-9a-f]{6}$/);
  const edited = await namesIn(`A=1\n@daily curl https://hc.test/secret\n5 5 * * *   ${backup}\n@daily ${backup} 2>&1`);
  expect(edited).toEqual([expect.stringMatching(/^curl-[0-9a-f]{6}$/), name, expect.not.stringMatching(name)]);

  const repeats = ['0 1 * * * sync', '0 2 * * * sync', '0 2 * * * sync'];
  const names = await namesIn(repeats.join('\n'));
  expect(new Set(names).size).toBe(3);
  expect((await namesIn(repeats.toReversed().join('\n'))).at(-1)).toBe(names[0]);
});

test.each([
  ['0 0 * * * date +%F', /% with no backslash/],
  ['0 0 * * * root backup', /Is "root" a user\?.*--system/],
  ['0 0 * * * deploy /opt/backup.sh', /Is "deploy" a user\?/],
  ['0 0 * * * nobody', null],
  ['0 0 * * * php /srv/artisan', null],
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
  await prints(running, /echo-two-\w+ succeeded/);
  await prints(running, /echo-old-\w+ has left crontab/);
  expect(running.stdout.match(/: one\n/g)).toHaveLength(1);
});

test('@reboot runs at each start, and a run that a crash has cut off is not made again', async () => {
  const cwd = scratchFolder({ crontab: '@reboot echo up\n0 0 1 1 * echo busy; sleep 600\n' });
  const file = ['crontab', '--crontab', '--store', 'jobs.db'];
  const [, { name }] = (await jsonOf(cwd, 'check', ...file)).jobs;
  const first = await startRun(file, { cwd });
  await tickwright(cwd, 'run-now', ...file, name);
  await prints(first, /echo-up-\w+ succeeded[^]*: busy\n/);
  await first.kill();
  const second = await startRun(file, { cwd });
  await prints(second, /echo-up-\w+ succeeded/);
  await prints(second, /interrupted/);
  expect(await second.kill('SIGTERM')).toBe(0);
  expect(second.stdout).not.toContain(': busy\n');
});
