// Times each public feature at two sizes, and flags any whose cost grows faster than its work.
import { atMost, figure, printTable, probe, STORES } from '../harness.js';

const [SMALL, LARGE] = [1000, 100_000];
const FLAG_FROM = 3;
// A difference of less than this is noise.
const LEAST_MILLISECONDS = 3;

async function measure(name, input) {
  const [small, large] = [await probe(name, { ...input, size: SMALL }), await probe(name, { ...input, size: LARGE })];
  return Object.fromEntries(
    Object.entries(large).map(([feature, { time, grows }]) => {
      const expected = small[feature].time * (grows ? LARGE / SMALL : 1);
      const isFlagged = time > FLAG_FROM * expected && time - expected > LEAST_MILLISECONDS;
      return [
        feature,
        { isFlagged, text: `${figure(small[feature].time)} → ${figure(time)}${isFlagged ? ' FLAGGED' : ''}` },
      ];
    }),
  );
}

export default async function () {
  const title = `ms at the sizes ${figure(SMALL)} and ${figure(LARGE)}`;
  const core = await measure('growth-core', {});
  printTable(
    `With no store: ${title}`,
    ['', 'ms'],
    Object.entries(core).map(([feature, { text }]) => [feature, text]),
  );
  const stores = [];
  for (const store of STORES) stores.push(await measure('growth-store', { store }));
  const rows = Object.keys(stores.at(-1)).map((feature) => [feature, ...stores.map((each) => each[feature]?.text)]);
  printTable(`On each store: ${title}`, ['', ...STORES], rows);
  const flagged = [core, ...stores].flatMap(Object.values).filter(({ isFlagged }) => isFlagged);
  // On each durable store, a run of a job reads the job's whole policy, however many instants that has.
  return [atMost('features whose cost grows faster than their work', flagged.length, 3)];
}
