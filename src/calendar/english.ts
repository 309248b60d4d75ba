const MAX_LISTED = 31;

/** `a, b and c`. A long list is cut short. */
export function listOf(items: readonly string[], conjunction = 'and'): string {
  const shown = items.length > MAX_LISTED ? [...items.slice(0, 3), `${items.length - 3} more`] : items;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} ${conjunction} ${shown.at(-1) ?? ''}`;
}

/** Sorted values as runs of consecutive ones. */
export function runsOf(values: readonly number[]): [first: number, last: number][] {
  const runs: [number, number][] = [];
  for (const value of values) {
    const run = runs.at(-1);
    if (run?.[1] === value - 1) run[1] = value;
    else runs.push([value, value]);
  }
  return runs;
}

/** `1 to 5`, `8`, `9`. */
export function rangesOf(values: readonly number[], name: (value: number) => string = String): string[] {
  return runsOf(values).flatMap(([first, last]) =>
    last - first > 1 ? [`${name(first)} to ${name(last)}`] : [...new Set([first, last])].map((value) => name(value)),
  );
}

export function ordinal(value: number): string {
  const isTeen = Math.floor(value / 10) % 10 === 1;
  return `${value}${(isTeen ? undefined : ['th', 'st', 'nd', 'rd'][value % 10]) ?? 'th'}`;
}

/** `09:30`, with seconds only if there are some. */
export function clockText(hour: number, minute: number, second = 0): string {
  return (second === 0 ? [hour, minute] : [hour, minute, second])
    .map((part) => String(part).padStart(2, '0'))
    .join(':');
}
