import { execFile, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export function execute(command, args, options = {}) {
  return new Promise((resolve) => {
    execFile(command, args, { cwd: ROOT, maxBuffer: 1 << 26, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
}

/** Runs a module in a process of its own, where `tickwright` is the built package. */
export const runModule = (source, flags = [], options = {}) =>
  execute(process.execPath, [...flags, '--input-type=module', '--eval', source], { timeout: 50_000, ...options });

export function scratchFolder(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'tickwright-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

export const eventually = (check, timeout = 20_000) => vi.waitFor(check, { timeout, interval: 15 });

/** A Node.js process that runs until the test ends, with what it has printed so far. */
export function launch(args, options = {}) {
  const child = spawn(process.execPath, args, { cwd: ROOT, ...options });
  const exited = new Promise((resolve) => child.on('close', (code, signal) => resolve(code ?? signal)));
  const launched = {
    child,
    exited,
    stdout: '',
    stderr: '',
    kill: (signal = 'SIGKILL') => (child.kill(signal), exited),
  };
  for (const stream of ['stdout', 'stderr']) child[stream].on('data', (text) => (launched[stream] += text));
  onTestFinished(() => launched.kill());
  return launched;
}
