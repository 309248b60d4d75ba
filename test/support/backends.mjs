/** The backend that plain settings name: `{ sqlite: path }`, or the options of `postgres` or `bullmq`. */
export async function backendFor(store) {
  if (store.sqlite) return (await import('tickwright/sqlite')).sqlite(store.sqlite);
  if (store.connection.sentinels || store.connection.startsWith('redis'))
    return (await import('tickwright/bullmq')).bullmq(store);
  return (await import('tickwright/postgres')).postgres(store);
}
