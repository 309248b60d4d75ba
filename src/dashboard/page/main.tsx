import { render } from 'preact';
import { App } from './app.js';

// The second click of a double click would act again, or undo the first, or land on a dialog that the first had opened.
addEventListener(
  'click',
  (event) => {
    if (event.detail < 2 || !(event.target as Element).closest('button')) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

render(<App />, document.body.appendChild(document.createElement('div')));
