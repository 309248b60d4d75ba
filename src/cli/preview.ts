// The commands that look ahead without running anything: `next`, `check` and `simulate`.
import type { DayRule, Dialect } from '../calendar/pattern.js';
import { kindOfText } from '../calendar/text-kind.js';
import { type Config, type GroupConfig, type JobConfig, readConfig } from '../config/config.js';
import type { SourceOptions } from '../config/source.js';
import { storedPolicies } from '../config/stored-policies.js';
import { InvalidArgumentError, StoreFormatError } from '../errors/errors.js';
import { messageOf } from '../errors/show.js';
import type { BuiltInPolicy, Schedule } from '../policies/built-in.js';
import { innerZone } from '../policies/combinators/members.js';
import { describe } from '../policies/describe.js';
import { nextTimes } from '../policies/next-times.js';
import { parsePolicy } from '../policies/parse-policy.js';
import { commandOf } from '../scheduler/handler.js';
import { NEVER } from '../scheduler/model/policy-ref.js';
import { simulate } from '../testing/simulate.js';
import { systemClock } from '../time/clock.js';
import { toPeriod } from '../time/local-time.js';
import { readTypedTime } from '../time/typed-time.js';
import { toZone } from '../time/zone-names.js';
import { type JsonOption, localTime, printError, printJson, printLine, printTable } from './output.js';

interface NextOptions extends JsonOption {
  zone?: string;
  count: number;
  from?: string;
  dialect?: Dialect;
  dayRule?: DayRule;
  key?: string;
}

function readExpression(text: string, { zone: timeZone, dialect, dayRule, key, from }: NextOptions): Schedule {
  // A rule with no DTSTART starts where the preview does. The grid of an interval must stay where it is.
  const isStart = from !== undefined && kindOfText(text).kind === 'rrule';
  const start = isStart ? readTypedTime('--from', from, toZone(timeZone), systemClock.now()) : undefined;
  return parsePolicy(text, { timeZone, dayRule, dialect, key, from: start });
}

export function next(expression: string, options: NextOptions): void {
  const { count, from, json } = options;
  const policy = readExpression(expression, options);
  const zone = innerZone('next', policy, options.zone);
  const now = systemClock.now();
  const times = nextTimes(policy, count, from === undefined ? now : readTypedTime('--from', from, zone, now));
  if (json) {
    printJson({ description: describe(policy), times });
    return;
  }
  printLine(describe(policy));
  for (const time of times) printLine(localTime(time, zone));
  if (times.length < count) printLine('It has no later time.');
}

type Timed = (JobConfig | GroupConfig) & { readonly isFromStore?: boolean };

/** The jobs and groups of a file, each with the policy that it is going to run by. */
async function readTimed(file: string, options: SourceOptions): Promise<{ config: Config; timed: Timed[] }> {
  const config = await readConfig(file, options);
  for (const warning of config.warnings) printError(`warning: ${warning}`);
  const timed = [...config.jobs, ...config.groups];
  const { backend } = config.scheduler;
  if (backend === undefined) return { config, timed };
  const declared = new Map(timed.flatMap(({ name, policy }) => (policy ? [[name, policy] as const] : [])));
  const stored = await storedPolicies(backend, declared).catch((error: unknown) => {
    // A store that has not been made yet holds no job.
    if (!(error instanceof StoreFormatError))
      printError(`warning: the store was not read, so these times are the file's alone. ${messageOf(error)}`);
    return null;
  });
  const inForce = timed.map((job) => {
    const policy = stored?.get(job.name) as BuiltInPolicy | undefined;
    return policy ? { ...job, policy, isFromStore: true } : job;
  });
  return { config, timed: inForce };
}

function describeJob({ policy, options, isFromStore }: Timed): string {
  if (policy === null) return options.runOnStart ? 'At each start' : 'Only when it is asked to';
  const stored = isFromStore ? ', as it is stored' : '';
  return describe(policy) + stored + (options.runOnStart ? '; and at each start' : '');
}

const isOn = ({ options }: Pick<JobConfig, 'options'>): boolean => options.enabled !== false;

function upcoming({ policy, options }: Timed, count: number): { times: Date[]; problem: string | null } {
  if (policy === null) return { times: [], problem: null };
  try {
    const times = nextTimes(policy, Math.min(count, options.maxCount ?? count));
    return {
      times,
      problem: times.length === 0 && !options.runOnStart ? 'It has no time after now, so it would never run.' : null,
    };
  } catch (error) {
    return { times: [], problem: messageOf(error) };
  }
}

export async function check(file: string, options: SourceOptions & JsonOption & { count: number }): Promise<void> {
  const { count, json } = options;
  const { config, timed } = await readTimed(file, options);
  const jobs = timed.map((job) => ({
    name: job.name,
    enabled: config.enabled && isOn(job),
    description: describeJob(job),
    command: 'handler' in job ? commandOf(job.handler) : null,
    user: job.user ?? null,
    members:
      'members' in job
        ? job.members.map((member) => ({ name: member.name, enabled: isOn(member), user: member.user }))
        : undefined,
    ...upcoming(job, count),
  }));
  const zone = toZone(config.timeZone);
  const label = ({ name, enabled, user }: { name: string; enabled: boolean; user?: string | null }): string =>
    `${name}${user ? ` (as ${user})` : ''}${enabled ? '' : ' (disabled)'}`;
  if (json) printJson({ jobs });
  for (const job of json ? [] : jobs) {
    printLine(`${label(job)}: ${job.description}`);
    if (job.command !== null) printLine(`  $ ${job.command}`);
    if (job.members) printLine(`  runs ${job.members.map(label).join(', ') || 'nothing'}`);
    for (const time of job.times) printLine(`  ${localTime(time, zone)}`);
    if (job.problem !== null) printLine(`  ${job.problem}`);
  }
  const idle = jobs.filter(({ enabled, problem }) => enabled && problem !== null);
  if (idle.length > 0)
    throw new InvalidArgumentError(`These would never run: ${idle.map(({ name }) => name).join(', ')}.`);
  if (!json) printLine(`${file} is valid.`);
}

export async function simulateFile(
  file: string,
  options: SourceOptions & JsonOption & { from: string; until: string },
): Promise<void> {
  const { config, timed } = await readTimed(file, options);
  const zone = toZone(config.timeZone);
  const now = systemClock.now();
  const period = toPeriod('simulate', {
    from: readTypedTime('--from', options.from, zone, now),
    until: readTypedTime('--until', options.until, zone, now),
  });
  const runs: { time: Date; name: string; group: string | null }[] = [];
  for (const job of config.enabled ? timed.filter(isOn) : []) {
    const group = 'members' in job ? job.name : null;
    const simulation = await simulate(job.policy ?? NEVER, {
      ...period,
      maxCount: job.options.maxCount,
      runOnStart: job.options.runOnStart,
    });
    for (const [index, { scheduledTime: time }] of simulation.runs.entries()) {
      for (const member of 'members' in job ? job.members.filter(isOn) : [job]) {
        if (index < (member.options.maxCount ?? Infinity)) runs.push({ time, name: member.name, group });
      }
    }
  }
  runs.sort((a, b) => a.time.getTime() - b.time.getTime());
  if (options.json) printJson({ runs });
  else if (runs.length === 0) printLine('Nothing would run.');
  else
    printTable(
      runs.map(({ time, name, group }) => [localTime(time, zone), group === null ? name : `${name} (in ${group})`]),
    );
}
