// The tarball outside Node.js: in Chromium, and in a realm that has only what an edge runtime has.
import { AsyncLocalStorage } from 'node:async_hooks';
import { join } from 'node:path';
import { createContext, runInContext } from 'node:vm';
import { every, Task } from 'tickwright';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { openBackgroundTab } from '../support/background-tab.js';
import { useBrowser } from '../support/browser.js';
import { WEB_BUNDLERS } from '../support/bundlers.js';
import { installApp } from '../support/installed.js';
import { serveScripts, serveWithVite } from '../support/web.js';

// The zone that `useBrowser` gives a page.
const ZONE = 'Europe/Berlin';

let app;
let inNode;

const bundle = (bundler, name) => WEB_BUNDLERS[bundler](join(app.folder, 'web', name));

beforeAll(async () => {
  vi.stubEnv('TZ', ZONE);
  app = await installApp({ withPeers: false });
  app.write('web/package.json', '{ "type": "module" }');
  const program =
    "import('./web/checks.js').then(async (checks) => console.log(JSON.stringify(await checks.everything())))";
  inNode = JSON.parse(await app.node('--eval', program));
});
afterAll(() => {
  app?.remove();
  vi.unstubAllEnvs();
});

function expectedOutsideNode({ hasAsyncContext }) {
  return {
    ...inNode,
    // With no context to show that it is nested, the read is let in beside the outer one.
    readNestedAfterAwait: { inner: hasAsyncContext ? 'ERR_NESTED_READ' : 'Scheduling', afterwards: 'Ready' },
    scheduler: expect.stringMatching(/^ERR_UNSUPPORTED_RUNTIME: A Scheduler needs Node\.js/),
  };
}

test('Node.js gives the answers that the other runtimes are held to', () => {
  expect(inNode).toMatchObject({
    runs: { timer: 3, jitter: 3, cron: 1, async: 3, atOnce: 20 },
    timeouts: ['attempt 1: RunTimeoutError', 'attempt 2: RunTimeoutError'],
    reads: { nested: 'ERR_NESTED_READ', beforeShutdown: 'Scheduling', afterShutdown: 'Ready' },
    readNestedAfterAwait: { inner: 'ERR_NESTED_READ', afterwards: 'Ready' },
    errorNames: { PermanentError: 'PermanentError', RetryAfterError: 'RetryAfterError' },
    disposal: { plain: 'Disposed', awaited: 'Disposed' },
    scheduler: 'made',
  });
  expect(Object.values(inNode.errorNames)).toEqual(Object.keys(inNode.errorNames));
  expect(inNode.policies.hostZone.times[0]).toBe(Date.parse('2027-03-27T02:30+01:00'));
});

describe('Chromium', () => {
  const open = useBrowser();

  async function serve(tool) {
    if (tool === "Vite's development server") return serveWithVite(app);
    return serveScripts({ '/tab.js': await bundle(tool, 'tab.js'), '/worker.js': await bundle(tool, 'worker.js') });
  }

  describe.each([...Object.keys(WEB_BUNDLERS), "Vite's development server"])('through %s', (tool) => {
    test('runs tasks and every policy in a tab', async () => {
      const page = await open(await serve(tool));
      const report = await page.evaluate("import('/tab.js').then(() => report)");
      expect(report).toEqual(expectedOutsideNode({ hasAsyncContext: false }));
    });

    test('runs tasks and every policy in a Web Worker', async () => {
      const page = await open(await serve(tool));
      const report = await page.evaluate(`new Promise((resolve, reject) => {
        const worker = new Worker('/worker.js', { type: 'module' });
        worker.onmessage = ({ data }) => resolve(data);
        worker.onerror = ({ message }) => reject(new Error(message));
      })`);
      expect(report).toEqual(expectedOutsideNode({ hasAsyncContext: false }));
    });
  });

  test('a page that is hidden and then frozen accounts for every slot, and carries on', async () => {
    const INTERVAL = 250;
    const FROZEN_SLOTS = 12;
    const origin = await serveScripts({ '/frozen.js': await bundle('esbuild', 'frozen.js') });
    const tab = await openBackgroundTab(`${origin}/`);
    const untilBothRun = async (condition) => {
      const since = Date.now();
      const ran = `({ ran, isHidden }) => ran > ${since} && ${condition}`;
      await tab.until(`diary.once.some(${ran}) && diary.all.some(${ran})`);
    };

    await tab.evaluate("import('/frozen.js')");
    await untilBothRun('!isHidden');
    await tab.hide();
    await untilBothRun('isHidden');
    await tab.freeze();
    // A task out here counts the slots that pass meanwhile.
    await new Task(() => {}, every(INTERVAL), FROZEN_SLOTS + 1).startup().finished;
    await tab.thaw();
    await tab.show();
    await untilBothRun('!isHidden');

    const diary = await tab.evaluate('diary');
    const timeOf = (wanted) => diary.page.find(({ event }) => event === wanted)?.time;
    expect(timeOf('resume') - timeOf('freeze'), 'time frozen').toBeGreaterThan((FROZEN_SLOTS - 2) * INTERVAL);
    for (const mode of ['once', 'all']) {
      const entries = diary[mode];
      const slots = entries.flatMap(({ ran, from, count }) => ran ?? slotsFrom(from, count, INTERVAL));
      const whileFrozen = entries.filter(({ time }) => time > timeOf('freeze') && time < timeOf('resume'));
      const early = entries.filter(({ ran, time }) => time < ran);
      expect(slots, `slots run or reported under '${mode}'`).toEqual(slotsFrom(slots[0], slots.length, INTERVAL));
      expect(whileFrozen, `entries while frozen under '${mode}'`).toEqual([]);
      expect(early, `early runs under '${mode}'`).toEqual([]);
    }
    const longestMiss = (mode) => Math.max(...diary[mode].map(({ count = 0 }) => count));
    expect(longestMiss('once'), "slots dropped together under 'once'").toBeGreaterThanOrEqual(FROZEN_SLOTS - 3);
    expect(longestMiss('all'), "slots dropped under 'all'").toBe(0);
  });
});

function slotsFrom(first, count, interval) {
  return Array.from({ length: count }, (_, index) => first + index * interval);
}

describe('an edge runtime', () => {
  function unsupported() {
    throw new Error('This is not supported at the edge.');
  }

  /** As edge runtimes have it. */
  class EdgeStorage {
    #storage = new AsyncLocalStorage();
    static snapshot = () => AsyncLocalStorage.snapshot();
    run = (store, work) => this.#storage.run(store, work);
    getStore = () => this.#storage.getStore();
    enterWith = unsupported;
    disable = unsupported;
  }

  /** A realm with no `process`, `Buffer`, `setImmediate` or `eval`, and whose timers are numbers. */
  async function checksIn(extraGlobals) {
    const globals = {
      setTimeout: (callback, delay) => Number(setTimeout(callback, delay)),
      clearTimeout,
      AbortController,
      TextEncoder,
      console,
      ...extraGlobals,
    };
    const realm = createContext(globals, { codeGeneration: { strings: false } });
    runInContext(await bundle('esbuild', 'edge.js'), realm);
    return realm.checks;
  }

  const builtIns = { 'node:async_hooks': { AsyncLocalStorage: EdgeStorage } };
  const WITH_CONTEXT = {
    'a global AsyncLocalStorage': { AsyncLocalStorage: EdgeStorage },
    'process.getBuiltinModule': { process: { getBuiltinModule: (name) => builtIns[name] } },
    'a global AsyncLocalStorage, and a process that throws': {
      AsyncLocalStorage: EdgeStorage,
      process: { env: {}, getBuiltinModule: unsupported },
    },
  };

  test('with no async context runs tasks and every policy', async () => {
    const checks = await checksIn({});
    expect(await checks.everything()).toEqual(expectedOutsideNode({ hasAsyncContext: false }));
  });

  test.each(Object.keys(WITH_CONTEXT))('with %s runs them in the context of startup()', async (name) => {
    const checks = await checksIn(WITH_CONTEXT[name]);
    expect(await checks.context(EdgeStorage)).toBe('boot,boot');
    expect(await checks.everything()).toEqual(expectedOutsideNode({ hasAsyncContext: true }));
  });
});
