// The dashboard's page uses this too, so it imports nothing.

/** `1 job`, `1,200 jobs` */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function sentences(...parts: (string | false | null)[]): string {
  return parts.filter(Boolean).join(' ');
}
