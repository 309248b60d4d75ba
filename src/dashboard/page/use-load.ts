import { useEffect, useRef, useState } from 'preact/hooks';
import { systemClock } from '../../time/clock.js';
import { get } from './client.js';

export interface Loaded<Reply> {
  /** The last good answer, which may be to an earlier question. */
  readonly data: Reply | undefined;
  /** Whether `data` answers this `path`. */
  readonly isCurrent: boolean;
  /** Null unless the last try failed. */
  readonly error: unknown;
}

const TYPING_PAUSE = 120;

/** Asks again and again while the tab is visible, and at once when `version` changes. A null path asks nothing. */
export function useLoad<Reply>(
  path: string | null,
  interval: number,
  version: number,
  timeout?: number,
): Loaded<Reply> {
  const [state, setState] = useState<{ data?: Reply; path?: string; error: unknown }>({ error: null });
  const lastPath = useRef(path);
  useEffect(() => {
    let [controller, isWanted, timer]: [AbortController | null, boolean, unknown] = [null, true, null];
    async function load(): Promise<void> {
      if (controller !== null || path === null) return;
      systemClock.clearTimeout(timer);
      const outcome = await get<Reply>(path, (controller = new AbortController()), timeout).then(
        (data) => ({ data, path, error: null }),
        (error: unknown) => ({ error }),
      );
      controller = null;
      if (!isWanted) return;
      setState((old) => ({ ...old, ...outcome }));
      timer = systemClock.setTimeout(loadIfVisible, interval);
    }
    const loadIfVisible = (): unknown => document.hidden || load();
    timer = systemClock.setTimeout(load, lastPath.current === path ? 0 : TYPING_PAUSE);
    lastPath.current = path;
    document.addEventListener('visibilitychange', loadIfVisible);
    return () => {
      isWanted = false;
      controller?.abort();
      systemClock.clearTimeout(timer);
      document.removeEventListener('visibilitychange', loadIfVisible);
    };
  }, [path, version]);
  return { data: state.data, isCurrent: state.path === path, error: state.error };
}
