#!/usr/bin/env node
import { Console } from 'node:console';
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { ConfigError } from '../config/problems.js';
import { messageOf } from '../errors/show.js';
import { DAY_RULES } from '../policies/schedules/calendar-trigger-policy.js';
import { DIALECTS } from '../policies/schedules/cron.js';
import { command, health, history, migrate, status, why } from './manage.js';
import { printError, printJson } from './output.js';
import { check, next, simulateFile } from './preview.js';
import { run, type RunOptions } from './run.js';

function positive(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number of at least 1.');
}

const { version } = createRequire(import.meta.url)('tickwright/package.json') as { version: string };
const program = new Command('tickwright').description('Run and inspect scheduled jobs.').version(version);

function onFile(name: string, description: string): Command {
  return program.command(name).description(description).argument('<file>', 'a YAML or JSON settings file');
}

function onJob(name: string, description: string): Command {
  return onFile(name, description).argument('<job>', 'the name of a job or group');
}

const json = (): Option => new Option('--json', 'print JSON');
const TIME = "such as '2027-01-31 09:00', or with an offset";

onFile('run', 'run the jobs; SIGINT or SIGTERM stops, and SIGHUP reloads')
  .option('--watch', 'reload when the file changes')
  .option('--dashboard [port]', 'serve the dashboard on loopback, and print its URL (default: any free port)', positive)
  .option('--read-only', 'refuse changes from the dashboard')
  .option('--stop-timeout <duration>', 'abort runs that outlast a stop by this long (default: wait)')
  .addOption(json())
  .action(async (file: string, options: RunOptions) => void (process.exitCode = await run(file, options)));
onFile('check', 'validate the file, and show each job in English with its next times')
  .option('--count <n>', 'how many times to show', positive, 3)
  .addOption(json())
  .action(check);
program
  .command('next')
  .description('show the next times of an expression')
  .argument('<expression>', 'cron, m;h;dom;mon;year;dow, an RRULE, rate(…) or a date and time, in quotes')
  .option('--zone <name>', "an IANA time zone, or an offset (default: the host's)")
  .option('--count <n>', 'how many times to show', positive, 5)
  .option('--from <time>', `${TIME} (default: now)`)
  .addOption(new Option('--dialect <name>', 'whose cron text it is').choices(DIALECTS))
  .option('--key <text>', 'what H is hashed from, such as the name of the job')
  .addOption(new Option('--day-rule <rule>', 'whether one day field must match, or both').choices(DAY_RULES))
  .addOption(json())
  .action(next);
onFile('simulate', 'show what would run, without calling any job')
  .requiredOption('--from <time>', TIME)
  .requiredOption('--until <time>', TIME)
  .addOption(json())
  .action(simulateFile);
onFile('status', "list the jobs in the file's store").addOption(json()).action(status);
onFile('health', "show what is wrong with the store's jobs, and exit with 1 if anything is")
  .addOption(json())
  .action(health);
onJob('history', "show a job's runs, newest first")
  .option('--limit <n>', 'how many to show', positive, 20)
  .addOption(json())
  .action(history);
onJob('why', 'say why a job did or did not run at some time')
  .argument('<time>', `'09:00', or ${TIME}`)
  .addOption(json())
  .action(why);
onJob('pause', 'pause a job until it is resumed').action((file: string, job: string) => command('pause', file, job));
onJob('resume', 'resume a job, without catching up').action((file: string, job: string) =>
  command('resume', file, job),
);
onJob('remove', 'delete a job and its history from the store').action((file: string, job: string) =>
  command('remove', file, job),
);
onJob('run-now', 'ask the running scheduler for one extra run').action((file: string, job: string) =>
  command('runNow', file, job),
);
onFile('migrate', "make the file's store, or bring it up to date, as a step of a deploy").action(migrate);

// A reader that has gone, such as `head`, is no reason to stop running jobs.
process.stdout.on('error', (error: NodeJS.ErrnoException) => error.code === 'EPIPE' || (process.exitCode = 1));
// What the jobs' modules log must not get into JSON.
if (process.argv.includes('--json')) Object.assign(console, new Console(process.stderr));

void program
  .parseAsync()
  .catch((error: unknown) => {
    if (error instanceof ConfigError && process.argv.includes('--json')) printJson({ problems: error.problems });
    printError(messageOf(error));
    process.exitCode = 1;
  })
  // The jobs' modules may hold handles of their own.
  .then(() => process.stderr.write('', () => process.stdout.write('', () => process.exit())));
