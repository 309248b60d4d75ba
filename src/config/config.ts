// From settings to everything that a scheduler needs, with nothing started.
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isRecord } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { toJsonValue } from '../errors/json.js';
import { formatPath, type Path } from '../errors/path.js';
import { messageOf, show } from '../errors/show.js';
import { command, type CommandOptions } from '../handlers/command.js';
import type { BuiltInPolicy } from '../policies/built-in.js';
import { readPolicyData } from '../policies/json/from-json.js';
import { POLICY_KEYS } from '../policies/json/policy-keys.js';
import { checkOverlapFits, type Overlap } from '../runs/overlap.js';
import type { JobHandler } from '../scheduler/handler.js';
import {
  checkOptionNames,
  type DeclareOptions,
  DECLARE_NAMES,
  HANDLER_OPTIONS,
  type HandlerOptions,
} from '../scheduler/job-options.js';
import { checkJobName } from '../scheduler/model/names.js';
import type { SchedulerModule } from '../scheduler/scheduler.js';
import type { SchedulerOptions } from '../scheduler/scheduler.js';
import { loadHandler, loadInit, loadIsolated } from './code.js';
import { checkSize, readSettingsFile, type Settings } from './document.js';
import { Problems } from './problems.js';
import { hasHandlerOptions, settingsSchema, WORK_KEYS } from './schema.js';
import { backendFor, type StoreSettings } from './store.js';
import { validate } from './validate.js';

export interface HandlerConfig {
  readonly handler: JobHandler;
  readonly options: HandlerOptions;
}

export interface MemberConfig {
  readonly name: string;
  readonly handler: JobHandler;
  readonly options: DeclareOptions;
}

export interface JobConfig extends MemberConfig {
  readonly policy: BuiltInPolicy;
}

export interface GroupConfig extends Omit<JobConfig, 'handler'> {
  readonly members: readonly MemberConfig[];
}

export interface Config {
  readonly timeZone: string | undefined;
  readonly enabled: boolean;
  readonly scheduler: SchedulerOptions;
  /** The settings that a running scheduler cannot take up. */
  readonly fixed: Record<string, unknown>;
  readonly handlers: ReadonlyMap<string, HandlerConfig>;
  readonly jobs: readonly JobConfig[];
  readonly groups: readonly GroupConfig[];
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
const KNOWN_KEYS = [...POLICY_NAMES, ...DECLARE_NAMES, ...WORK_KEYS, 'jobs'];

/** Reads on past each problem. What it gives is whole only if there were none. */
class Reader {
  private readonly names = new Map<string, Path>();
  private readonly root: Fields;

  constructor(
    private readonly settings: Settings,
    private readonly folder: string,
    private readonly problems: Problems,
  ) {
    this.root = isRecord(settings.value) ? settings.value : {};
  }

  private get timeZone(): string | undefined {
    return this.problems.hasAt(['timeZone']) ? 'UTC' : (this.root.timeZone as string | undefined);
  }

  async read(): Promise<Config> {
    const { root, problems, folder } = this;
    // All the code comes first, since any of it may call `definePolicy`.
    const modules = await this.modules();
    const handlers = new Map<string, HandlerConfig>();
    for (const [name, entry] of this.entries(root.handlers, ['handlers']))
      handlers.set(name, await this.namedHandler(entry, ['handlers', name]));
    const jobs = await this.members(root.jobs, ['jobs']);
    const groups = [];
    for (const [name, fields] of this.named(root.groups, ['groups'])) {
      groups.push({
        name,
        fields,
        options: pick(fields, DECLARE_NAMES),
        members: await this.members(fields.jobs, ['groups', name, 'jobs']),
      });
    }
    const store = root.store === undefined || problems.hasAt(['store']) ? undefined : (root.store as StoreSettings);
    const backend = store && problems.attempt(['store'], () => backendFor(store, folder));
    const limits = pick(root, ['concurrency', 'historyLimit', 'retention']);
    return {
      timeZone: this.timeZone,
      enabled: root.enabled !== false,
      scheduler: { ...limits, modules, backend },
      fixed: { ...limits, store, modules: root.modules },
      handlers,
      jobs: jobs.map((job) => ({ ...job, policy: this.policy(job.fields, ['jobs', job.name]) })),
      groups: groups.map((group) => ({ ...group, policy: this.policy(group.fields, ['groups', group.name]) })),
    };
  }

  /** In the order of the file. */
  private entries(section: unknown, path: Path): [string, unknown][] {
    if (!isRecord(section)) return [];
    const names = [...new Set([...this.settings.keysAt(path), ...Object.keys(section)])].filter((name) =>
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
      return isRecord(fields);
    });
  }

  private async namedHandler(entry: unknown, path: Path): Promise<HandlerConfig> {
    if (!hasHandlerOptions(entry))
      return { handler: await this.code(path, () => loadHandler(entry, this.folder)), options: {} };
    const handler = await this.code([...path, 'run'], () => loadHandler(entry.run, this.folder));
    return { handler, options: pick(entry, Object.keys(HANDLER_OPTIONS)) };
  }

  private async members(section: unknown, path: Path): Promise<(MemberConfig & { fields: Fields })[]> {
    const members = [];
    for (const [name, fields] of this.named(section, path)) {
      const handler = await this.handler(fields, [...path, name]);
      for (const key of this.root.store === undefined ? ['properties'] : ['properties', 'data']) {
        this.problems.attempt([...path, name, key], () => toJsonValue(key, fields[key]));
      }
      members.push({ name, fields, handler, options: pick(fields, DECLARE_NAMES) });
    }
    return members;
  }

  private handler(fields: Fields, path: Path): Promise<JobHandler> {
    const { problems, folder } = this;
    const isCommand = fields.command !== undefined;
    for (const key of isCommand ? ['run', 'isolate'] : ['cwd', 'env'])
      if (fields[key] !== undefined)
        problems.add([...path, key], `It ${isCommand ? 'cannot go with' : 'needs'} command.`);
    if (!isCommand && fields.run === undefined)
      problems.add([...path, 'run'], 'It is missing. Give a module, such as ./jobs/report.js#send, or give a command.');
    if (!isCommand)
      return this.code([...path, 'run'], () => (fields.isolate ? loadIsolated : loadHandler)(fields.run, folder));
    const isSound = !['cwd', 'env'].some((key) => problems.hasAt([...path, key]));
    const { cwd = '.', env } = (isSound ? fields : {}) as CommandOptions;
    if (!existsSync(resolve(folder, cwd)))
      problems.add([...path, 'cwd'], `There is no folder ${resolve(folder, cwd)}.`);
    return this.code([...path, 'command'], () => command(fields.command as string, { cwd: resolve(folder, cwd), env }));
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

  private policy(fields: Fields, path: Path): BuiltInPolicy {
    const data = pick(fields, POLICY_NAMES);
    if (this.problems.hasAt([...path, 'timeZone'])) data.timeZone = 'UTC';
    const keys = Object.keys(data).filter((key) => key !== 'timeZone');
    // A policy that is absent beside an unknown key has most likely been reported as misspelt.
    const isMisspelt = keys.length === 0 && Object.keys(fields).some((key) => !KNOWN_KEYS.includes(key));
    const isReported = isMisspelt || keys.some((key) => this.problems.hasAt([...path, key]));
    const policy = isReported
      ? undefined
      : this.problems.attempt(path, () =>
          readPolicyData(data, { timeZone: this.timeZone, key: String(path.at(-1)) }, true),
        );
    const overlapPath = [...path, 'overlap'];
    if (policy !== undefined && fields.overlap !== undefined && !this.problems.hasAt(overlapPath))
      this.problems.attempt(overlapPath, () => {
        checkOptionNames(path[0] === 'groups' ? 'group' : 'job', { overlap: fields.overlap }, ['overlap']);
        checkOverlapFits(fields.overlap as Overlap, policy);
      });
    return policy as BuiltInPolicy;
  }
}

/** Throws a `ConfigError` with every problem. It imports the code that the settings name, and calls none of it but constructors. */
export async function readConfig(source: string | object, baseDir = process.cwd()): Promise<Config> {
  const isFile = typeof source === 'string';
  const file = isFile ? resolve(baseDir, source) : '';
  const problems = new Problems(isFile ? source : 'The configuration');
  const settings = isFile ? await readSettingsFile(file, problems) : { value: source, keysAt: () => [] };
  checkSize(settings.value, problems);
  const { value } = settings;
  // Keys that start with x- are a place for anchors.
  validate(
    settingsSchema,
    isRecord(value)
      ? pick(
          value,
          Object.keys(value).filter((key) => !key.startsWith('x-')),
        )
      : value,
    [],
    problems,
  );
  const config = await new Reader(settings, isFile ? dirname(file) : resolve(baseDir), problems).read();
  problems.throwIfAny();
  return config;
}
