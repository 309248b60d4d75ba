import { Module } from 'node:module';

/** The `require` that this file would have. webpack would rewrite a call of `createRequire` imported by that name. */
export function requireFrom(file: string): NodeJS.Require {
  return Module.createRequire(file);
}
