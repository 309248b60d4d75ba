// From settings to everything that a scheduler needs, with nothing started.
import { isRecord } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { toJsonValue } from '../errors/json.js';
import { formatPath, type Path } from '../errors/path.js';
import { messageOf, show } from '../errors/show.js';
import { notify, type NotifyOptions } from '../monitoring/notify.js';
import { readUrl } from '../monitoring/requests.js';
import type { BuiltInPolicy } from '../policies/built-in.js';
import { readPolicyData } from '../policies/json/from-json.js';
import { POLICY_KEYS } from '../policies/json/policy-keys.js';
import { checkOverlapFits } from '../runs/overlap.js';
import type { JobHandler } from '../scheduler/handler.js';
import {
  checkOptionNames,
  type DeclareOptions,
  DECLARE_NAMES,
  HANDLER_OPTIONS,
  type HandlerOptions,
  NOT_FOR,
} from '../scheduler/job-options.js';
import { checkJobName } from '../scheduler/model/names.js';
import type { JobKind } from '../scheduler/model/spec.js';
import type { SchedulerModule, SchedulerOptions } from '../scheduler/scheduler.js';
import { filesFor } from './calendars.js';
import { loadHandler, loadInit, loadIsolated } from './code.js';
import { readCommand } from './commands.js';
import { checkSize } from './document.js';
import type { Problems } from './problems.js';
import { COMMAND_KEYS, hasHandlerOptions, settingsSchema } from './schema.js';
import { readSource, type Source, type SourceOptions } from './source.js';
import { backendFor, type StoreSettings } from './store.js';
import { validate } from './validate.js';
import { withVariables } from './variables.js';

export interface HandlerConfig {
  readonly handler: JobHandler;
  readonly options: HandlerOptions;
}

export interface MemberConfig {
  readonly name: string;
  readonly handler: JobHandler;
  readonly options: DeclareOptions;
  /** The user that its command runs as, if the settings name one. */
  readonly user?: string;
}

export interface JobConfig extends MemberConfig {
  /** Null for a job that runs only when it is asked to, or at a start. */
  readonly policy: BuiltInPolicy | null;
}

export interface GroupConfig extends Omit<JobConfig, 'handler'> {
  readonly policy: BuiltInPolicy;
  readonly members: readonly MemberConfig[];
}

export interface Config {
  /** The file's name, without its folder. Settings that are given as an object have none. */
  readonly fileName: string | undefined;
  readonly warnings: readonly string[];
  readonly timeZone: string | undefined;
  readonly enabled: boolean;
  readonly scheduler: SchedulerOptions;
  /** The settings that a running scheduler cannot take up. */
  readonly fixed: Record<string, unknown>;
  readonly handlers: ReadonlyMap<string, HandlerConfig>;
  readonly jobs: readonly JobConfig[];
  readonly groups: readonly GroupConfig[];
  /** The URL of each job or group that has one. */
  readonly pings: ReadonlyMap<string, string>;
}

export interface ReadOptions extends SourceOptions {
  /** Whether this process is going to run the jobs. If so, it must be able to switch to each `user`. */
  readonly toRun?: boolean;
}

type Fields = Record<string, unknown>;

function pick(fields: Fields, keys: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => keys.includes(key)));
}

function naming(name: unknown, init: SchedulerModule['init']): SchedulerModule['init'] {
  return async (scheduler, options) => {
    try {
      await init(scheduler, options);
    } catch (cause) {
      throw new InvalidArgumentError(`The module ${show(name)} failed to start: ${messageOf(cause)}`, { cause });
    }
  };
}

const POLICY_NAMES = Object.keys(POLICY_KEYS);

const hasPolicy = (fields: Fields): boolean => POLICY_NAMES.some((key) => key !== 'timeZone' && key in fields);

/** Reads on past each problem. What it gives is whole only if there were none. */
class Reader {
  private readonly names = new Map<string, Path>();
  private readonly pings = new Map<string, string>();
  private readonly root: Fields;
  private readonly folder: string;
  private readonly problems: Problems;

  constructor(
    private readonly source: Source,
    private readonly toRun: boolean,
  ) {
    this.root = isRecord(source.value) ? source.value : {};
    this.folder = source.folder;
    this.problems = source.problems;
  }

  private get defaults(): Fields {
    return this.problems.hasAt(['defaults']) ? {} : ((this.root.defaults as Fields | null | undefined) ?? {});
  }

  private get timeZone(): string | undefined {
    return this.problems.hasAt(['timeZone']) ? 'UTC' : (this.root.timeZone as string | undefined);
  }

  async read(): Promise<Config> {
    const { root, problems, folder } = this;
    // All the code comes first, since any of it may call `definePolicy`.
    const modules = [...(await this.modules()), ...this.notifier()];
    const handlers = new Map<string, HandlerConfig>();
    for (const [name, entry] of this.entries(root.handlers, ['handlers']))
      handlers.set(name, await this.namedHandler(entry, ['handlers', name]));
    const jobs = await this.members('job', root.jobs, ['jobs']);
    const groups = [];
    for (const [name, fields] of this.named(root.groups, ['groups'])) {
      groups.push({
        name,
        fields,
        options: this.options('group', fields),
        members: await this.members('member', fields.jobs, ['groups', name, 'jobs']),
      });
    }
    const store = root.store === undefined || problems.hasAt(['store']) ? undefined : (root.store as StoreSettings);
    const backend = store && problems.attempt(['store'], () => backendFor(store, folder));
    const limits = pick(root, ['concurrency', 'historyLimit', 'retention']);
    return {
      fileName: this.source.fileName,
      warnings: problems.warnings,
      pings: this.pings,
      timeZone: this.timeZone,
      enabled: root.enabled !== false,
      scheduler: { ...limits, modules, backend },
      fixed: { ...limits, store, modules: root.modules, notify: root.notify },
      handlers,
      jobs: jobs.map((job) => ({
        ...job,
        policy: hasPolicy(job.fields) ? this.policy(job, ['jobs', job.name]) : null,
      })),
      groups: groups.map((group) => ({ ...group, policy: this.policy(group, ['groups', group.name]) })),
    };
  }

  /** In the order of the file. */
  private entries(section: unknown, path: Path): [string, unknown][] {
    if (!isRecord(section)) return [];
    const names = [...new Set([...this.source.keysAt(path), ...Object.keys(section)])].filter((name) =>
      Object.hasOwn(section, name),
    );
    for (const name of names) {
      this.problems.attempt([...path, name], () => checkJobName('A name', name));
      // The validator passes over this one key.
      if (name === '__proto__') this.problems.add([...path, name], 'This name cannot be used in settings.');
    }
    return names.map((name) => [name, section[name]]);
  }

  /** Jobs, groups and members share one set of names. */
  private named(section: unknown, path: Path): [string, Fields][] {
    return this.entries(section, path).filter((entry): entry is [string, Fields] => {
      const [name, fields] = entry;
      const earlier = this.names.get(name);
      if (earlier) this.problems.add([...path, name], `This name is a duplicate of ${formatPath(earlier)}.`);
      this.names.set(name, earlier ?? [...path, name]);
      if (isRecord(fields) && typeof fields.ping === 'string')
        this.pings.set(name, this.url(fields.ping, [...path, name, 'ping']));
      return isRecord(fields);
    });
  }

  private url(written: string, path: Path): string {
    return this.problems.attempt(path, () => readUrl('It', withVariables(written)).href) ?? '';
  }

  private notifier(): SchedulerModule[] {
    const given = this.root.notify as string | NotifyOptions | undefined;
    if (given === undefined || this.problems.hasAt(['notify'])) return [];
    const isUrl = typeof given === 'string';
    const options = isUrl ? { url: given } : given;
    const url = this.url(options.url, isUrl ? ['notify'] : ['notify', 'url']);
    // The name cannot be that of one of the file's own modules.
    return url === '' ? [] : [{ ...notify({ ...options, url }), name: 'tickwright: notify' }];
  }

  /** Its own, and those of the defaults that its kind takes. */
  private options(kind: JobKind, fields: Fields): DeclareOptions {
    const fitting = DECLARE_NAMES.filter((name) => !NOT_FOR[kind].includes(name));
    return { ...pick(this.defaults, fitting), ...pick(fields, DECLARE_NAMES) };
  }

  private async namedHandler(entry: unknown, path: Path): Promise<HandlerConfig> {
    if (!hasHandlerOptions(entry))
      return { handler: await this.code(path, () => loadHandler(entry, this.folder)), options: {} };
    const handler = await this.code([...path, 'run'], () => loadHandler(entry.run, this.folder));
    return { handler, options: pick(entry, Object.keys(HANDLER_OPTIONS)) };
  }

  private async members(kind: JobKind, section: unknown, path: Path): Promise<(MemberConfig & { fields: Fields })[]> {
    const members = [];
    for (const [name, fields] of this.named(section, path)) {
      const handler = await this.handler(fields, [...path, name]);
      const options = this.options(kind, fields);
      this.problems.attempt([...path, name, 'properties'], () => toJsonValue('properties', options.properties));
      if (this.root.store !== undefined)
        this.problems.attempt([...path, name, 'data'], () => toJsonValue('data', options.data));
      const user = fields.command === undefined ? undefined : (fields.user ?? this.defaults.user);
      members.push({ name, fields, handler, options, user: user as string | undefined });
    }
    return members;
  }

  private handler(fields: Fields, path: Path): Promise<JobHandler> {
    const { problems, folder } = this;
    const isCommand = fields.command !== undefined;
    for (const key of isCommand ? ['run', 'isolate'] : COMMAND_KEYS)
      if (fields[key] !== undefined)
        problems.add([...path, key], `It ${isCommand ? 'cannot go with' : 'needs'} command.`);
    if (!isCommand && fields.run === undefined)
      problems.add([...path, 'run'], 'It is missing. Give a module, such as ./jobs/report.js#send, or give a command.');
    if (!isCommand)
      return this.code([...path, 'run'], () => (fields.isolate ? loadIsolated : loadHandler)(fields.run, folder));
    // A job's own comes first, and then the defaults, and then the top level.
    const topLevel = problems.hasAt(['env']) || problems.hasAt(['shell']) ? {} : pick(this.root, ['env', 'shell']);
    const own = COMMAND_KEYS.filter((key) => !problems.hasAt([...path, key]));
    const layers = [topLevel, pick(this.defaults, COMMAND_KEYS), pick(fields, own)];
    const place = { folder, path, problems, toRun: this.toRun };
    return this.code([...path, 'command'], () => readCommand(fields.command as string, layers, place));
  }

  private async modules(): Promise<SchedulerModule[]> {
    const entries: unknown[] = Array.isArray(this.root.modules) ? this.root.modules : [];
    const names = new Set<unknown>();
    const modules: SchedulerModule[] = [];
    for (const [index, entry] of entries.entries()) {
      if (!isRecord(entry)) continue;
      if (names.has(entry.name))
        this.problems.add(['modules', index, 'name'], 'This name is a duplicate of an earlier module.');
      names.add(entry.name);
      if (entry.enabled === false) continue;
      const init = await this.code(['modules', index, 'use'], () => loadInit(entry.use, this.folder));
      modules.push({ name: entry.name as string, options: entry.options, init: naming(entry.name, init) });
    }
    return modules;
  }

  private async code<Code>(path: Path, load: () => Code | Promise<Code>): Promise<Code> {
    if (this.problems.hasAt(path)) return undefined as Code;
    try {
      return await load();
    } catch (error) {
      this.problems.addError(path, error);
      return undefined as Code;
    }
  }

  private policy({ fields, options }: { fields: Fields; options: DeclareOptions }, path: Path): BuiltInPolicy {
    const { problems } = this;
    const data = pick(fields, POLICY_NAMES);
    if (problems.hasAt([...path, 'timeZone'])) data.timeZone = 'UTC';
    const keys = Object.keys(data).filter((key) => key !== 'timeZone');
    // A group's policy that is absent beside an unknown key has most likely been reported as misspelt.
    const isMisspelt = keys.length === 0 && Object.keys(fields).some((key) => problems.hasAt([...path, key]));
    const isReported = isMisspelt || keys.some((key) => problems.hasAt([...path, key]));
    const files = filesFor(this.folder, path, problems);
    const policy = isReported
      ? undefined
      : problems.attempt(path, () =>
          readPolicyData(data, { timeZone: this.timeZone, key: String(path.at(-1)) }, true, files),
        );
    const { overlap } = options;
    const overlapPath = [...path, 'overlap'];
    if (policy !== undefined && overlap !== undefined && !problems.hasAt(overlapPath))
      problems.attempt(overlapPath, () => {
        checkOptionNames(path[0] === 'groups' ? 'group' : 'job', { overlap }, ['overlap']);
        checkOverlapFits(overlap, policy);
      });
    return policy as BuiltInPolicy;
  }
}

/** Throws a `ConfigError` with every problem. It imports the code that the settings name, and calls none of it but constructors. */
export async function readConfig(given: string | object, options: ReadOptions = {}): Promise<Config> {
  const source = await readSource(given, options);
  const { value, problems } = source;
  checkSize(value, problems);
  // Keys that start with x- are a place for anchors.
  const keys = isRecord(value) ? Object.keys(value).filter((key) => !key.startsWith('x-')) : [];
  validate(settingsSchema, isRecord(value) ? pick(value, keys) : value, [], problems);
  const config = await new Reader(source, options.toRun ?? false).read();
  problems.throwIfAny();
  return config;
}
