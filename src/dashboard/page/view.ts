import type { About } from '../protocol.js';

export interface View {
  readonly title: string;
  readonly element: HTMLElement;
  /** How often to refresh, in milliseconds. */
  readonly interval: number;
  /** Fetches, and gives the function that shows the result. That is called only if nothing newer has been asked for. */
  load(): Promise<() => void>;
}

/** What a view can ask of the page around it. */
export interface Shell {
  readonly about: About;
  readonly refresh: () => void;
  /** Says how a command went. */
  readonly notify: (message: string, isError?: boolean) => void;
}
