import type { DynamicModule, FactoryProvider, OnApplicationBootstrap, OnModuleDestroy } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { checkFunction, checkOptions, invalid } from '../errors/checks.js';
import { type Duration, InvalidArgumentError, Scheduler, type SchedulerOptions } from '../index.js';
import { toDelay } from '../time/duration.js';
import { findScheduled } from './discover.js';
import { nestLogger } from './logger.js';

export interface TickwrightOptions extends SchedulerOptions {
  /** How long a shutdown waits for runs before it aborts them. Default: as long as they take. */
  stopTimeout?: Duration;
}

/** As for any module of Nest's. */
export interface TickwrightAsyncOptions {
  imports?: unknown[];
  inject?: unknown[];
  useFactory(...injected: never[]): TickwrightOptions | Promise<TickwrightOptions>;
}

/** One of Nest's dynamic modules. It is declared here, so that Tickwright's types do not need Nest's. */
export interface TickwrightDynamicModule {
  module: new () => object;
}

const OPTIONS = Symbol('TickwrightOptions');

/** What `forRoot` imports. */
// eslint-disable-next-line @typescript-eslint/no-extraneous-class -- a Nest module is a class
class TickwrightRootModule {}

function makeScheduler(given: TickwrightOptions): Scheduler {
  if (Object(given) !== given) throw invalid('The options of TickwrightModule', 'an object', given);
  const { stopTimeout, ...options } = given;
  if (stopTimeout !== undefined) toDelay('stopTimeout', stopTimeout);
  return new Scheduler({ ...options, logger: options.logger ?? nestLogger() });
}

/** Starts the scheduler after every other provider is ready, and stops it before any is closed. */
class Runner implements OnApplicationBootstrap, OnModuleDestroy {
  constructor(
    private readonly scheduler: Scheduler,
    private readonly modules: ModulesContainer,
    private readonly options: TickwrightOptions,
  ) {
    const [own, other] = [...modules.values()].filter(({ metatype }) => metatype === TickwrightRootModule);
    if (other)
      throw new InvalidArgumentError(
        'TickwrightModule is imported twice, so every job would run twice. Import it in the root module alone.',
      );
    // Nest starts the modules that are furthest from the root first, and closes them last. It counts a global one as
    // the furthest of all, and has no public way to say otherwise.
    if (own) own.distance = -1;
  }

  async onApplicationBootstrap(): Promise<void> {
    for (const instance of findScheduled(this.modules)) this.scheduler.attach(instance);
    await this.scheduler.start();
  }

  async onModuleDestroy(): Promise<void> {
    await this.scheduler.stop({ timeout: this.options.stopTimeout });
  }
}

/** Import it once, in the root module. Any provider can then inject the `Scheduler`. */
// eslint-disable-next-line @typescript-eslint/no-extraneous-class -- a Nest module is a class
export class TickwrightModule {
  constructor() {
    throw new InvalidArgumentError(
      'Import TickwrightModule.forRoot(), and not the class itself, which would run no job.',
    );
  }

  static forRoot(options: TickwrightOptions = {}): TickwrightDynamicModule {
    return TickwrightModule.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync(options: TickwrightAsyncOptions): TickwrightDynamicModule {
    checkOptions('forRootAsync', options, ['imports', 'inject', 'useFactory']);
    const { imports, inject, useFactory } = options as Pick<DynamicModule, 'imports'> &
      Omit<FactoryProvider, 'provide'>;
    checkFunction('useFactory', useFactory);
    const module = {
      module: TickwrightRootModule,
      global: true,
      imports: imports ?? [],
      providers: [
        { provide: OPTIONS, inject, useFactory },
        { provide: Scheduler, inject: [OPTIONS], useFactory: makeScheduler },
        {
          provide: Runner,
          inject: [Scheduler, ModulesContainer, OPTIONS],
          useFactory: (...parts: ConstructorParameters<typeof Runner>) => new Runner(...parts),
        },
      ],
      exports: [Scheduler],
    } satisfies DynamicModule;
    return module;
  }
}
