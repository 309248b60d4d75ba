import { checkChoice, checkFunction, isThenable } from '../errors/checks.js';
import { printFailure } from '../errors/print.js';

interface Subscription {
  readonly listener: (...args: unknown[]) => unknown;
}

function reportListenerFailure(error: unknown): void {
  printFailure('a listener', error);
}

/**
 * Typed events that are queued during a change and delivered after it, so a listener never sees one half made.
 * Events that a listener causes wait for the current one, so every listener hears them in the same order.
 */
export class Emitter<Events extends Record<keyof Events, unknown[]>> {
  private readonly subscriptions = new Map<keyof Events, readonly Subscription[]>();
  private readonly queued: [event: keyof Events, args: unknown[]][] = [];
  private isDelivering = false;

  constructor(
    private readonly names: readonly (keyof Events & string)[],
    private readonly onListenerFailure: (error: unknown) => void = reportListenerFailure,
  ) {}

  on<Name extends keyof Events>(event: Name, listener: (...args: Events[Name]) => unknown): () => void {
    checkChoice('The event', event, this.names);
    checkFunction('The listener', listener);
    const subscription = { listener } as Subscription;
    this.subscriptions.set(event, [...this.subscribers(event), subscription]);
    return () => {
      this.subscriptions.set(
        event,
        this.subscribers(event).filter((other) => other !== subscription),
      );
    };
  }

  has(event: keyof Events): boolean {
    return this.subscriptions.size > 0 && this.subscribers(event).length > 0;
  }

  /** Whether anyone is listening. If not, the event is not kept. */
  queue<Name extends keyof Events>(event: Name, ...args: Events[Name]): boolean {
    if (!this.has(event)) return false;
    this.queued.push([event, args]);
    return true;
  }

  deliver(): void {
    if (this.isDelivering) return;
    this.isDelivering = true;
    for (let item = this.queued.shift(); item; item = this.queued.shift()) {
      for (const { listener } of this.subscribers(item[0])) {
        try {
          const result = listener(...item[1]);
          if (isThenable(result)) result.then(undefined, this.onListenerFailure);
        } catch (error) {
          this.onListenerFailure(error);
        }
      }
    }
    this.isDelivering = false;
  }

  private subscribers(event: keyof Events): readonly Subscription[] {
    return this.subscriptions.get(event) ?? [];
  }
}
