// The place in the dashboard is all in the URL's fragment, so reload, Back and a pasted link keep it.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { systemClock } from '../../time/clock.js';
import { mayLeave } from './unsaved.js';

/** Empty text leaves a key out. */
export type Changes = Record<string, string | readonly string[]>;

export interface Route {
  readonly params: URLSearchParams;
  /** Counts the moves by a link, Back or Forward. */
  readonly visit: number;
  /** This place with some changes, from its top. */
  readonly here: (changes: Changes) => string;
  /** Another view, in the same zone. */
  readonly to: (changes: Changes) => string;
  /** Changes the place without adding a step for Back. */
  readonly replace: (changes: Changes) => void;
}

const SCROLL_SETTLES = 100;

const current = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

function fragment(from: URLSearchParams, changes: Changes): string {
  const params = new URLSearchParams(from);
  for (const [key, values] of Object.entries(changes)) {
    params.delete(key);
    for (const value of [values].flat()) if (value !== '') params.append(key, value);
  }
  return `#${params.toString()}`;
}

/** The fragment as this page last saw or set it. */
let shown = location.hash;

/** The zone that the operator has chosen. Back goes to another place, and not to another zone. */
let chosenZone: string | undefined;

function rewrite(changes: Changes): void {
  history.replaceState(null, '', (shown = fragment(current(), changes)));
}

export function useRoute(): Route {
  const [{ params, visit }, setPlace] = useState({ params: current(), visit: 0 });
  useLayoutEffect(() => {
    history.scrollRestoration = 'manual';
    addEventListener('hashchange', () => {
      if (mayLeave()) {
        if (chosenZone !== undefined) rewrite({ zone: chosenZone });
        setPlace(({ visit }) => ({ params: current(), visit: visit + 1 }));
      } else history.pushState(null, '', shown || '#');
      shown = location.hash;
    });
  }, []);
  return {
    params,
    visit,
    here: (changes) => fragment(params, { scroll: '', ...changes }),
    to: (changes) => fragment(new URLSearchParams(), { ...changes, zone: params.get('zone') ?? '' }),
    replace(changes) {
      if (typeof changes.zone === 'string') chosenZone = changes.zone;
      rewrite(changes);
      setPlace({ params: current(), visit });
    },
  };
}

/** Once the view has its data, this scrolls to where the URL says, and from then on keeps the URL up to date. */
export function useScroll({ params, visit }: Route, isReady: boolean): void {
  const restored = useRef(-1);
  useLayoutEffect(() => {
    if (!isReady || restored.current === visit) return;
    restored.current = visit;
    scrollTo(0, Number(params.get('scroll')));
    // The link that was followed has gone, or is now off the screen.
    if (visit > 0 && !document.activeElement?.matches('header *, select'))
      document.querySelector('h1')?.focus({ preventScroll: true });
  });
  useEffect(() => {
    let timer: unknown;
    const note = (): void => {
      if (restored.current === visit && location.hash === shown.replace(/^#$/, ''))
        rewrite({ scroll: scrollY < 1 ? '' : String(Math.round(scrollY)) });
    };
    const noteSoon = (): void => {
      systemClock.clearTimeout(timer);
      timer = systemClock.setTimeout(note, SCROLL_SETTLES);
    };
    const controller = new AbortController();
    addEventListener('scroll', noteSoon, { signal: controller.signal });
    addEventListener('click', note, { signal: controller.signal, capture: true });
    return () => {
      controller.abort();
      systemClock.clearTimeout(timer);
    };
  }, [visit]);
}
