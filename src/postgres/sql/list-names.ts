import type { NameFilter } from '../../scheduler/store/store.js';
import type { Session } from '../session.js';
import type { Schema } from './schema.js';

const LAST_CODE_POINT = 0x10ffff;

/** The first text after all those that start with the prefix, in the order of code points. Null if there is none. */
function endOf(prefix: string): string | null {
  const points = Array.from(prefix, (character) => character.codePointAt(0) ?? 0);
  while (points.at(-1) === LAST_CODE_POINT) points.pop();
  const last = points.pop();
  if (last === undefined) return null;
  return (
    points.map((point) => String.fromCodePoint(point)).join('') +
    String.fromCodePoint(last === 0xd7ff ? 0xe000 : last + 1)
  );
}

/** It is planned for each call, since the best index depends on the filter. */
export function listNames(
  session: Session,
  schema: Schema,
  { prefix = '', state, failing, runOnStart }: NameFilter,
  after: string,
  limit: number,
): Promise<string[]> {
  const page = (condition: string, from = schema.jobs): string => `(
    SELECT name FROM ${from}
    WHERE name > $1 AND name >= $2 AND ($3::text IS NULL OR name < $3) AND ${condition}
      ${runOnStart ? 'AND runs_on_start' : ''}
    ORDER BY name LIMIT $4
  )`;
  const running = `(SELECT name COLLATE "C" FROM ${schema.qualify('running')}() AS name) AS running`;
  const matching =
    state === 'running' && !failing && !runOnStart
      ? page(`$5 = 'running'`, running)
      : page(`${state ? 'state = $5' : 'state <> $5'} ${failing ? 'AND is_failing' : ''}`);
  // A member's state depends on its group, so it matches any.
  const text = (state ?? failing) ? `${matching} UNION ${page(`state = 'member'`)} ORDER BY name LIMIT $4` : matching;
  return session.query(text, [after, prefix, endOf(prefix), limit, state ?? 'removed']);
}
