import { checkName, checkOptions, isRecord } from '../../errors/checks.js';
import { show } from '../../errors/show.js';
import { suggest } from '../../errors/suggest.js';
import { checkZoneName } from '../../time/zone-names.js';
import type { BuiltInPolicy } from '../built-in.js';
import { FORMS, zoneOn } from './data-forms.js';
import { DataNode, type Files } from './data-node.js';
import { POLICY_KEYS } from './policy-keys.js';
import { checkTimeLimit } from '../time-limit.js';
import type { ZoneOptions } from '../schedules/wall-times.js';

const MAX_DEPTH = 32;
// Data that shares its parts can be small and shallow, and still unfold into billions of policies.
const MAX_POLICIES = 10_000;

const POLICY_KINDS = Object.keys(FORMS);

/** The defaults for the policies in plain data. */
export interface FromJsonOptions extends ZoneOptions {
  /** What `H` is hashed from, in cron text that has no `key` beside it. */
  key?: string;
}

function readNode(node: DataNode, { timeZone: outerZone, key }: FromJsonOptions, depth: number): BuiltInPolicy {
  checkTimeLimit();
  if (depth > MAX_DEPTH) node.refuse(`policies may be nested at most ${MAX_DEPTH} deep.`);
  if (node.reading.policiesLeft-- === 0) node.refuse('a policy may have at most 10,000 parts.');
  const { value } = node;
  if (!isRecord(value))
    return node.refuse(`a policy must be an object such as { "cron": "0 9 * * *" }; got ${show(value)}.`);

  const keys = Object.keys(value).filter((name) => value[name] !== undefined);
  const [kind = '', otherKind] = keys.filter((name) => POLICY_KINDS.includes(name));
  if (otherKind !== undefined)
    node.refuse(`a policy has one kind, but this has "${kind}" and "${otherKind}". Join them with union.`);
  const form = FORMS[kind];
  if (form === undefined) {
    const stray = keys.find((name) => !Object.hasOwn(POLICY_KEYS, name));
    if (stray === undefined) return node.refuse(`a policy needs one of these keys: ${POLICY_KINDS.join(', ')}.`);
    const advice = stray === 'days' ? 'It goes second in the list of an except.' : suggest(stray, POLICY_KINDS);
    return node.get(stray).refuse(`${show(stray)} is not a kind of policy. ${advice}`);
  }
  const allowed = [kind, ...Object.keys(form.options ?? {}), 'timeZone'];
  const unknown = keys.find((name) => !allowed.includes(name));
  if (unknown !== undefined)
    node.get(unknown).refuse(`${kind} has no option ${show(unknown)}. ${suggest(unknown, allowed.slice(1))}`);

  const ownZone = zoneOn(node);
  const timeZone = ownZone ?? outerZone;
  return form.read(node.get(kind), {
    node,
    ownZone,
    timeZone,
    key,
    policy: (inner) => readNode(inner, { timeZone, key }, depth + 1),
  });
}

export function readPolicyData(
  data: unknown,
  defaults: FromJsonOptions,
  needsUnits: boolean,
  files?: Files,
): BuiltInPolicy {
  return readNode(new DataNode(data, [], { needsUnits, files, policiesLeft: MAX_POLICIES }), defaults, 1);
}

/** Reads the plain-data form that `toJSON` writes. An error has the `path` to the bad value. */
export function policyFromJSON(data: unknown, options: FromJsonOptions = {}): BuiltInPolicy {
  checkOptions('policyFromJSON', options, ['timeZone', 'key']);
  const key = options.key === undefined ? undefined : checkName('key', options.key);
  return readPolicyData(data, { timeZone: checkZoneName(options.timeZone), key }, false);
}
