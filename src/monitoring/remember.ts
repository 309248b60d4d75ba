const MOST_REMEMBERED = 10_000;

/** Sets a key, and drops the oldest from a map that is full. */
export function remember<Value>(map: Map<string, Value>, key: string, value: Value): void {
  map.delete(key);
  map.set(key, value);
  const [oldest = ''] = map.keys();
  if (map.size > MOST_REMEMBERED) map.delete(oldest);
}
