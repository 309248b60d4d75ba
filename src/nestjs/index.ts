/**
 * A scheduler that starts and stops with a NestJS application, and runs its `@scheduled` methods.
 *
 * @module tickwright/nestjs
 */
export {
  type TickwrightAsyncOptions,
  type TickwrightDynamicModule,
  TickwrightModule,
  type TickwrightOptions,
} from './module.js';
