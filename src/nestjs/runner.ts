import type { DynamicModule, OnApplicationBootstrap, OnModuleDestroy } from '@nestjs/common';
import type { LazyModuleLoader, ModulesContainer } from '@nestjs/core';
import type { Duration, Scheduler } from '../index.js';
import { findScheduled } from './discover.js';

/** Starts and stops the scheduler with the application. */
export class Runner implements OnApplicationBootstrap, OnModuleDestroy {
  constructor(
    private readonly scheduler: Scheduler,
    private readonly modules: ModulesContainer,
    private readonly stopTimeout: Duration | undefined,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    for (const instance of findScheduled(this.modules)) this.scheduler.attach(instance);
    await this.scheduler.start();
  }

  async onModuleDestroy(): Promise<void> {
    await this.scheduler.stop({ timeout: this.stopTimeout });
  }
}

// eslint-disable-next-line @typescript-eslint/no-extraneous-class -- a Nest module is a class
class TickwrightRunnerModule {}

/**
 * Has Nest start the runner after every other provider, and close it before any.
 *
 * Nest starts a module before the one that imports it, so any imported module would start ahead of the root module's
 * providers. One that nothing imports starts after the root. Call this while providers are being made: a module that
 * is loaded once the application has started gets no hooks.
 */
export async function addRunner(loader: LazyModuleLoader, runner: Runner): Promise<void> {
  const module: DynamicModule = {
    module: TickwrightRunnerModule,
    providers: [{ provide: Runner, useFactory: () => runner }],
  };
  await loader.load(() => module);
}
