import { InvalidArgumentError } from './errors.js';
import { formatPath, type Path } from './path.js';
import { show } from './show.js';

const MAX_LENGTH = 1_000_000;
const MAX_DEPTH = 64;

/** A copy of what is known to be plain data. Unlike `structuredClone` under Jest, it stays in the caller's realm. */
export function copyOf<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value)) as Value;
}

/** A copy of a value that JSON holds exactly. Anything that would come back changed, such as a `Date`, is refused. */
export function toJsonValue(what: string, root: unknown): unknown {
  let length = 0;
  function refuse(path: Path, problem: string): never {
    throw new InvalidArgumentError(`${formatPath([what, ...path.slice(0, 8)])} ${problem}`);
  }
  function copy(value: unknown, path: Path): unknown {
    length += String(path.at(-1) ?? '').length + (typeof value === 'string' ? value.length : 1);
    if (length > MAX_LENGTH) refuse([], 'is larger than the limit of 1 MB. Store it elsewhere, and pass a key.');
    if (path.length > MAX_DEPTH) refuse(path, `contains itself, or is nested more than ${MAX_DEPTH} deep.`);
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    // Adding 0 turns -0 into the 0 that JSON would give back.
    if (typeof value === 'number' && Number.isFinite(value)) return value + 0;
    if (Array.isArray(value)) return Array.from(value, (item, index) => copy(item, [...path, index]));
    const prototype: unknown = typeof value === 'object' ? Object.getPrototypeOf(value) : Function.prototype;
    if (prototype !== null && (prototype === Function.prototype || Object.getPrototypeOf(prototype) !== null)) {
      const given = value instanceof Date ? 'a Date' : show(value);
      refuse(
        path,
        `is ${given}, which JSON cannot hold. Use strings, finite numbers, booleans, null, arrays and plain objects.`,
      );
    }
    const entries = Object.entries(value as object).filter(([, item]) => item !== undefined);
    return Object.fromEntries(entries.map(([key, item]) => [key, copy(item, [...path, key])]));
  }
  return root === undefined ? undefined : copy(root, []);
}

/** About how many bytes plain data takes as JSON. */
export function sizeOfData(value: unknown): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null) return 8;
  let size = 0;
  for (const [key, item] of Object.entries(value)) size += key.length + sizeOfData(item);
  return size;
}
