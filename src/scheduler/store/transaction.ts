/** A transaction of the application's, on PostgreSQL. */
export interface Transaction {
  query(text: string, values: unknown[]): PromiseLike<{ rows: unknown[] }>;
}
