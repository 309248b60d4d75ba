// Closing the application waits for the run. Plain JavaScript has no decorators, so they are called as functions here.
import { setTimeout as sleep } from 'node:timers/promises';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { scheduled } from 'tickwright';
import { TickwrightModule } from 'tickwright/nestjs';

class Reports {
  async send(run) {
    await sleep(100);
    console.log(`${run.name} has run`);
  }

  onModuleDestroy() {
    console.log('Reports is closed');
  }
}
scheduled('0 9 * * *', { runOnStart: true })(Reports.prototype, 'send', { value: Reports.prototype.send });

class AppModule {}
Module({ imports: [TickwrightModule.forRoot()], providers: [Reports] })(AppModule);

const app = await NestFactory.createApplicationContext(AppModule, { logger: ['warn', 'error'] });
await app.close();

// Prints:
// Reports.send has run
// Reports is closed
