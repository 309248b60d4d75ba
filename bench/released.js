import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const COMMIT = '4b40d9f';
const ROOT = fileURLToPath(new URL('..', import.meta.url));
let folder;

/**
 * Builds the released commit with this checkout's node_modules, once for each process, and gives its folder. A probe
 * loads `dist/index.js` or `dist/sqlite.js` from there. The folder is deleted when the process exits.
 */
export function buildReleased() {
  if (folder) return folder;
  const made = mkdtempSync(join(tmpdir(), 'tickwright-released-'));
  process.on('exit', () => rmSync(made, { recursive: true, force: true }));
  const archive = execFileSync('git', ['archive', COMMIT], { cwd: ROOT, maxBuffer: 1 << 28 });
  execFileSync('tar', ['-x', '-C', made], { input: archive });
  symlinkSync(join(ROOT, 'node_modules'), join(made, 'node_modules'), 'junction');
  execFileSync('npx', ['--no', '--', 'rolldown', '-c'], { cwd: made, stdio: 'pipe' });
  return (folder = made);
}
