import { invalid } from '../../errors/checks.js';
import { InvalidArgumentError, InvalidDurationError, TickwrightError } from '../../errors/errors.js';
import { formatPath, type Path } from '../../errors/path.js';
import { toDelay, toInterval } from '../../time/duration.js';

/** What the reader of a settings file adds. Other plain data may come from anyone, so it can name no file. */
export interface Files {
  read(name: string): string;
  /** Is told of the last day that a list of holidays, or a calendar file, writes out. */
  holidaysEnd(path: Path, lastDay: number): void;
}

/** What stays the same through one reading. */
export interface Reading {
  /** Whether a bare number is refused as a duration, as it is where people type: is 60 seconds, or minutes? */
  readonly needsUnits: boolean;
  readonly files?: Files;
  policiesLeft: number;
}

/** A value inside plain data, which knows its path so that an error can name it. */
export class DataNode {
  constructor(
    readonly value: unknown,
    readonly path: Path,
    readonly reading: Reading,
  ) {}

  get(key: string | number): DataNode {
    const holder = this.value as Record<string | number, unknown>;
    return new DataNode(Object.hasOwn(holder, key) ? holder[key] : undefined, [...this.path, key], this.reading);
  }

  /** Runs a check or a constructor on the value. An error from it gains this path. */
  read<Result>(reader: (what: string, value: never) => Result): Result {
    try {
      return reader('the value', this.value as never);
    } catch (error) {
      if (error instanceof TickwrightError && error.path === undefined) {
        const prefix = this.path.length === 0 ? '' : `${formatPath(this.path)}: `;
        error.message = prefix + error.message.replace(/^the value: /, '');
        error.path = this.path;
      }
      throw error;
    }
  }

  optional<Result>(reader: (what: string, value: never) => Result): Result | undefined {
    return this.value === undefined ? undefined : this.read(reader);
  }

  refuse(problem: string): never {
    return this.read(() => {
      throw new InvalidArgumentError(problem);
    });
  }

  items(): DataNode[] {
    return this.read((what, value: unknown) => {
      if (!Array.isArray(value)) throw invalid(what, 'a list', value);
      return Array.from(value, (_, index) => this.get(index));
    });
  }

  duration(mayBeZero = false): number {
    return this.read((what, value: unknown) => {
      if (this.reading.needsUnits) checkHasUnit(value);
      return mayBeZero ? toDelay(what, value) : toInterval(what, value);
    });
  }
}

export function checkHasUnit(duration: unknown): void {
  if (typeof duration !== 'number' || duration === 0) return;
  throw new InvalidDurationError(
    `${duration} has no unit. Write ${duration}s for seconds or ${duration}ms for milliseconds.`,
  );
}
