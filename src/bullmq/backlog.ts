/**
 * Keeps a worker from taking jobs faster than the server answers. Without it, a worker with no concurrency limit takes
 * all that are due, and each then waits behind the others' writes while its next slot goes by.
 */
export class Backlog {
  private calls = 0;
  private readonly waiting = new Set<() => void>();

  constructor(private readonly limit: number) {}

  async count<Result>(call: () => Promise<Result>): Promise<Result> {
    this.calls++;
    try {
      return await call();
    } finally {
      this.calls--;
      this.admit();
    }
  }

  whenCalm<Result>(call: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve) => {
      this.waiting.add(() => resolve(this.count(call)));
      this.admit();
    });
  }

  private admit(): void {
    for (const start of this.waiting) {
      if (this.calls >= this.limit) return;
      this.waiting.delete(start);
      start();
    }
  }
}
