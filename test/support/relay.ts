import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** A relay to a server, which can be made to fail as a network does. Answers come at no more than `bytesPerSecond`. */
export async function relayTo(server, bytesPerSecond = Infinity) {
  const sockets = [];
  const held = [];
  let isCut = false;
  let admits = Infinity;
  let trap = null;
  const pass = (to, data) => (isCut ? held.push([to, data]) : to.write(data));

  let linkFreeAt = 0;
  function throttle(far, bytes) {
    linkFreeAt = Math.max(linkFreeAt, Date.now()) + (1000 * bytes) / bytesPerSecond;
    if (linkFreeAt - Date.now() < 5) return;
    far.pause();
    setTimeout(() => far.resume(), linkFreeAt - Date.now());
  }

  const relay = createServer((near) => {
    if (admits-- <= 0) return void near.destroy();
    const far = connect(server.port, '127.0.0.1');
    sockets.push(near, far);
    near.on('data', (data) => {
      if (trap?.pattern.test(data)) {
        if (trap.keepsBack) {
          far.write(data.subarray(0, -trap.keepsBack));
          data = data.subarray(-trap.keepsBack);
        }
        trap.spring(far);
        trap = null;
      }
      pass(far, data);
    });
    far.on('data', (data) => {
      pass(near, data);
      throttle(far, data.length);
    });
    near.on('error', () => {}).on('close', () => far.destroy());
    far.on('error', () => {}).on('close', () => near.destroy());
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  const dropAll = () => sockets.splice(0).forEach((socket) => socket.destroy());
  onTestFinished(() => (dropAll(), void relay.close()));

  return {
    url: server.url.replace(`:${server.port}`, `:${relay.address().port}`),
    /** Drops new connections after this many more. */
    admit: (count) => (admits = count),
    /** Makes it go silent. */
    cut: () => (isCut = true),
    /** Cuts it just before the next request that matches. */
    cutAt: (pattern) => new Promise((resolve) => (trap = { pattern, spring: () => resolve((isCut = true)) })),
    /** Cuts it just before the end of the next request that matches. */
    cutWithin: (pattern) =>
      new Promise((resolve) => (trap = { pattern, keepsBack: 60, spring: () => resolve((isCut = true)) })),
    /** Lets the next request that matches through, and drops its connection when the answer comes. */
    loseAnswerTo: (pattern) =>
      (trap = { pattern, spring: (far) => far.removeAllListeners('data').on('data', () => far.destroy()) }),
    /** Ends a cut by dropping the connections. */
    mend: () => (dropAll(), (isCut = false)),
    /** Ends a cut as TCP does, by delivering late what was sent meanwhile. */
    catchUp: () => (held.splice(0).forEach(([to, data]) => to.write(data)), (isCut = false)),
  };
}
