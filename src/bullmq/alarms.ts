// Workers are not told of each job that is stored for later. One delayed BullMQ job, the alarm, stands for them all,
// and whichever worker it is delivered to tells the rest to look at the store. Every wake time that has not been
// announced is later than `alarmAt` in the store's `meta`.
import type { Queue } from 'bullmq';
import type { Clock } from '../time/clock.js';
import { MINUTE, SECOND } from '../time/units.js';
import type { Link } from './link.js';
import { ANNOUNCE } from './notices.js';
import { script, type Scripts } from './scripts.js';

const QUEUE = 'alarms';
// An alarm is delivered this long before its job is due. The last stretch is left to each worker's own timer, which is
// exact and follows the server's clock, and BullMQ's delivery is neither.
const LEAD = 3 * SECOND;
// With whole seconds, this bounds how many alarms can be waiting.
const LONGEST_DELAY = MINUTE;
// BullMQ's delivery can be as late as this, by the server's `hz`, without anything being wrong.
const OVERDUE_AFTER = 500;

interface Alarm {
  readonly time: number;
}

/** `setAlarm` gives the time if no alarm is set for that or earlier. The script's caller must then add one. */
export const SET_ALARM = `
local function alarmTimeFor(wakeAt)
  return math.floor(math.min(wakeAt - ${LEAD}, now + ${LONGEST_DELAY}) / 1000) * 1000
end

local function setAlarm(time)
  if (tonumber(call('HGET', meta, 'alarmAt')) or math.huge) <= time then return nil end
  call('HSET', meta, 'alarmAt', time)
  return time
end`;

const RING = script(
  'ring',
  `${ANNOUNCE}
if (tonumber(call('HGET', meta, 'alarmAt')) or math.huge) > args.time then return end
call('HDEL', meta, 'alarmAt')
announce({wakeAt = 0})`,
);

export class Alarms {
  private readonly queue: Queue<Alarm, unknown, string, Alarm, unknown, string>;

  constructor(
    private readonly link: Link,
    private readonly scripts: Scripts,
    private readonly clock: Clock,
  ) {
    this.queue = link.queue(QUEUE);
  }

  /** It does not reject. The commit that asked for the alarm has noted its time, so one that is lost is made up for. */
  async add(time: number): Promise<void> {
    const timestamp = this.clock.now();
    const options = { timestamp, delay: Math.max(time - timestamp, 0), removeOnComplete: true, removeOnFail: true };
    await this.queue.add('alarm', { time }, { ...options, jobId: `at-${time}` }).catch(() => undefined);
  }

  /** Passes on alarms until the link is closed. */
  async receive(): Promise<void> {
    await this.link.runWorker<Alarm>(QUEUE, ({ data }) => this.scripts.run(RING, data));
    const checker = this.link.manualWorker(QUEUE);
    // An alarm may not come: a process died before adding it or while it had it, or the workers' clocks are behind.
    this.link.repeat(SECOND, async () => {
      await this.scripts.run(RING, { time: this.clock.now() - OVERDUE_AFTER });
      await checker.getBackend().moveStalledJobsToWait();
    });
  }
}
