import { checkOptions, isRecord } from '../../errors/checks.js';
import { show } from '../../errors/show.js';
import { suggest } from '../../errors/suggest.js';
import { checkZoneName } from '../../time/zone-names.js';
import type { BuiltInPolicy } from '../built-in.js';
import { FORMS, zoneOn } from './data-forms.js';
import { DataNode } from './data-node.js';
import { POLICY_KEYS } from './policy-keys.js';
import { checkTimeLimit } from '../time-limit.js';
import type { ZoneOptions } from '../schedules/wall-times.js';

const MAX_DEPTH = 32;
// Data that shares its parts can be small and shallow, and still unfold into billions of policies.
const MAX_POLICIES = 10_000;

const POLICY_KINDS = Object.keys(FORMS);

function readNode(node: DataNode, outerZone: string | undefined, depth: number): BuiltInPolicy {
  checkTimeLimit();
  if (depth > MAX_DEPTH) node.refuse(`policies may be nested at most ${MAX_DEPTH} deep.`);
  if (node.reading.policiesLeft-- === 0) node.refuse('a policy may have at most 10,000 parts.');
  const { value } = node;
  if (!isRecord(value))
    return node.refuse(`a policy must be an object such as { "cron": "0 9 * * *" }; got ${show(value)}.`);

  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  const [kind = '', otherKind] = keys.filter((key) => POLICY_KINDS.includes(key));
  if (otherKind !== undefined)
    node.refuse(`a policy has one kind, but this has "${kind}" and "${otherKind}". Join them with union.`);
  const form = FORMS[kind];
  if (form === undefined) {
    const stray = keys.find((key) => !Object.hasOwn(POLICY_KEYS, key));
    if (stray === undefined) return node.refuse(`a policy needs one of these keys: ${POLICY_KINDS.join(', ')}.`);
    const advice = stray === 'days' ? 'It goes second in the list of an except.' : suggest(stray, POLICY_KINDS);
    return node.get(stray).refuse(`${show(stray)} is not a kind of policy. ${advice}`);
  }
  const allowed = [kind, ...Object.keys(form.options ?? {}), 'timeZone'];
  const unknown = keys.find((key) => !allowed.includes(key));
  if (unknown !== undefined)
    node.get(unknown).refuse(`${kind} has no option ${show(unknown)}. ${suggest(unknown, allowed.slice(1))}`);

  const ownZone = zoneOn(node);
  const timeZone = ownZone ?? outerZone;
  return form.read(node.get(kind), {
    node,
    ownZone,
    timeZone,
    policy: (inner) => readNode(inner, timeZone, depth + 1),
  });
}

export function readPolicyData(data: unknown, timeZone: string | undefined, needsUnits: boolean): BuiltInPolicy {
  return readNode(new DataNode(data, [], { needsUnits, policiesLeft: MAX_POLICIES }), timeZone, 1);
}

/**
 * Reads the plain-data form that `toJSON` writes. An error has the `path` to the bad value.
 *
 * @param options - `timeZone` is the zone for policies that name none.
 */
export function policyFromJSON(data: unknown, options: ZoneOptions = {}): BuiltInPolicy {
  checkOptions('policyFromJSON', options, ['timeZone']);
  return readPolicyData(data, checkZoneName(options.timeZone), false);
}
