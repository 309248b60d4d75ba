/** The server's time in epoch milliseconds. Unlike `now()`, it moves during a transaction. */
export const NOW = `floor(date_part('epoch', clock_timestamp()) * 1000)::bigint`;

/**
 * The names of one store's tables and functions, quoted and qualified, since a pooler passes on no search path. All
 * have a prefix, so that the schema can be one that holds other things.
 */
export class Schema {
  /** Not quoted. */
  readonly namespace: string;
  /** Not quoted. */
  readonly channel: string;
  readonly store: string;
  readonly jobs: string;
  readonly history: string;
  readonly workers: string;
  readonly grants: string;

  /** @param name - Only letters, digits, - and _, so it needs no escaping. */
  constructor(readonly name: string) {
    // PostgreSQL keeps the schemas that start with pg_ for itself.
    this.namespace = name.startsWith('pg_') ? `tickwright:${name}` : name;
    this.channel = `tickwright:${name}`;
    this.store = this.qualify('store');
    this.jobs = this.qualify('jobs');
    this.history = this.qualify('history');
    this.workers = this.qualify('workers');
    this.grants = this.qualify('grants');
  }

  qualify(object: string): string {
    return `"${this.namespace}".tickwright_${object}`;
  }

  /**
   * The statements that run often are functions, which keep their plans even behind a pooler. The settings leave the
   * planner only the indexes, so a plan that was made for an empty table is as good for a full one.
   */
  define(signature: string, body: string): string {
    return `
      CREATE FUNCTION ${this.qualify(signature)} LANGUAGE plpgsql
      SET plan_cache_mode = force_generic_plan SET jit = off SET lock_timeout = '5s'
      SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
      AS $$ ${body} $$`;
  }
}

/** A join condition. With a plain `=`, the planner may walk the whole index of a table that it believes to be tiny. */
export function lookUp(column: string, value: string): string {
  return `${column} = ANY (ARRAY[${value}])`;
}
