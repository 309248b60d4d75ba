import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { onTestFinished } from 'vitest';

/** A connection that lasts until the test ends. */
export async function clientOf(url) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

/** The server, with the URL of a new database. */
export async function inNewDatabase(server) {
  const database = `db${randomUUID().slice(0, 8)}`;
  await (await clientOf(server.url)).query(`CREATE DATABASE ${database}`);
  return { ...server, database, url: server.url.replace(/\w+$/, database) };
}
