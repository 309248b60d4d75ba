/** Remembers what `create` made. It starts afresh when full, which keeps a hit to one lookup. */
export class BoundedCache<Value> {
  private readonly values = new Map<string, Value>();

  constructor(
    private readonly capacity: number,
    private readonly create: (key: string) => Value,
  ) {}

  get(key: string): Value {
    let value = this.values.get(key);
    if (value === undefined) {
      value = this.create(key);
      if (this.values.size >= this.capacity) this.values.clear();
      this.values.set(key, value);
    }
    return value;
  }
}
