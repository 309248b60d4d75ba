const MAX_EDITS = 2;

/** Whether at most `edits` insertions, deletions, replacements or swaps turn one word into the other. */
function isNear(a: string, b: string, edits: number): boolean {
  if (a === b) return true;
  if (edits === 0 || Math.abs(a.length - b.length) > edits) return false;
  if (a[0] === b[0]) return isNear(a.slice(1), b.slice(1), edits);
  return (
    isNear(a.slice(1), b, edits - 1) ||
    isNear(a, b.slice(1), edits - 1) ||
    isNear(a.slice(1), b.slice(1), edits - 1) ||
    (a[0] === b[1] && a[1] === b[0] && isNear(a.slice(2), b.slice(2), edits - 1))
  );
}

/** A sentence that offers the word probably meant, or else lists the words allowed. */
export function suggest(given: string, allowed: readonly string[]): string {
  const typed = given.toLowerCase();
  for (let edits = 0; edits <= Math.min(MAX_EDITS, typed.length / 2); edits++) {
    const meant = allowed.find((word) => isNear(typed, word.toLowerCase(), edits));
    if (meant !== undefined) return `Did you mean "${meant}"?`;
  }
  return `Allowed: ${allowed.join(', ')}.`;
}
