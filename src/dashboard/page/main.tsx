import { render } from 'preact';
import { App } from './app.js';
import { ignoreRepeats } from './repeats.js';

ignoreRepeats();
render(<App />, document.body.appendChild(document.createElement('div')));
