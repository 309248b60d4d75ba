import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { succeed } from './installed.js';
import { execute } from './processes.js';

const PACKAGES = ['prisma', '@prisma/client', '@prisma/adapter-pg'].map((name) => `${name}@7.10.1`);
const SCHEMA = `
generator client {
  provider = "prisma-client-js"
  output   = "./generated"
}
datasource db {
  provider = "postgresql"
}`;

/** A client of Prisma's. It is installed apart, since its command is large and has parts that ask for Node.js 22. */
export async function installPrisma(connectionString) {
  const cwd = mkdtempSync(join(tmpdir(), 'tickwright-prisma-'));
  writeFileSync(join(cwd, 'package.json'), '{}');
  writeFileSync(join(cwd, 'schema.prisma'), SCHEMA);
  await succeed(cwd, 'npm', 'install', '--prefer-offline', '--no-audit', '--ignore-scripts', ...PACKAGES);
  // Generating a client never runs the engine for migrations, but downloads it unless some file is named.
  const env = { ...process.env, CHECKPOINT_DISABLE: '1', PRISMA_SCHEMA_ENGINE_BINARY: process.execPath };
  const { code, stderr } = await execute('npx', ['prisma', 'generate'], { cwd, env });
  expect(code, stderr).toBe(0);

  const require = createRequire(join(cwd, 'index.js'));
  const adapter = new (require('@prisma/adapter-pg').PrismaPg)({ connectionString });
  return {
    prisma: new (require('./generated').PrismaClient)({ adapter }),
    remove: () => rmSync(cwd, { recursive: true }),
  };
}
