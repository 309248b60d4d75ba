/**
 * A page to see, edit and explain jobs.
 *
 * @module tickwright/dashboard
 */
export type { Authorize } from './authorize.js';
export { createDashboard, type Dashboard, type DashboardOptions } from './mount.js';
export { serveDashboard, type ServedDashboard, type ServeOptions } from './serve.js';
