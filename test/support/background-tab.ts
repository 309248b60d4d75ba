// Playwright keeps its pages visible and their timers unthrottled, so this tab is driven by Chromium's own protocol.
import { onTestFinished } from 'vitest';
import { eventually } from './processes.js';
import { launchBrowser } from './servers.mjs';

const NO_THROTTLING = [
  '--disable-background-timer-throttling',
  '--disable-backgrounding-occluded-windows',
  '--disable-renderer-backgrounding',
];

/** A tab in a browser of its own, which can be hidden and frozen as a user's can. */
export async function openBackgroundTab(url) {
  const browser = await launchBrowser({ ignoreDefaultArgs: NO_THROTTLING });
  onTestFinished(() => browser.close());
  const root = await browser.newBrowserCDPSession();
  const { targetId } = await root.send('Target.createTarget', { url });
  const { sessionId } = await root.send('Target.attachToTarget', { targetId });

  const answers = new Map();
  root.on('Target.receivedMessageFromTarget', ({ message }) => {
    const answer = JSON.parse(message);
    answers.get(answer.id)?.(answer);
  });

  async function send(method, params) {
    const id = answers.size + 1;
    const answered = new Promise((resolve) => answers.set(id, resolve));
    await root.send('Target.sendMessageToTarget', { sessionId, message: JSON.stringify({ id, method, params }) });
    const { result, error } = await answered;
    if (error || result.exceptionDetails) throw new Error(JSON.stringify(error ?? result.exceptionDetails));
    return result;
  }

  async function evaluate(expression) {
    const { result } = await send('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true });
    return result.value;
  }

  const until = (condition) =>
    eventually(async () => {
      if (!(await evaluate(condition))) throw new Error(`The tab never came to: ${condition}`);
    });

  await until(`location.href === ${JSON.stringify(url)}`);
  return {
    evaluate,
    until,
    /** Opens another tab in front of it. */
    hide: () => root.send('Target.createTarget', { url: 'about:blank' }),
    show: () => root.send('Target.activateTarget', { targetId }),
    freeze: () => send('Page.setWebLifecycleState', { state: 'frozen' }),
    thaw: () => send('Page.setWebLifecycleState', { state: 'active' }),
  };
}
