// From the options that an operator has typed to the changes that they make.
import { isDeepStrictEqual } from 'node:util';
import { HTTPException } from 'hono/http-exception';
import { readJsonText } from '../config/document.js';
import { invalid, isRecord } from '../errors/checks.js';
import { copyOf } from '../errors/json.js';
import { DataNode } from '../policies/json/data-node.js';
import type { Shape } from '../policies/shape.js';
import type { JobChanges } from '../scheduler/management.js';
import { JOB_OPTIONS, type StoredOptions } from '../scheduler/model/options.js';

const OPTIONS: Shape = {
  type: 'object',
  fields: Object.fromEntries(Object.entries(JOB_OPTIONS).map(([name, { shape }]) => [name, shape])),
  required: [],
};

export function checkUnchanged(what: string, was: unknown, stored: unknown): void {
  // The comparison minds prototypes, and under Jest the job's copy may be from another realm than the request's.
  if (isDeepStrictEqual(was ?? null, copyOf(stored ?? null))) return;
  throw new HTTPException(409, {
    message: `The ${what} has been changed since this editor was opened. Cancel, and look again.`,
  });
}

/** A typed duration needs a unit. A number that the job's code gave may stay. */
function checkUnits(shape: Shape, node: DataNode, was: unknown): void {
  if (node.value === was) return;
  if ((shape.type === 'delay' || shape.type === 'interval') && typeof node.value === 'number') node.duration(true);
  if (shape.type === 'either') for (const each of shape.shapes) checkUnits(each, node, was);
  if (shape.type !== 'object' || !isRecord(node.value)) return;
  for (const [key, field] of Object.entries(shape.fields))
    checkUnits(field, node.get(key), isRecord(was) ? was[key] : undefined);
}

/** Only what the operator changed, so that an edit which someone else has made to another option stays. */
export function changedOptions(text: unknown, was: unknown, stored: StoredOptions): JobChanges {
  const options = readJsonText(text) ?? {};
  const old = isRecord(was) ? was : {};
  if (!isRecord(options) || 'data' in options)
    throw invalid('They', 'an object of options, with no data in it', options);
  checkUnits(OPTIONS, new DataNode(options, [], { needsUnits: true, policiesLeft: 0 }), old);
  const changed = Object.keys({ ...old, ...options }).filter((key) => !isDeepStrictEqual(old[key], options[key]));
  for (const key of changed) checkUnchanged(`option ${key}`, old[key], stored[key as keyof StoredOptions]);
  return Object.fromEntries(changed.map((key) => [key, options[key] ?? null]));
}
