import { basename, dirname } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { build as buildWithVite } from 'vite';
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

/** Each bundles and minifies a program for the browser with default settings, and gives its code. A warning is an error. */
export const WEB_BUNDLERS = {
  async esbuild(entry) {
    const { outputFiles, warnings } = await build({ entryPoints: [entry], bundle: true, minify: true, write: false });
    if (warnings.length > 0) throw new Error(warnings.map(({ text }) => text).join('\n'));
    return outputFiles[0].text;
  },
  async Vite(entry) {
    const warnings = [];
    const { output } = await buildWithVite({
      root: dirname(entry),
      configFile: false,
      logLevel: 'silent',
      build: { write: false, rolldownOptions: { input: entry, onwarn: ({ message }) => warnings.push(message) } },
    });
    if (warnings.length > 0) throw new Error(warnings.join('\n'));
    return output[0].code;
  },
};
