import { TickwrightError } from '../errors/errors.js';
import { formatPath, type Path } from '../errors/path.js';
import { messageOf } from '../errors/show.js';

export interface ConfigProblem {
  /** Null for settings given as an object, and for a problem with the file as a whole. */
  readonly line: number | null;
  /** Such as `jobs.report.cron`. */
  readonly path: string;
  readonly message: string;
}

function wordProblem({ line, path, message }: ConfigProblem): string {
  return [line && `line ${line}`, path, message].filter(Boolean).join(': ');
}

/** The URL of a ping or a webhook is a secret, and a slip can put it in any key or value. */
function withoutUrls(text: string): string {
  return text.replace(/(https?:\/\/)[\w[][^\s"]*/gi, '$1***');
}

/** Settings that cannot be used. It lists every problem found. */
export class ConfigError extends TickwrightError {
  protected static override className = 'ConfigError';
  readonly code = 'ERR_INVALID_CONFIG';

  constructor(
    source: string,
    readonly problems: readonly ConfigProblem[],
  ) {
    const lines = problems.map((problem) => `  ${wordProblem(problem)}`);
    super(
      [`${source} has ${problems.length === 1 ? 'a problem' : `${problems.length} problems`}:`, ...lines].join('\n'),
    );
  }
}

/** Gathers problems, so that one reading reports them all. */
export class Problems {
  /** What is allowed, but most likely not meant. */
  readonly warnings: string[] = [];
  private readonly found: ConfigProblem[] = [];
  private readonly places = new Set<string>();
  lineOf: (path: Path) => number | null = () => null;
  /** A crontab's author has never seen the settings that it is turned into. */
  showsPaths = true;

  constructor(private readonly source: string) {}

  add(path: Path, message: string, line = this.lineOf(path)): void {
    this.found.push({
      line,
      path: this.showsPaths ? withoutUrls(formatPath(path)) : '',
      message: withoutUrls(message),
    });
    for (let length = 0; length <= path.length; length++) this.places.add(formatPath(path.slice(0, length)));
  }

  warn(line: number | null, message: string): void {
    this.warnings.push(`${this.source}, ${wordProblem({ line, path: '', message })}`);
  }

  /** Whether there is a problem at this path or inside it. */
  hasAt(path: Path): boolean {
    return this.places.has(formatPath(path));
  }

  /** An error from plain data knows the rest of its path. */
  addError(path: Path, error: unknown): void {
    const inner = error instanceof TickwrightError ? (error.path ?? []) : [];
    this.add([...path, ...inner], messageOf(error).slice(inner.length === 0 ? 0 : formatPath(inner).length + 2));
  }

  /** Undefined if it throws. */
  attempt<Result>(path: Path, act: () => Result): Result | undefined {
    try {
      return act();
    } catch (error) {
      this.addError(path, error);
      return undefined;
    }
  }

  /** For a problem that leaves nothing more to read. */
  fail(message: string, line: number | null = null): never {
    this.add([], message, line);
    throw this.toError();
  }

  throwIfAny(): void {
    if (this.found.length > 0) throw this.toError();
  }

  private toError(): ConfigError {
    return new ConfigError(
      this.source,
      this.found.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0)),
    );
  }
}
