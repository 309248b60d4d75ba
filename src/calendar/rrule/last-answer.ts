/** A calendar asks each of its rules for every slot, and a rare one's answer is slow to find, so that is kept. */
export class LastAnswer {
  private from = Infinity;
  private slot = -Infinity;

  /** @param search - Gives the first slot strictly after a time, or `Infinity`. */
  constructor(private readonly search: (time: number) => number) {}

  after(time: number): number {
    if (time < this.from || time >= this.slot) {
      this.slot = this.search(time);
      this.from = time;
    }
    return this.slot;
  }
}
