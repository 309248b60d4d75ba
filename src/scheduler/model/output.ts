// The text that a handler keeps with its run. The start says what the run set out to do, and the end how it went.
const HEAD_BYTES = 2000;
const TAIL_BYTES = 14_000;
export const CUT = '\n[… cut …]\n';

/** How long the text may grow before it is worth cutting again. */
export const CUT_OUTPUT_AFTER = 4 * (HEAD_BYTES + TAIL_BYTES);

export function addLine(output: string | undefined, line: string): string {
  return output === undefined ? line : `${output}\n${line}`;
}

/** Cutting it again, after more has been added, gives what one cut of the whole would have. */
export function cutOutput(output: string): string {
  const bytes = Buffer.from(output);
  if (bytes.length <= HEAD_BYTES + TAIL_BYTES) return output;
  // A character that is cut in two is left out.
  const head = bytes.toString('utf8', 0, HEAD_BYTES).replace(/\uFFFD$/, '');
  const tail = bytes.toString('utf8', bytes.length - TAIL_BYTES).replace(/^\uFFFD+/, '');
  const earlierCut = output.indexOf(CUT);
  return (earlierCut < 0 ? head : head.slice(0, earlierCut)) + CUT + tail;
}
