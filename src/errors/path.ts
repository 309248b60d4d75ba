import { show } from './show.js';

/** The keys and indexes that lead to a value in plain data. */
export type Path = readonly (string | number)[];

/** `union[1].cron` */
export function formatPath(path: Path): string {
  const steps = path.map((step) =>
    typeof step === 'string' && /^[\w$-]{1,100}$/.test(step) ? `.${step}` : `[${show(step)}]`,
  );
  return steps.join('').replace(/^\./, '');
}
