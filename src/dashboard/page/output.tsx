import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Entry, Output } from '../protocol.js';
import { explainFailure, get, pathOf } from './client.js';

function Lines({ output: { parts } }: { output: Output }): VNode {
  if (parts === null) return <p class="muted">This run is no longer on record.</p>;
  return (
    <div class="output code" tabindex={0} role="log" aria-label="Output">
      {parts.map((lines, part) => [
        part > 0 && (
          <div key={part} class="cut">
            The output was too long to keep, and is cut here.
          </div>
        ),
        ...lines.map((line, index) => <div key={`${part} ${index}`}>{line}</div>),
      ])}
    </div>
  );
}

/** It is fetched when it is first opened. */
export function RunOutput({
  name,
  entry: { id, endTime },
}: {
  name: string;
  entry: Pick<Entry, 'id' | 'endTime'>;
}): VNode {
  const [output, setOutput] = useState<Output | string>('Loading…');
  const load = async (): Promise<void> =>
    setOutput(
      await get<Output>(pathOf('output', { name, id: id ?? '', endTime: endTime ?? '' })).catch(explainFailure),
    );
  return (
    <details onToggle={({ currentTarget }) => currentTarget.open && typeof output === 'string' && void load()}>
      <summary>Output</summary>
      {typeof output === 'string' ? <p class="muted">{output}</p> : <Lines output={output} />}
    </details>
  );
}
