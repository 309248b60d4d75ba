import { expect, test } from 'vitest';
import { compile } from '../support/typescript.js';

// Each line after a @ts-expect-error must fail to compile, or that comment is itself an error.
const PROGRAM = `
import { at, type CreateOptions, defineHandler, Scheduler } from 'tickwright';
import { fromDrizzle, fromKnex, fromKysely, fromPostgresJs, fromTypeORM } from 'tickwright/postgres';
import * as valibot from 'valibot';
import { z } from 'zod';

const scheduler = new Scheduler();
const policy = at(0);
const remind = defineHandler('remind', { schema: z.object({ order: z.number(), due: z.string().transform((text) => new Date(text)) }) });
const greet = defineHandler('greet', { schema: valibot.object({ who: valibot.string() }), retry: { attempts: 3 } });
const ping = defineHandler<{ url: string }>('ping');
const sweep = defineHandler('sweep');

scheduler.define(remind, (run) => run.data.due.getTime() + run.data.order);
scheduler.define(greet, { execute: (run) => run.data.who.length }, { concurrency: 5 });
scheduler.define(ping, (run) => run.data.url.length);
scheduler.define('inline', (run) => run.data.order.toFixed(), { schema: z.object({ order: z.number() }) });
scheduler.define<{ id: number }>('plain', (run) => run.data.id);
// @ts-expect-error
scheduler.define(remind, (run) => run.data.ordre);
// @ts-expect-error
scheduler.define(ping, (run: { data: { id: number } }) => run.data.id);

await scheduler.create('a', { handler: remind, policy, data: { order: 1, due: 'soon' } });
await scheduler.create('a', { handler: sweep, policy });
await scheduler.create('a', { handler: 'plain', policy, data: 'anything' });
const options: CreateOptions<number> = { handler: 'plain', policy, data: 1 };
await scheduler.create('a', options);
await scheduler.createMany([{ name: 'a', ...options }]);
// @ts-expect-error
await scheduler.create('a', { handler: remind, policy, data: { order: '1', due: 'soon' } });
// @ts-expect-error
await scheduler.create('a', { handler: remind, policy, data: { order: 1, due: new Date() } });
// @ts-expect-error
await scheduler.create('a', { handler: ping, policy, data: { who: 'me' } });
// @ts-expect-error
await scheduler.create('a', { handler: greet, policy });
// @ts-expect-error
await scheduler.create('a', { handler: remnid, policy });
// @ts-expect-error
await scheduler.create('a', { handler: sweep, policy, retries: 3 });

await scheduler.createMany(['a', 'b'].map((name) => ({ name, handler: ping, policy, data: { url: name } })));
await scheduler.createMany(['a', 'b'].map((name) => ({ name, handler: 'plain', policy })));
await scheduler.createMany([
  { name: 'a', handler: ping, policy, data: { url: '/' } },
  { name: 'b', handler: greet, policy, data: { who: 'me' } },
]);
// @ts-expect-error
await scheduler.createMany(['a'].map((name) => ({ name, handler: ping, policy, data: { who: name } })));
// @ts-expect-error
await scheduler.createMany([{ name: 'a', handler: ping, policy, data: { url: '/' } }, { name: 'b', handler: greet, policy, data: { url: '/' } }]);
await scheduler.count({ handler: remind });

declare const drizzle: import('drizzle-orm/node-postgres').NodePgDatabase;
declare const kysely: import('kysely').Transaction<object>;
declare const knex: import('knex').Knex.Transaction;
declare const manager: import('typeorm').EntityManager;
declare const sql: import('postgres').TransactionSql;
await drizzle.transaction((tx) => scheduler.pause('a', { transaction: fromDrizzle(tx) }));
for (const transaction of [fromKysely(kysely), fromKnex(knex), fromTypeORM(manager), fromPostgresJs(sql)])
  await scheduler.pause('a', { transaction });
// @ts-expect-error
fromKnex(kysely);
`;

test('wrong data, and a wrong handler, fail to compile', () => {
  expect(compile({ 'program.ts': PROGRAM }).errors).toBe('');
});
