// Specs as JSON, for the backends that store them. Changing what this writes changes their stored formats.
import { PolicyRef, type StoredPolicy } from './policy-ref.js';
import type { Definition, Era, Spec } from './spec.js';

type Encoded<Holder> = Omit<Holder, 'policy'> & { policy: StoredPolicy | null };

export type EncodedDefinition = Encoded<Definition>;

/** What is in force is left out where it is just what was declared. */
export type EncodedSpec = Omit<Spec, 'declared' | 'past' | 'policy' | 'options' | 'data'> &
  Partial<Encoded<Pick<Spec, 'policy' | 'options' | 'data'>>> & { declared: EncodedDefinition; past: Encoded<Era>[] };

export function withPolicyRef<Holder extends { policy: StoredPolicy | null }>(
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
