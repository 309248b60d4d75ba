// One listener serves everything tied to a signal: Node warns past ten, and each one added walks those before it.

interface Disposer {
  dispose(): void;
}

const linked = new WeakMap<AbortSignal, Set<Disposer>>();

function disposeLinked(this: AbortSignal): void {
  for (const target of linked.get(this) ?? []) target.dispose();
}

export function disposeOnAbort(signal: AbortSignal, target: Disposer): void {
  if (signal.aborted) {
    target.dispose();
    return;
  }
  linked.set(signal, (linked.get(signal) ?? new Set<Disposer>()).add(target));
  signal.addEventListener('abort', disposeLinked);
}

export function unlinkFromAbort(signal: AbortSignal, target: Disposer): void {
  const targets = linked.get(signal);
  if (targets?.delete(target) && targets.size === 0) signal.removeEventListener('abort', disposeLinked);
}
