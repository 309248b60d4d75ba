import { checkOptions, hasMethod, invalid } from '../errors/checks.js';
import { InvalidArgumentError } from '../errors/errors.js';
import type { Store, Transaction } from './store/store.js';

export interface TransactionOptions {
  /**
   * On PostgreSQL, a transaction of yours: a `pg` client, or what a helper such as `fromDrizzle` gives. The change commits
   * or rolls back with it.
   */
  transaction?: object;
}

/** The store has yet to check that it has begun. */
export function readTransaction(
  store: Pick<Store, 'checkTransaction'>,
  call: string,
  options: TransactionOptions,
): Transaction | undefined {
  if (hasMethod(options, 'query'))
    throw new InvalidArgumentError(`Give ${call} the client as { transaction: client }.`);
  checkOptions(call, options, ['transaction']);
  const { transaction } = options;
  if (transaction === undefined) return undefined;
  if (store.checkTransaction === undefined)
    throw new InvalidArgumentError('Only the postgres() store can take part in a transaction.');
  if (!hasMethod(transaction, 'query'))
    throw invalid('transaction', "a pg client, or an ORM's transaction wrapped as in fromDrizzle(tx)", transaction);
  if ('totalCount' in transaction)
    throw new InvalidArgumentError('transaction must be the client on which you ran BEGIN, and not its pool.');
  return transaction as Transaction;
}

/** The store as the transaction sees it, with the changes that it has made so far. */
export function seenFrom(
  store: Pick<Store, 'names' | 'read' | 'history'>,
  transaction: Transaction | undefined,
): Pick<Store, 'names' | 'read' | 'history'> {
  if (transaction === undefined) return store;
  return {
    names: (filter, after, limit) => store.names(filter, after, limit, transaction),
    read: (names) => store.read(names, transaction),
    history: (name, limit) => store.history(name, limit, transaction),
  };
}
