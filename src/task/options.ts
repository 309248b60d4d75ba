import { checkBoolean, checkOptions, invalid, isRecord } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import { checkClock, type Clock, systemClock } from '../time/clock.js';
import { DEFAULT_RULES, readRules, RUN_OPTION_NAMES, type RunOptions, type RunRules } from '../runs/rules.js';

export interface TaskOptions<Properties = Record<string, unknown>, Data = unknown> extends RunOptions {
  /** Reaches the callback as `run.data`. */
  data?: Data;
  /** The named properties to start with. */
  properties?: Partial<Properties>;
  /** Default: the system clock. */
  clock?: Clock;
  /** If true, the task's timer does not keep the process alive. Default: false. */
  unref?: boolean;
  /** Aborting it disposes the task. */
  signal?: AbortSignal;
}

export interface Settings {
  readonly rules: RunRules;
  readonly clock: Clock;
  readonly unref: boolean;
  readonly data: unknown;
  readonly signal: AbortSignal | undefined;
}

const OPTION_NAMES = [...RUN_OPTION_NAMES, 'data', 'properties', 'clock', 'unref', 'signal'];

/** Shared by every task that has no options. */
const DEFAULT_SETTINGS: Settings = {
  rules: DEFAULT_RULES,
  clock: systemClock,
  unref: false,
  data: undefined,
  signal: undefined,
};

export function checkSignal(signal: unknown): AbortSignal | undefined {
  if (signal === undefined || signal instanceof AbortSignal) return signal;
  throw invalid('signal', 'an AbortSignal', signal);
}

export function readSettings(options: number | TaskOptions<unknown> | undefined): Settings {
  if (options === undefined) return DEFAULT_SETTINGS;
  if (typeof options !== 'object') return readSettings({ maxCount: options });
  checkOptions('Task', options, OPTION_NAMES);
  const { properties, unref = false } = options;
  if (properties !== undefined && (!isRecord(properties) || Symbol.iterator in properties)) {
    throw invalid('properties', 'a plain object of names and values', properties);
  }
  const rules = readRules(options);
  if (typeof rules.overlap === 'object') {
    throw new InvalidArgumentError("A task runs one callback at a time. overlap: { allow } is for a Scheduler's jobs.");
  }
  return {
    rules,
    clock: checkClock(options.clock),
    unref: checkBoolean('unref', unref),
    data: options.data,
    signal: checkSignal(options.signal),
  };
}
