import type { Execution } from './execution.js';

/**
 * The executions in hand, in the order that they began. It is not simply a `Map`: a busy one keeps its old tables until
 * the next full collection, and those would keep the job, data and all, of every run since the last.
 */
export class Executions {
  size = 0;
  /** One that has left leaves a gap. */
  private list: (Execution | null)[] = [];
  /** Made when it is needed, which for most runs it is not. */
  private placesByToken: Map<number, number> | null = null;

  has(execution: Execution): boolean {
    return this.list[execution.place] === execution;
  }

  get(token: number): Execution | undefined {
    this.placesByToken ??= new Map(this.all().map((execution) => [execution.token, execution.place]));
    return this.list[this.placesByToken.get(token) ?? -1] ?? undefined;
  }

  all(): Execution[] {
    return this.list.filter((execution) => execution !== null);
  }

  /** It looks from the end, since the gaps are mostly at the start. */
  some(test: (execution: Execution) => boolean): boolean {
    return this.list.findLast((execution) => execution !== null && test(execution)) !== undefined;
  }

  add(execution: Execution): void {
    execution.place = this.list.push(execution) - 1;
    this.placesByToken?.set(execution.token, execution.place);
    this.size++;
  }

  delete(execution: Execution): void {
    this.list[execution.place] = null;
    if (this.list.length > 4 * --this.size) this.closeGaps();
  }

  private closeGaps(): void {
    const all = this.all();
    all.forEach((execution, place) => (execution.place = place));
    this.list = all;
    this.placesByToken = null;
  }
}
