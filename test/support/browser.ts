import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { eventually } from './processes.js';
import { launchBrowser } from './servers.mjs';

/** Starts a browser for the file's tests, and gives the function that opens a page in it. */
export function useBrowser() {
  let browser;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser?.close());

  /** The page fails the test if it throws, opens an alert, breaks its policy or asks another host for anything. */
  return async function open(url, options) {
    const page = await browser.newPage({ timezoneId: 'Europe/Berlin', ...options });
    const faults = [];
    const questions = { asked: [], answer: true };
    page.setDefaultTimeout(15_000);
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('dialog', (dialog) => {
      (dialog.type() === 'alert' ? faults : questions.asked).push(dialog.type());
      return questions.answer ? dialog.accept() : dialog.dismiss();
    });
    page.on('console', (message) => /Content.Security|Trusted/i.test(message.text()) && faults.push(message.text()));
    page.on(
      'request',
      (request) => /^(http:\/\/127\.0\.0\.1:|data:)/.test(request.url()) || faults.push(request.url()),
    );
    onTestFinished(async () => (await page.close(), void expect(faults).toEqual([])));
    await page.goto(url);
    return Object.assign(page, { questions });
  };
}

export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const link = (page, name) => page.getByRole('link', { name, exact: true });
export const shows = (locator, text) => eventually(async () => expect(await locator.innerText()).toMatch(text));
export const lists = (page, names) =>
  eventually(async () => expect(await page.locator('tbody th a').allInnerTexts()).toEqual(names));
