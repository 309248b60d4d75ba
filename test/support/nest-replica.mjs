// One replica of a NestJS service on PostgreSQL. It prints each run's id, and a line when its provider is closed.
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { every, scheduled } from 'tickwright';
import { TickwrightModule } from 'tickwright/nestjs';
import { postgres } from 'tickwright/postgres';

class Reports {
  send = (run) => console.log(run.id);
  onModuleDestroy = () => console.log('closed');
}
scheduled(every(50), { missed: 'all' })(Reports.prototype, 'send', { value() {} });

class App {}
const backend = postgres(JSON.parse(process.argv[2]));
Module({ imports: [TickwrightModule.forRoot({ backend })], providers: [Reports] })(App);
const app = await NestFactory.createApplicationContext(App, { logger: ['error'] });
app.enableShutdownHooks();
console.error('ready');
