import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { explainUndone } from './client.js';
import { useShell } from './shell.js';
import { mayLeave, setUnsaved } from './unsaved.js';

interface DialogProps {
  title: string;
  /** The label of the button that submits it. */
  action: string;
  /** The label of the button that closes it. */
  dismiss?: string;
  isDangerous?: boolean;
  /** If false, it cannot be submitted yet. */
  isReady?: boolean;
  submit: () => Promise<void>;
  /** Where to go when it has succeeded. */
  thenGoTo?: string;
  children: ComponentChildren;
}

/** A modal form. It stays open, with what was typed, if `submit` fails. */
export function Dialog(props: DialogProps): VNode {
  const { title, action, dismiss = 'Cancel', isDangerous, isReady = true, submit, thenGoTo, children } = props;
  const { open, notify, isLost } = useShell();
  const [dialog, isPending] = [useRef<HTMLDialogElement>(null), useRef(false)];
  const [problem, setProblem] = useState('');
  useLayoutEffect(() => {
    dialog.current?.showModal();
    return () => setUnsaved(false);
  }, []);

  async function send(): Promise<void> {
    isPending.current = true;
    try {
      await submit();
      setUnsaved(false);
      dialog.current?.close();
      if (thenGoTo !== undefined) location.hash = thenGoTo;
    } catch (error) {
      if (dialog.current?.open) setProblem(explainUndone(error));
      else notify(explainUndone(error), true);
    }
    isPending.current = false;
  }
  // A browser lets a page refuse Escape as a key every time, but as a request to close only once.
  const leave = (event: Event): void => {
    event.preventDefault();
    if (mayLeave()) dialog.current?.close();
  };
  return (
    <dialog
      ref={dialog}
      aria-labelledby="dialog-title"
      onClose={() => open(null)}
      onCancel={leave}
      onKeyDown={(event) => event.key === 'Escape' && leave(event)}
    >
      <form
        onInput={() => {
          setUnsaved(true);
          setProblem('');
        }}
        onSubmit={(event) => {
          event.preventDefault();
          if (!isPending.current && !isLost && isReady) void send();
        }}
      >
        <h2 id="dialog-title">{title}</h2>
        {children}
        <p class="error" role="alert">
          {isLost ? 'The connection is lost, so nothing can be saved for now.' : problem}
        </p>
        <div class="actions">
          <button type="button" onClick={leave}>
            {dismiss}
          </button>
          <button class={isDangerous ? 'danger' : 'primary'} disabled={isLost || !isReady}>
            {action}
          </button>
        </div>
      </form>
    </dialog>
  );
}

interface Bound {
  value: string;
  onInput: (event: { currentTarget: { value: string } }) => void;
}

/** A form's texts, and the properties that tie a control to one of them. */
export function useTexts<Texts extends Record<keyof Texts, string>>(
  initial: Texts | (() => Texts),
): [texts: Texts, bind: (name: keyof Texts) => Bound] {
  const [texts, setTexts] = useState(initial);
  const bind = (name: keyof Texts): Bound => ({
    value: texts[name],
    onInput: ({ currentTarget: { value } }) => setTexts((old) => ({ ...old, [name]: value })),
  });
  return [texts, bind];
}
