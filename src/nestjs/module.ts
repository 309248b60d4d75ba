import type { DynamicModule, FactoryProvider } from '@nestjs/common';
import { LazyModuleLoader, ModulesContainer } from '@nestjs/core';
import { checkFunction, checkOptions, invalid } from '../errors/checks.js';
import { type Duration, InvalidArgumentError, Scheduler, type SchedulerOptions } from '../index.js';
import { toDelay } from '../time/duration.js';
import { nestLogger } from './logger.js';
import { checkNestVersion } from './peers.js';
import { addRunner, Runner } from './runner.js';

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
const SET_UP = Symbol('TickwrightSetUp');

/** What `forRoot` imports. */
// eslint-disable-next-line @typescript-eslint/no-extraneous-class -- a Nest module is a class
class TickwrightRootModule {}

function makeScheduler(given: TickwrightOptions): Scheduler {
  if (Object(given) !== given) throw invalid('The options of TickwrightModule', 'an object', given);
  const { stopTimeout, ...options } = given;
  if (stopTimeout !== undefined) toDelay('stopTimeout', stopTimeout);
  return new Scheduler({ ...options, logger: options.logger ?? nestLogger() });
}

function checkImportedOnce(modules: ModulesContainer): void {
  const imports = [...modules.values()].filter(({ metatype }) => metatype === TickwrightRootModule);
  if (imports.length > 1)
    throw new InvalidArgumentError(
      'TickwrightModule is imported twice, so every job would run twice. Import it in the root module alone.',
    );
}

async function setUp(
  scheduler: Scheduler,
  options: TickwrightOptions,
  modules: ModulesContainer,
  loader: LazyModuleLoader,
): Promise<void> {
  await checkNestVersion();
  checkImportedOnce(modules);
  await addRunner(loader, new Runner(scheduler, modules, options.stopTimeout));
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
        { provide: SET_UP, inject: [Scheduler, OPTIONS, ModulesContainer, LazyModuleLoader], useFactory: setUp },
      ],
      exports: [Scheduler],
    } satisfies DynamicModule;
    return module;
  }
}
