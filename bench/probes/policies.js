import { policyFromJSON } from 'tickwright';
import { simulate } from 'tickwright/testing';
import { input, report } from './support.js';

const policy = policyFromJSON(input.policy);
const from = Date.UTC(2027, 0);
const began = performance.now();
if (input.simulate) {
  const { runs } = await simulate(policy, { from, until: Date.UTC(2028, 0), runDuration: '40m' });
  if (runs.length !== 8760) throw new Error(`Simulated ${runs.length} runs`);
} else {
  try {
    throw new Error(`Found ${policy.nextAfter(from)}`);
  } catch (error) {
    if (error.code !== 'ERR_SEARCH_LIMIT') throw error;
  }
}
report({ milliseconds: performance.now() - began });
