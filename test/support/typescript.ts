import { join } from 'node:path';
import ts from 'typescript';
import { ROOT } from './processes.js';

/** Checks sources as if they were files in the project's root, where `tickwright` is the built package. */
export function compile(sources, extraOptions = {}) {
  const files = new Map(Object.entries(sources).map(([name, text]) => [join(ROOT, name), text]));
  const options = {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2022,
    types: ['node'],
    skipLibCheck: true,
    ...extraOptions,
  };
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => files.get(path) ?? ts.sys.readFile(path);
  const program = ts.createProgram([...files.keys()], options, host);
  const outputs = [];
  program.emit(undefined, (_, text) => outputs.push(text));
  return { errors: ts.formatDiagnostics(ts.getPreEmitDiagnostics(program), host), outputs };
}
