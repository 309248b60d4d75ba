import { expect } from 'vitest';

export const withCode = (code, message = /./) =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });

export function fail(error = new Error('boom')) {
  throw error;
}
