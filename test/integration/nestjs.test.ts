import { expect, test } from 'vitest';
import { LONG_LOCK, onServer, setUpOn } from '../support/on-servers.js';
import { eventually, launch } from '../support/processes.js';

onServer('PostgreSQL', (server) => {
  test('three replicas of a Nest application run each slot once, while they are stopped one by one', async () => {
    const { store, reader } = setUpOn(server, LONG_LOCK);
    const replicas = [0, 1, 2].map(() => launch(['test/support/nest-replica.mjs', JSON.stringify(store)]));
    const ids = () => replicas.flatMap(({ stdout }) => stdout.match(/^Reports\.send@.*/gm) ?? []);
    await eventually(() => expect(replicas.map(({ stderr }) => stderr)).toEqual(Array(3).fill('ready\n')));
    expect(await reader.health()).toMatchObject({ workers: 3 });
    for (const replica of replicas) {
      const before = ids().length;
      await eventually(() => expect(ids().length).toBeGreaterThan(before + 10));
      await replica.kill('SIGTERM');
      expect(replica.stdout).toMatch(/closed\n$/);
    }

    const history = (await reader.history('Reports.send')).reverse();
    const succeeded = history.filter(({ outcome }) => outcome === 'succeeded').map(({ id }) => id);
    expect(ids().sort().slice(-succeeded.length)).toEqual(succeeded);
    const gaps = history.slice(1).map(({ scheduledTime }, index) => {
      const { until, scheduledTime: last } = history[index];
      return scheduledTime - (until ?? last);
    });
    expect([new Set(gaps), new Set(ids()).size]).toEqual([new Set([50]), ids().length]);
  });
});
