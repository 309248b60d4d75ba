/**
 * Time for tests.
 *
 * @module tickwright/testing
 */
export { VirtualClock } from './virtual-clock.js';
