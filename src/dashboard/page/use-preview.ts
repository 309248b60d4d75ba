import { useEffect, useState } from 'preact/hooks';
import { systemClock } from '../../time/clock.js';
import { explainFailure, post } from './client.js';

const TYPING_PAUSE = 150;

export interface Previewed<Reply> {
  /** The latest reply, or why there is none. It is null if nothing has been asked. */
  readonly answer: Reply | string | null;
  /** Whether it is the answer to what is typed now. */
  readonly isCurrent: boolean;
}

/** Asks what would come of a form, whenever typing pauses. A null body is for nothing typed. */
export function usePreview<Reply>(call: string, body: object | null): Previewed<Reply> {
  const question = JSON.stringify(body);
  const [last, setLast] = useState<{ answer: Reply | string | null; question: string }>({ answer: null, question: '' });
  useEffect(() => {
    let isWanted = true;
    const ask = async (): Promise<void> => {
      const answer = body && (await post<Reply>(call, body).catch(explainFailure));
      if (isWanted) setLast({ answer, question });
    };
    const timer = systemClock.setTimeout(ask, TYPING_PAUSE);
    return () => {
      isWanted = false;
      systemClock.clearTimeout(timer);
    };
  }, [question]);
  return { answer: last.answer, isCurrent: last.question === question };
}
