import { type ComponentChild, createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { About } from '../protocol.js';
import type { Route } from './route.js';

/** What a view can ask of the page around it. */
export interface Shell {
  readonly about: About;
  readonly route: Route;
  /** The zone that times are shown in. */
  readonly zone: string;
  readonly isLost: boolean;
  /** It goes up after each change, so that the views load again. */
  readonly version: number;
  /** Makes a change, and says what came of it. It rejects if that was refused. */
  readonly change: (call: string, body: object) => Promise<void>;
  readonly notify: (message: string, isError?: boolean) => void;
  /** Opens a dialog or, with null, closes it. */
  readonly open: (dialog: ComponentChild) => void;
}

export const ShellContext = createContext<Shell | null>(null);

export function useShell(): Shell {
  return useContext(ShellContext) as Shell;
}
