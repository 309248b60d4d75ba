// Specs as JSON, for the backends that store them. Changing what this writes changes their stored formats.
import type { Batch, Change, Edit } from './edits.js';
import { PolicyRef, type StoredPolicy } from './policy-ref.js';
import type { Definition, Era, Spec } from './spec.js';

type Encoded<Holder> = Omit<Holder, 'policy'> & { policy: StoredPolicy | null };

type EncodedDefinition = Encoded<Definition>;

/** What is in force is left out where it is just what was declared. */
type EncodedSpec = Omit<Spec, 'declared' | 'past' | 'policy' | 'options' | 'data'> &
  Partial<Encoded<Pick<Spec, 'policy' | 'options' | 'data'>>> & { declared: EncodedDefinition; past: Encoded<Era>[] };

function withPolicyRef<Holder extends { policy: StoredPolicy | null }>(
  holder: Holder,
): Omit<Holder, 'policy'> & { policy: PolicyRef | null } {
  return { ...holder, policy: holder.policy && PolicyRef.fromStored(holder.policy) };
}

export function encodeSpec(spec: Spec): string {
  const { declared } = spec;
  const unlessDeclared = (key: 'policy' | 'options' | 'data'): unknown =>
    spec[key] === declared[key] ? undefined : spec[key];
  return JSON.stringify({
    ...spec,
    policy: unlessDeclared('policy'),
    options: unlessDeclared('options'),
    data: unlessDeclared('data'),
  });
}

export function decodeSpec(text: string): Spec {
  const encoded = JSON.parse(text) as EncodedSpec;
  const declared = withPolicyRef(encoded.declared);
  const { options = declared.options, data = declared.data } = encoded;
  const policy = encoded.policy ? PolicyRef.fromStored(encoded.policy) : declared.policy;
  return { ...encoded, declared, policy, options, data, past: encoded.past.map(withPolicyRef) };
}

function decodeChange(change: Change): Change {
  if (change.type === 'declare')
    return { ...change, definition: withPolicyRef(change.definition as unknown as EncodedDefinition) };
  return change.type === 'reschedule'
    ? { ...change, policy: PolicyRef.fromStored(change.policy as unknown as StoredPolicy) }
    : change;
}

/** Reads what `JSON.stringify` makes of a batch. */
export function decodeBatch(text: string): Batch {
  const batch = JSON.parse(text) as Batch;
  return { ...batch, edits: batch.edits.map((edit): Edit => ({ ...edit, change: decodeChange(edit.change) })) };
}
