// Only one dialog is open at a time, so one flag says whether anything typed would be lost.
let isUnsaved = false;

export function setUnsaved(value: boolean): void {
  isUnsaved = value;
}

export function mayLeave(): boolean {
  return !isUnsaved || confirm('Discard what you have typed?');
}

addEventListener('beforeunload', (event) => isUnsaved && event.preventDefault());
