/** Caps how many runs are in flight. Those that must wait go in the order that they came. */
export class Limiter {
  private readonly waiting = new Set<() => void>();

  constructor(private free: number) {}

  tryAcquire(): boolean {
    if (this.free === 0) return false;
    this.free--;
    return true;
  }

  acquire(): Promise<void> {
    return this.tryAcquire() ? Promise.resolve() : new Promise((resolve) => this.waiting.add(resolve));
  }

  release(): void {
    for (const next of this.waiting) {
      this.waiting.delete(next);
      next();
      return;
    }
    this.free++;
  }
}

/** A place under the concurrency limit. It is given back as soon as the run ends, whatever the turn goes on to wait for. */
export class Permit {
  private isHeld = true;

  constructor(
    private readonly limiter: Limiter,
    /** When the turn first found work, before any wait for this. */
    readonly wokenAt: number,
  ) {}

  release(): void {
    if (this.isHeld) this.limiter.release();
    this.isHeld = false;
  }
}
