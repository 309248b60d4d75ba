import { atMost, probe } from '../harness.js';

export default async function () {
  const { percent } = await probe('idle', { library: 'tickwright', count: 100_000, seconds: 120 });
  return [atMost('% of a core for 100,000 idle tasks', percent, 1)];
}
