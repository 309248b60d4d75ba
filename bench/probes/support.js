export const input = JSON.parse(process.argv[2]);

export function report(result) {
  process.stdout.write(`\n${JSON.stringify(result)}\n`, () => process.exit(0));
}

export function heapUsed() {
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

/** A different expression for each index. All are in a month half a year away, so none fires during a probe. */
export function distinctExpressions() {
  const month = ((new Date().getMonth() + 6) % 12) + 1;
  return (index) => {
    const day = Math.floor(index / 86_400) + 1;
    return [index % 60, Math.floor(index / 60) % 60, Math.floor(index / 3600) % 24, `${day}-28`, month, '*'].join(' ');
  };
}

/** `name` or `name (host zone)`: the second is given no zone, and so uses the process's, which is the same one. */
export async function loadLibrary(label) {
  const [name, variant] = label.split(/ \(|\)/);
  const { default: setUp } = await import(`../libraries/${name}.js`);
  return setUp(variant === 'host zone' ? undefined : process.env.TZ, variant);
}
