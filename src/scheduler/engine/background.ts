import { StartContext } from '../../runs/context.js';

// It is captured as the library loads, before any request or trace has begun.
const outside = /* @__PURE__ */ new StartContext();

/** Does the engine's own work outside the caller's async context, so that its queries do not join the caller's trace. */
export function inBackground<Result>(work: () => Result): Result {
  return outside.run(work);
}

/** Work that is asked for now and then. One piece is done at a time, and one that is asked for twice meanwhile is done once. */
export class Chores {
  private readonly wanted = new Set<() => Promise<void>>();
  private loop: Promise<void> | null = null;

  /** @param retry - Does the work, and does not reject. */
  constructor(private readonly retry: (work: () => Promise<void>) => Promise<void>) {}

  get idle(): Promise<void> | null {
    return this.loop;
  }

  want(work: () => Promise<void>): void {
    this.wanted.add(work);
    this.loop ??= inBackground(() => this.run());
  }

  private async run(): Promise<void> {
    for (const work of this.wanted) {
      this.wanted.delete(work);
      await this.retry(work);
    }
    this.loop = null;
  }
}
