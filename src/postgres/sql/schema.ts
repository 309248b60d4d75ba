/** The server's time in epoch milliseconds. Unlike `now()`, it moves during a transaction. */
export const NOW = `floor(date_part('epoch', clock_timestamp()) * 1000)::bigint`;

/** A new version for a limit or a line. */
export const NEW_VERSION = 'floor(random() * 2 ^ 48) + 1';

/** A number that fits a `bigint`, even if it is `Infinity`. */
export function whole(value: number): number {
  return Math.min(Math.max(Math.floor(value), Number.MIN_SAFE_INTEGER), Number.MAX_SAFE_INTEGER);
}

/** The `text[]` in a parameter that was given a list of strings. */
export function textArray(parameter: string): string {
  return `ARRAY(SELECT json_array_elements_text(${parameter}::text::json))`;
}

/** Where one store is in the database. Its tables and functions have a prefix, so the schema may hold other things. */
export class Schema {
  readonly namespace: string;
  /** The namespace, as a statement has it. */
  readonly quoted: string;
  readonly channel: string;

  /** @param name - Only letters, digits, - and _, so it needs no escaping. */
  constructor(readonly name: string) {
    // PostgreSQL keeps the schemas that start with pg_ for itself.
    this.namespace = name.startsWith('pg_') ? `tickwright:${name}` : name;
    this.quoted = `"${this.namespace}"`;
    this.channel = `tickwright:${name}`;
  }
}

/**
 * A PL/pgSQL function, which keeps its plans even behind a pooler. Its search path is the one that it is made under.
 *
 * A plan that was made for an empty table has to be as good for a full one, so the settings leave the planner only the
 * indexes. For the same reason a join on a key is written `key = ANY (ARRAY[value])`: given a plain `=`, the planner may
 * walk the whole of a table that it believes to be tiny.
 */
export function defineFunction(signature: string, body: string): string {
  return `
    CREATE OR REPLACE FUNCTION ${signature} LANGUAGE plpgsql
    SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan SET jit = off
    SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
    AS $$ ${body} $$`;
}
