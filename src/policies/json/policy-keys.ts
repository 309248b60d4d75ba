import type { Shape } from '../shape.js';
import { FORMS, ZONE } from './data-forms.js';

function collectKeys(): Record<string, Shape> {
  const keys: Record<string, Shape> = { timeZone: ZONE };
  for (const [kind, form] of Object.entries(FORMS)) {
    for (const [key, shape] of Object.entries({ [kind]: form.shape, ...form.options })) {
      // Forms may share the name of an option, and not its shape.
      const other = keys[key] ?? shape;
      keys[key] = other === shape ? shape : { type: 'either', shapes: [other, shape] };
    }
  }
  return keys;
}

/** Every key that a policy of some kind may have. Which of them go together is left to `policyFromJSON`. */
export const POLICY_KEYS: Readonly<Record<string, Shape>> = /* @__PURE__ */ collectKeys();
