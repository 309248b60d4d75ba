import type { Logger } from '../index.js';
import { realClock } from '../time/clock.js';
import { MINUTE, SECOND } from '../time/units.js';
import { masked, send, track } from './requests.js';

export type NotifyEvent = 'failed' | 'missed' | 'stale' | 'recovered';

export interface Notice {
  readonly event: NotifyEvent;
  readonly job: string;
  readonly text: string;
}

const MOST_LISTED = 10;
const SHORTEST_REST = SECOND;
const LONGEST_REST = MINUTE;

/** In a chat, `<!channel>` or `@channel` in a job's output would call everyone. */
function withoutMentions(text: string): string {
  return text.replace(/<(?=[!@#])|@(?=(?:channel|here|all|everyone)\b)/g, '$& ');
}

/** Posts notices. Those that come close together share a message, so an outage does not flood a channel. */
export class Webhook {
  private notices: Notice[] = [];
  private unlisted = 0;
  private isSending = false;
  private restUntil = 0;
  private rest = SHORTEST_REST;
  private endRest: (() => void) | null = null;

  constructor(
    private readonly url: URL,
    private readonly logger: Logger,
  ) {}

  add(notice: Notice): void {
    if (this.notices.length < MOST_LISTED) this.notices.push(notice);
    else this.unlisted++;
    if (this.isSending) return;
    this.isSending = true;
    track(this.sendAll(), () => this.hurry());
  }

  private hurry(): void {
    this.rest = 0;
    this.restUntil = 0;
    this.endRest?.();
  }

  private async sendAll(): Promise<void> {
    while (this.notices.length > 0) {
      const wait = Math.min(this.restUntil - realClock.now(), LONGEST_REST);
      // The rest doubles for as long as notices keep coming during it.
      this.rest = wait > 0 ? Math.min(2 * this.rest, LONGEST_REST) : Math.min(this.rest, SHORTEST_REST);
      await this.waitFor(wait);
      const failure = await send(this.url, this.takeMessage());
      if (failure !== null)
        this.logger.warn({ kind: 'notify' }, `the notification to ${masked(this.url)} failed: ${failure}`);
      this.restUntil = realClock.now() + this.rest;
    }
    this.rest ||= SHORTEST_REST;
    this.isSending = false;
  }

  private waitFor(wait: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = realClock.setTimeout(resolve, Math.max(wait, 0));
      this.endRest = () => {
        realClock.clearTimeout(timer);
        resolve();
      };
    });
  }

  private takeMessage(): object {
    const { notices, unlisted } = this;
    this.notices = [];
    this.unlisted = 0;
    const lines = notices.map(({ text }) => withoutMentions(text));
    if (unlisted > 0) lines.push(`There are ${unlisted} more.`);
    return { text: lines.join('\n'), notices, count: notices.length + unlisted };
  }
}
