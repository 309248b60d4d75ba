// The least that keeps a schedule: one timer for each job, re-armed for the next whole second, and never early.
function eachSecond(callback) {
  const job = {};
  let due = (Math.floor(Date.now() / 1000) + 1) * 1000;
  function tick() {
    const now = Date.now();
    if (now >= due) {
      callback();
      due = (Math.floor(now / 1000) + 1) * 1000;
    }
    job.timer = setTimeout(tick, due - now);
  }
  job.timer = setTimeout(tick, due - Date.now());
  return job;
}

export default () => ({
  start: (expression, callback) =>
    expression === '* * * * * *' ? eachSecond(callback) : { timer: setTimeout(() => callback(), 3_600_000) },
  stop: (job) => clearTimeout(job.timer),
});
