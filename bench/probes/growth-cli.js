import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

export const tickwright = (...args) => promisify(execFile)(process.execPath, [CLI, ...args], { maxBuffer: 1 << 28 });
