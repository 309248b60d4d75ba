#!/usr/bin/env node
import { Console } from 'node:console';
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { ConfigError } from '../config/problems.js';
import type { BulkAction } from '../operations/bulk-actions.js';
import { DAY_RULES } from '../policies/schedules/calendar-trigger-policy.js';
import { DIALECTS } from '../policies/schedules/cron.js';
import { OUTCOMES } from '../scheduler/model/history.js';
import { withFilters } from './filters.js';
import { importCrontab } from './import.js';
import { failures, health, history, runs, status, why } from './inspect.js';
import { backfill, change, migrate, reschedule, runNow } from './manage.js';
import { printError, printJson } from './output.js';
import { check, next, simulateFile } from './preview.js';
import { runOnce } from './run-once.js';
import { run, type RunOptions } from './run.js';
import { inFlags } from './wording.js';

function positive(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number of at least 1.');
}

function address(text: string): RunOptions['listen'] {
  const [, host, port] = /^(?:\[?(.+?)\]?:)?(\d+)$/.exec(text) ?? [];
  if (port !== undefined) return { host, port: Number(port) };
  throw new InvalidArgumentError('It must be a port, or a host and a port, as in 9090 or 0.0.0.0:9090.');
}

const { version } = createRequire(import.meta.url)('tickwright/package.json') as { version: string };
const program = new Command('tickwright').description('Run and inspect scheduled jobs.').version(version);

function onFile(name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .argument('<file>', 'a YAML or JSON settings file, or a crontab')
    .option('--crontab', 'read the file as a crontab')
    .option('--system', 'read it as a crontab that has a user column')
    .option('--store <path>', 'keep the jobs and their history in this SQLite file');
}

function onJob(name: string, description: string): Command {
  return onFile(name, description).argument('<job>', 'the name of a job or group');
}

function onJobs(action: BulkAction, description: string): void {
  withFilters(onFile(action, `${description}, or do so to all that match`))
    .argument('[job]', 'the name of a job or group')
    .option('--yes', 'go ahead with all the jobs that match (default: only count them)')
    .action(change(action));
}

const json = (): Option => new Option('--json', 'print JSON');
const dialect = (): Option => new Option('--dialect <name>', 'whose cron text it is').choices(DIALECTS);
const dayRule = (): Option =>
  new Option('--day-rule <rule>', 'whether one day field must match, or both').choices(DAY_RULES);
const SCHEDULE = 'cron, m;h;dom;mon;year;dow, an RRULE, rate(…) or a date and time, in quotes';
const TIME = "such as '2027-01-31 09:00', or with an offset";

onFile('run', 'run the jobs; SIGINT or SIGTERM stops, and SIGHUP reloads')
  .addOption(new Option('--once', 'run what is due in the store, and exit').conflicts(['watch', 'dashboard', 'listen']))
  .option('--timeout <duration>', 'with --once, abort the runs that are still going after this long')
  .option('--watch', 'reload when the file changes')
  .option('--dashboard [port]', 'serve the dashboard on loopback, and print its URL (default: any free port)', positive)
  .option('--listen <[host:]port>', 'serve /metrics and /healthz (default host: 127.0.0.1)', address)
  .option('--read-only', 'refuse changes from the dashboard')
  .option('--stop-timeout <duration>', 'abort runs that outlast a stop by this long (default: wait)')
  .addOption(json())
  .action(
    async (file: string, options: RunOptions) =>
      void (process.exitCode = await (options.once ? runOnce : run)(file, options)),
  );
onFile('check', 'validate the file, and show each job in English with its next times')
  .option('--count <n>', 'how many times to show', positive, 3)
  .addOption(json())
  .action(check);
onFile('import', 'print a settings file that does what a crontab does').action(importCrontab);
program
  .command('next')
  .description('show the next times of an expression')
  .argument('<expression>', SCHEDULE)
  .option('--zone <name>', "an IANA time zone, or an offset (default: the host's)")
  .option('--count <n>', 'how many times to show', positive, 5)
  .option('--from <time>', `${TIME} (default: now)`)
  .addOption(dialect())
  .option('--key <text>', 'what H is hashed from, such as the name of the job')
  .addOption(dayRule())
  .addOption(json())
  .action(next);
onFile('simulate', 'show what would run, without calling any job')
  .requiredOption('--from <time>', TIME)
  .requiredOption('--until <time>', TIME)
  .addOption(json())
  .action(simulateFile);
withFilters(onFile('status', "list the jobs in the file's store"))
  .option('--limit <n>', 'at most this many', positive)
  .addOption(json())
  .action(status);
withFilters(onFile('failures', 'group the failing jobs by handler and cause')).addOption(json()).action(failures);
onFile('runs', 'show the runs of all jobs, newest first')
  .option('--handler <name>', 'only the runs of this handler')
  .addOption(new Option('--outcome <outcomes...>', 'only runs with one of these outcomes').choices(OUTCOMES))
  .addOption(new Option('--last <duration>', 'only runs that ended this recently, such as 1h').conflicts('from'))
  .option('--from <time>', `only runs that ended then or later, ${TIME}`)
  .option('--until <time>', 'only runs that ended before then')
  .option('--limit <n>', 'how many to show', positive, 50)
  .addOption(json())
  .action(runs);
onFile('health', "show what is wrong with the store's jobs, and exit with 1 if anything is")
  .addOption(json())
  .action(health);
onJob('history', "show a job's runs, newest first")
  .option('--limit <n>', 'how many to show', positive, 20)
  .option('--full', "show all that is kept of each run's output")
  .addOption(json())
  .action(history);
onJob('why', 'say why a job did or did not run at some time')
  .argument('<time>', `'09:00', or ${TIME}`)
  .addOption(json())
  .action(why);
onJobs('retry', "run a job's latest failed or missed slot again");
onJobs('pause', 'pause a job until it is resumed');
onJobs('resume', 'resume a job, without catching up');
onJobs('cancel', "abort a job's runs, and drop its retries and the runs that were asked for");
onJobs('remove', 'delete a job and its history from the store');
onJob('run-now', 'ask the running scheduler for one extra run').action(runNow);
onJob('backfill', 'ask for a run of each past slot in a period that did not succeed')
  .requiredOption('--from <time>', TIME)
  .requiredOption('--until <time>', TIME)
  .option('--force', 'include slots that history no longer covers')
  .action(backfill);
onJob('reschedule', 'give a job another schedule, until the one in the file changes')
  .argument('<schedule>', SCHEDULE)
  .option('--zone <name>', "an IANA time zone, or an offset (default: the file's)")
  .addOption(dialect())
  .addOption(dayRule())
  .action(reschedule);
onFile('migrate', "make the file's store, or bring it up to date, as a step of a deploy").action(migrate);

// A reader that has gone, such as `head`, is no reason to stop running jobs.
process.stdout.on('error', (error: NodeJS.ErrnoException) => error.code === 'EPIPE' || (process.exitCode = 1));
// What the jobs' modules log must not get into JSON.
if (process.argv.includes('--json')) Object.assign(console, new Console(process.stderr));

/** Commander would take whatever follows `--dashboard` for its port, so the flag changes places with a file's name. */
function withFileBeforeDashboard(args: readonly string[]): readonly string[] {
  const at = args.indexOf('--dashboard');
  const next = args[at + 1] ?? '-';
  return at < 0 || /^(-|\d+$)/.test(next) ? args : [...args.toSpliced(at, 1), '--dashboard'];
}

void program
  .parseAsync(withFileBeforeDashboard(process.argv))
  .catch((error: unknown) => {
    if (error instanceof ConfigError && process.argv.includes('--json')) printJson({ problems: error.problems });
    printError(inFlags(error));
    process.exitCode = 1;
  })
  // The jobs' modules may hold handles of their own.
  .then(() => process.stderr.write('', () => process.stdout.write('', () => process.exit())));
