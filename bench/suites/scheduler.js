import { atMost, medians, printTable, probe } from '../harness.js';

export default async function () {
  const results = await medians('scheduler', { tasks: { of: 'tasks' }, jobs: { of: 'jobs' } }, 7);
  printTable(
    'Scheduler, 100,000 in memory',
    ['', 'µs each', 'heap bytes each'],
    Object.entries(results).map(([name, row]) => [name, row.microseconds, row.bytes]),
  );
  const { jobs, tasks } = results;
  const { runs, before, after } = await probe('scheduler', { of: 'runs' });
  if (runs !== 1e6) throw new Error(`There were ${runs} runs`);
  const late = {
    ...(await medians('lateness', { tasks: { library: 'tickwright', count: 10_000, seconds: 10 } }, 3)),
    ...(await medians('job-lateness', { jobs: {} }, 3)),
  };
  printTable(
    'Lateness of 10,000 jobs due every second, in memory',
    ['', 'median, ms', 'p99, ms'],
    Object.entries(late).map(([name, { p50, p99 }]) => [name, p50, p99]),
  );
  return [
    atMost('p99 lateness of jobs, over that of tasks', late.jobs.p99 / late.tasks.p99, 12),
    atMost('time to add and start a job, over that of a task', jobs.microseconds / tasks.microseconds, 3.5),
    atMost('heap for a job, over that of a task', jobs.bytes / tasks.bytes, 3),
    atMost('heap after a million runs, over that after 100,000', after / before, 1.05),
  ];
}
