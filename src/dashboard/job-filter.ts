import { givenConditions } from '../operations/bulk-actions.js';
import type { JobState } from '../scheduler/model/state.js';
import type { JobFilter } from '../scheduler/queries/job-filter.js';
import type { FilterTexts } from './protocol.js';

/** Undefined for any handler, and null for the jobs that have none. */
export function readHandler({ handler, inCode }: FilterTexts): string | null | undefined {
  return inCode ? null : handler || undefined;
}

/** The list, its total and the actions on all of it read the same texts, so they mean the same jobs. */
export function readFilter(texts: FilterTexts): JobFilter {
  const { search, tenant, cause, show } = texts;
  const isState = show !== 'failing' && show !== 'noCode';
  return givenConditions({
    search: search?.trim() || undefined,
    handler: readHandler(texts),
    tenant: tenant?.trim() || undefined,
    cause: cause || undefined,
    state: isState ? ((show || undefined) as JobState | undefined) : undefined,
    failing: show === 'failing',
    noHandler: show === 'noCode',
  });
}
