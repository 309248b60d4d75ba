/**
 * Time for tests.
 *
 * @module tickwright/testing
 */
export { VirtualClock } from './virtual-clock.js';
export { simulate, type SimulatedRun, type SimulateOptions, type Simulation } from './simulate.js';
