import { basename, dirname } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import webpack from 'webpack';

/** Each bundles a program for Node.js with default settings, and gives its warnings. */
export const BUNDLERS = {
  async esbuild(entry, outfile, external) {
    const { warnings } = await build({
      entryPoints: [entry],
      outfile,
      bundle: true,
      platform: 'node',
      external,
      logLevel: 'silent',
    });
    return warnings.map(({ text }) => text);
  },
  async webpack(entry, outfile, external) {
    const stats = await promisify(webpack)({
      mode: 'production',
      target: 'node',
      context: dirname(entry),
      entry,
      output: { path: dirname(outfile), filename: basename(outfile) },
      externals: Object.fromEntries(external.map((name) => [name, `commonjs ${name}`])),
      optimization: { minimize: false },
    });
    const { errors, warnings } = stats.toJson({ all: false, errors: true, warnings: true });
    if (errors.length > 0) throw new Error(errors.map(({ message }) => message).join('\n'));
    // It mentions each optional package that it passes over, and has a complaint about BullMQ's own code.
    const isExpected = ({ message, moduleName }) =>
      message.startsWith('Module not found') || moduleName?.includes('node_modules/bullmq/');
    return warnings.filter((warning) => !isExpected(warning)).map(({ message }) => message);
  },
};
