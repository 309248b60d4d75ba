import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { jsonSchema, loadScheduler } from 'tickwright/config';
import { VirtualClock } from 'tickwright/testing';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT, scratchFolder } from '../support/processes.js';
import { START } from '../support/time.js';

const CODE = {
  'audit.mjs':
    "export function init(scheduler, { level }) { scheduler.on('start', () => calls.push(['audit', level])); }",
  'jobs/report.mjs': 'export const send = (run) => calls.push([run.name, run.data]);',
  'jobs/backup.cjs': 'module.exports = { execute: (run) => calls.push([run.name]) };',
  'jobs/tmp.mjs': 'export default class { runs = 0; execute(run) { calls.push([run.name, ++this.runs]); } }',
  'jobs/compiled.cjs':
    "Object.defineProperty(exports, '__esModule', { value: true }); exports.default = (run) => calls.push(run.name);",
  'jobs/broken.mjs': "throw new Error('no database');",
};
const SETTINGS = `timeZone: Europe/Berlin # für alle
modules:
  - { name: audit, use: ./audit.mjs, options: { level: info } }
  - { name: off, use: ./absent.mjs, enabled: false }
handlers:
  send: ./jobs/report.mjs#send
jobs:
  report:
    run: ./jobs/report.mjs#send
    cron: "0 9 * * 1-5"
    data: { to: ops@example.com, limit: 150 }
    retry: { attempts: 3, delay: 1m }
  backup: { run: ./jobs/backup.cjs, weekly: "Friday, 2:00", enabled: false }
groups:
  housekeeping:
    timer: { firstDelay: 5s, interval: 1d }
    jobs:
      tmp: { run: ./jobs/tmp.mjs, stopOnError: true }
      "1": { run: jobs/backup.cjs }
`;
const CALLS = [['audit', 'info'], ['tmp', 1], ['1'], ['report', { to: 'ops@example.com', limit: 150 }]];

beforeEach(() => void (globalThis.calls = []));

async function load(text, clock = new VirtualClock(START)) {
  const scheduler = await loadScheduler(join(scratchFolder({ ...CODE, 'jobs.yaml': text }), 'jobs.yaml'), { clock });
  onTestFinished(() => scheduler.stop());
  return scheduler;
}

async function callsUntil0800(text) {
  const clock = new VirtualClock(START);
  await (await load(text, clock)).start();
  await clock.advance('8h');
  return globalThis.calls;
}

const problemsOf = (text) =>
  load(text).then(
    () => [],
    (error) => error.problems,
  );

test.each([
  ['as it is', SETTINGS],
  ['with a byte-order mark and CRLF', `\uFEFF${SETTINGS.replaceAll('\n', '\r\n')}`],
  ['with CR alone', SETTINGS.replaceAll('\n', '\r')],
  ['as JSON', `\uFEFF${JSON.stringify(parse(SETTINGS.replace('"1":', 'one:')), null, '\t').replace('"one":', '"1":')}`],
])('a file runs its jobs %s', async (_, text) => {
  expect(await callsUntil0800(text)).toEqual(CALLS);
});

test.each([
  ['the file', `enabled: false\n${SETTINGS}`, []],
  ['a group', SETTINGS.replace('    timer:', '    enabled: false\n    timer:'), [CALLS[0], CALLS[3]]],
  ['a member', SETTINGS.replace('stopOnError: true', 'enabled: false'), CALLS.toSpliced(1, 1)],
])('enabled works on %s', async (_, text, expected) => {
  expect(await callsUntil0800(text)).toEqual(expected);
});

test('an object has the same shape, and may hold code', async () => {
  const settings = parse(SETTINGS);
  settings.jobs.inline = { run: () => {}, every: '1h' };
  const scheduler = await loadScheduler(settings, { baseDir: scratchFolder(CODE) });
  expect((await scheduler.list()).jobs.map(({ name }) => name)).toEqual([
    '1',
    'backup',
    'housekeeping',
    'inline',
    'report',
    'tmp',
  ]);
  expect(scheduler.handlerNames).toEqual(['send']);
});

test('names are as they are written, and a compiled default export is found', async () => {
  const job = '{ run: ./jobs/compiled.cjs, daily: "1:00", timeZone: UTC }';
  expect(await callsUntil0800(`jobs:\n  007: ${job}\n  1.10: ${job}\n  null: ${job}`)).toEqual(['007', '1.10', 'null']);
});

test('hundreds of jobs may share an anchor', async () => {
  const copies = Array.from({ length: 300 }, (_, index) => `  job${index}: { <<: *base, hourly: ${index % 60} }\n`);
  const scheduler = await load(
    `x-base: &base { run: ./jobs/tmp.mjs }\njobs:\n  first: { <<: *base, every: 1h }\n${copies.join('')}`,
  );
  expect((await scheduler.list()).jobs).toHaveLength(301);
});

test('runOnStart and overlap reach a job and a group', async () => {
  const scheduler = await load(`jobs:
  a: { run: ./jobs/tmp.mjs, every: 1h, runOnStart: true, overlap: { allow: 2 } }
groups:
  g: { every: 1h, runOnStart: true, overlap: cancel, jobs: { m: { run: ./jobs/tmp.mjs } } }`);
  expect([await scheduler.get('a'), await scheduler.get('g')]).toMatchObject([
    { options: { runOnStart: true, overlap: { allow: 2 } } },
    { options: { runOnStart: true, overlap: 'cancel' } },
  ]);
});

test('a handler takes the options of define, and a job takes a rate and a tenant', async () => {
  const clock = new VirtualClock(START);
  const text = `handlers:
  send:
    run: ./jobs/report.mjs#send
    concurrency: 5
    limit: { rate: { max: 1, per: 1h } }
jobs:
  digest: { run: ./jobs/tmp.mjs, every: 1d, tenant: acme, limit: { key: send, perTenant: 2, rate: { max: 1, per: 1h } } }`;
  const scheduler = await load(text, clock);
  await scheduler.start();
  await scheduler.createMany(
    [...'abc'].map((name) => ({ name, handler: 'send', policy: { timer: '1s' }, maxCount: 1 })),
  );
  await clock.advance('90m');
  expect(globalThis.calls.map(([name]) => name)).toEqual(['a', 'b']);
  expect((await scheduler.get('digest')).options).toMatchObject({ tenant: 'acme', limit: { perTenant: 2 } });
});

describe('a bad file', () => {
  test.each([
    ['{ run: ./jobs/tmp.mjs, limit: { rate: { max: 0, per: 1s } } }', '.limit.rate.max', /at least 1/],
    ['{ run: ./jobs/tmp.mjs, limit: { rate: { max: 5, per: 60 } } }', '.limit.rate.per', /unit/],
    ['{ run: ./jobs/tmp.mjs, concurency: 5 }', '.concurency', /concurrency/],
    ['{ run: ./jobs/tmp.mjs, concurrency: "5" }', '.concurrency', /number/],
    ['{ timeout: 1m }', '.run', /missing/],
    ['{ run: ./absent.mjs }', '.run', /absent/],
    ['5', '', /module/],
    ['', '', /module/],
  ])('may not have the handler %s', async (entry, path, message) => {
    expect(await problemsOf(`handlers:\n  send: ${entry}`)).toMatchObject([
      { line: 2, path: `handlers.send${path}`, message: expect.stringMatching(message) },
    ]);
  });

  test('may not let the runs of a group overlap', async () => {
    const text = 'groups: { g: { every: 1h, overlap: { allow: 2 }, jobs: { m: { run: ./jobs/tmp.mjs } } } }';
    expect(await problemsOf(text)).toMatchObject([{ line: 1, path: 'groups.g.overlap' }]);
  });

  test('has every problem listed with its line and path', async () => {
    const error = await load(`timezone: UTC
jobs:
  a:
    run: ./jobs/report.mjs#sned
    every: 60
  b: { run: ./jobs/absent.js, corn: "* * * * *" }
  c:
    run: ./jobs/broken.mjs
    union:
      - every: 1h
      - cron: "61 * * * *"
    retry: { attempts: 0, delay: "5" }
  d: { run: ./jobs/tmp.mjs, enabled: no, daily: "9:00", data: 12345678901234567890 }
  e: { run: ./jobs/report.mjs, timer: 5 }
  f: { run: ./jobs/tmp.mjs }
  f: { every: 1h }
groups:
  g: { every: 1h, jobs: { a: { run: ./jobs/tmp.mjs, missed: all } } }
`).catch((error) => error);
    const expected = [
      [1, 'timezone', /Did you mean "timeZone"/],
      [4, 'jobs.a.run', /no export "sned". Did you mean "send"/],
      [5, 'jobs.a.every', /^60 has no unit. Write 60s/],
      [6, 'jobs.b.corn', /Did you mean "cron"/],
      [6, 'jobs.b.run', /was not found/],
      [8, 'jobs.c.run', /no database/],
      [11, 'jobs.c.union[1].cron', /^Invalid expression.*minute field/],
      [12, 'jobs.c.retry.attempts', /at least 1/],
      [12, 'jobs.c.retry.delay', /^"5" has no unit/],
      [13, 'jobs.d.data', /in quotes/],
      [13, 'jobs.d.enabled', /true or false; got "no"/],
      [14, 'jobs.e.run', /no default export. Add #name for one of: send/],
      [14, 'jobs.e.timer', /has no unit/],
      [16, 'jobs.f', /duplicate of the one on line 15/],
      [16, 'jobs.f.run', /is missing/],
      [18, 'groups.g.jobs.a.missed', /not known here/],
      [18, 'groups.g.jobs.a', /duplicate of jobs.a/],
    ];
    expect(error.problems).toEqual(
      expected.map(([line, path, message]) => ({ line, path, message: expect.stringMatching(message) })),
    );
    expect([error.code, error.message]).toEqual([
      'ERR_INVALID_CONFIG',
      expect.stringMatching(/has 17 problems:\n {2}line 1: timezone: /),
    ]);
  });

  test.each(['cron: */5 * * * *', 'cron: * * * * *  # often', 'cron: @daily', 'calendar: */5;*;*;*;*;*'])(
    'with %s is told to quote it',
    async (line) => {
      const [key, value] = line.replace(/ +#.*/, '').split(': ');
      expect(await problemsOf(`jobs:\r\n  a:\r\n    ${line}\r\n    run: ./jobs/tmp.mjs\r\n`)).toMatchObject([
        { line: 3, message: expect.stringContaining(`Quote it: ${key}: "${value}"`) },
      ]);
    },
  );

  test.each([
    ['every: 1h, runOnStart: yes', 'runOnStart', /true or false; got "yes"/],
    ['every: 1h, overlap: queue', 'overlap', /^must be "skip" or "cancel", or { allow: a whole number }; got "queue"/],
    ['every: 1h, overlap: { allow: 0 }', 'overlap.allow', /at least 1/],
    ['every: 1h, overlap: { allow: "2" }', 'overlap.allow', /must be a number; got "2"/],
    ['every: 1h, overlap: { allow: 2, alow: 2 }', 'overlap.alow', /Did you mean "allow"/],
    ['timer: 1h, overlap: cancel', 'overlap', /needs a schedule/],
    ['timer: { firstDelay: 5, interval: 1h }', 'timer.firstDelay', /5 has no unit/],
    ['at: 5', 'at', /must be an instant such as/],
    ['businessDays: { daily: "9:00" }, weekend: [true]', 'weekend[0]', /must be a day name/],
  ])('with %s is told what is allowed', async (keys, path, message) => {
    expect(await problemsOf(`jobs: { a: { run: ./jobs/tmp.mjs, ${keys} } }`)).toEqual([
      { line: 1, path: `jobs.a.${path}`, message: expect.stringMatching(message) },
    ]);
  });

  test('with an option on the wrong one of a group and its member is refused', async () => {
    const member = '{ run: ./jobs/tmp.mjs, runOnStart: true }';
    const problems = await problemsOf(`groups: { g: { every: 1h, timeout: 1m, jobs: { m: ${member} } } }`);
    expect(problems.map(({ path }) => path).sort()).toEqual(['groups.g.jobs.m.runOnStart', 'groups.g.timeout']);
  });

  const laughs = Array.from(
    { length: 12 },
    (_, level) => `l${level}: &l${level} [${Array(9).fill(level ? `*l${level - 1}` : 'ha')}]`,
  );
  test.each([
    ['is empty', '# nothing\n', /is empty/],
    ['is a list', '- a', /must be a map/],
    ['has two documents', 'jobs: {}\n---\njobs: {}', /second document/],
    [
      'has only the option of a policy',
      'jobs: { a: { run: ./jobs/tmp.mjs, dayRule: and } }',
      /needs one of these keys/,
    ],
    ['has a group with no policy', 'groups: { a: {} }', /needs one of these keys/],
    [
      'loses a leading zero',
      'jobs: { a: { run: ./jobs/tmp.mjs, hourly: 05, data: { zip: 01234 } } }',
      /01234 would be read as 1234/,
    ],
    ['names an unset variable', 'store: { bullmq: { url: "${TICKWRIGHT_UNSET}" } }', /TICKWRIGHT_UNSET is not set/],
    [
      'has a password in the wrong place',
      'store: { bullmq: "redis://:secret@localhost" }',
      /got "redis:\/\/:\*\*\*@localhost"/,
    ],
    ['has a JavaScript comment', '{\n  // nightly\n  "jobs": {}\n}', /starts with #/],
    ['is not UTF-8', Buffer.from('\uFEFFjobs: {}', 'utf16le'), /Save it as UTF-8/],
    ['is over 5 MB', '#'.repeat(5_000_001), /5 MB/],
    ['explodes', laughs.join('\n'), /aliases/],
    ['contains itself', 'jobs: &a { a: *a }', /contains itself/],
  ])('that %s is refused', async (_, text, message) => {
    expect(await problemsOf(text)).toMatchObject([{ message: expect.stringMatching(message) }]);
  });

  test('that is missing is named', async () => {
    await expect(loadScheduler('absent.yaml')).rejects.toThrow(/absent.yaml has a problem:\n.*ENOENT/);
  });
});

test('the shipped JSON Schema is current, and tells a good file from a bad one', () => {
  const shipped = JSON.parse(readFileSync(join(ROOT, 'dist/schema.json'), 'utf8'));
  expect(shipped).toEqual(jsonSchema());
  const validate = new Ajv({ strict: false }).compile(shipped);
  const accepts = (text) => validate(parse(text));
  const slips = [
    ['cron:', 'corn:'],
    ['delay: 1m', 'delay: 60'],
    ['run: ./jobs/backup.cjs,', ''],
    ['stopOnError: true', 'overlap: cancel'],
  ];
  expect([SETTINGS, ...slips.map((slip) => SETTINGS.replace(...slip))].map(accepts)).toEqual([
    true,
    false,
    false,
    false,
    false,
  ]);
});

test("a file may hold an RRULE, a local time, and H, which is hashed from the job's name", async () => {
  const scheduler = await load(`timeZone: Europe/Berlin
jobs:
  rule:
    run: ./jobs/backup.cjs
    rrule: |
      DTSTART:20270104T090000
      RRULE:FREQ=WEEKLY
  once: { run: ./jobs/backup.cjs, at: 2027-03-05 09:00 }
  hashed: { run: ./jobs/backup.cjs, cron: H 4 * * * }
`);
  await scheduler.start();
  const [hashed, once, rule] = (await scheduler.list()).jobs;
  expect(hashed.policy.key).toBe('hashed');
  expect([once.nextTriggerTime, rule.nextTriggerTime]).toEqual(
    ['2027-03-05T08:00Z', '2027-01-04T08:00Z'].map((time) => new Date(time)),
  );
});

test('a number that cannot be held is refused', async () => {
  const folder = scratchFolder({
    'jobs.yaml': 'jobs: { job: { command: ls, every: 1d, data: [1e999, 1e-999, 1234567890123456789.0, 0e5, 1e21] } }',
  });
  const { problems } = await loadScheduler(join(folder, 'jobs.yaml')).catch((error) => error);
  expect(problems.map(({ path }) => path)).toEqual(['jobs.job.data[0]', 'jobs.job.data[1]', 'jobs.job.data[2]']);
});

describe('command and isolate', () => {
  test('a command runs in the folder of the file, and an isolated module in a thread', async () => {
    const folder = scratchFolder({
      'thread.mjs': `import { threadId } from 'node:worker_threads';
        export const job = { execute() { throw new Error(threadId); }, error: (cause) => calls.push(cause.message) };`,
      'jobs.yaml': `jobs:
        shell: { command: 'echo "$WHO $TICKWRIGHT_DATA" > out', env: { WHO: me }, data: [1], every: 1d }
        thread: { run: ./thread.mjs#job, isolate: true, every: 1d }`,
    });
    const scheduler = await loadScheduler(join(folder, 'jobs.yaml'));
    await scheduler.start();
    await Promise.all(['shell', 'thread'].map((name) => scheduler.runNow(name, { wait: true })));
    await scheduler.stop();
    expect(readFileSync(join(folder, 'out'), 'utf8')).toBe('me [1]\n');
    expect(globalThis.calls).toEqual([expect.stringMatching(/^[1-9]/)]);
  });

  test.each([
    [{}, /jobs\.job\.run.*missing.*or give a command/],
    [{ command: 'ls', run: () => {} }, /run.*cannot go with command/],
    [{ run: () => {}, cwd: '.' }, /cwd.*needs command/],
    [{ run: () => {}, isolate: true }, /must name a module/],
    [{ command: ['sleep', 1] }, /command.*in quotes/],
    [{ command: 'ls', cwd: 'absent' }, /cwd.*no folder/],
    [{ command: 'ls', env: { PORT: 80 } }, /env\.PORT/],
  ])('%j is refused', async (job, message) => {
    await expect(loadScheduler({ jobs: { job: { ...job, every: '1d' } } })).rejects.toThrow(message);
  });
});
