import { backendConformance } from './conformance.js';

backendConformance(() => () => undefined);
