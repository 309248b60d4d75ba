// Answers a `LineQuery` for the stores that are in this process. A server has to do the same in its own language.
import type { LineQuery } from './limit-store.js';

export interface JobInLine {
  readonly tenant: string;
  readonly name: string;
}

/** Walks one line's index, from the tenant's first job or from the first job after all of that tenant's. */
export type LineWalk = (tenant: string, from: 'at' | 'after') => Iterable<JobInLine>;

function* tenantsFrom(walk: LineWalk, start: string, from: 'at' | 'after'): Iterable<string> {
  let [first] = walk(start, from);
  while (first !== undefined) {
    yield first.tenant;
    [first] = walk(first.tenant, 'after');
  }
}

function firstNamesOf(walk: LineWalk, tenant: string, most: number): string[] {
  const names: string[] = [];
  for (const job of walk(tenant, 'at')) {
    if (job.tenant !== tenant || names.length === most) break;
    names.push(job.name);
  }
  return names;
}

/** The names at the front of the line. */
export function frontOfLine({ afterTenant, exceptTenants, count, perTenant }: LineQuery, walk: LineWalk): string[] {
  const except = new Set(exceptTenants);
  const tenants = new Set<string>();
  const laterTenants = afterTenant === null ? [] : tenantsFrom(walk, afterTenant, 'after');
  for (const lap of [laterTenants, tenantsFrom(walk, '', 'at')]) {
    for (const tenant of lap) {
      if (tenants.size === count) break;
      if (!except.has(tenant)) tenants.add(tenant);
    }
  }
  const each = Math.min(Math.ceil(count / tenants.size), perTenant);
  return [...tenants].flatMap((tenant) => firstNamesOf(walk, tenant, each));
}
