/** Remembers what `create` made. It starts afresh when full, which keeps a hit to one lookup. */
export class BoundedCache<Value, Source = void> {
  private readonly values = new Map<string, Value>();

  constructor(
    private readonly capacity: number,
    private readonly create: (key: string, source: Source) => Value,
  ) {}

  /** @param source - What the key was made from, if `create` needs that. */
  get(key: string, source: Source): Value {
    let value = this.values.get(key);
    if (value === undefined) {
      value = this.create(key, source);
      if (this.values.size >= this.capacity) this.values.clear();
      this.values.set(key, value);
    }
    return value;
  }
}
