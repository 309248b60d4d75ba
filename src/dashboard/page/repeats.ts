// A second click or a second Enter would act again, or undo the first, or land on a dialog that the first had opened.
const ENTER_AGAIN_AFTER = 700;

function ignore(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

export function ignoreRepeats(): void {
  const options = { capture: true };
  let enterAt = -Infinity;
  const onClick = (event: MouseEvent): void => {
    if (event.detail > 0) enterAt = -Infinity;
    if (event.detail > 1 && (event.target as Element).closest('button')) ignore(event);
  };
  const onKey = (event: KeyboardEvent): void => {
    const isRepeat = event.repeat || event.timeStamp - enterAt < ENTER_AGAIN_AFTER;
    enterAt = event.key === 'Enter' ? event.timeStamp : -Infinity;
    if (event.key === 'Enter' && isRepeat && (event.target as Element).closest('button, input, select')) ignore(event);
  };
  addEventListener('click', onClick, options);
  addEventListener('keydown', onKey, options);
  addEventListener('input', () => (enterAt = -Infinity), options);
}
