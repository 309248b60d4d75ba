import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { useShell } from './shell.js';

/** A later page whose rows have all gone gives way to the one before. */
export function useFallBack(isEmpty: boolean): boolean {
  const { route } = useShell();
  const cursors = route.params.getAll('after');
  const isPastEnd = isEmpty && cursors.length > 0;
  useLayoutEffect(() => {
    if (isPastEnd) route.replace({ after: cursors.slice(0, -1) });
  });
  return isPastEnd;
}

/** It stands above the rows, where the keyboard soon reaches it, and again below them. */
export function Pager({ next, isBelow = false }: { next: string | null; isBelow?: boolean }): VNode | null {
  const { route } = useShell();
  const cursors = route.params.getAll('after');
  if (cursors.length === 0 && next === null) return null;
  const page = isBelow ? ' page' : '';
  return (
    <nav class="pager" aria-label={isBelow ? 'Pages, again' : 'Pages'}>
      <a href={cursors.length > 0 ? route.here({ after: cursors.slice(0, -1) }) : undefined}>Previous{page}</a>
      <span>Page {cursors.length + 1}</span>
      <a href={next === null ? undefined : route.here({ after: [...cursors, next] })}>Next{page}</a>
    </nav>
  );
}
