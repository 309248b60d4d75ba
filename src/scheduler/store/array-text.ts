// Every run stores three arrays of numbers and words. Through `JSON.stringify` they take a sixth of the run's time,
// and make over a third of its garbage.

/** A string is one of our own words, or a worker's id: short, in ASCII, and with nothing to escape. */
type Item = number | string | object | null | undefined;

const [QUOTE, COMMA, MINUS, ZERO, OPEN, CLOSE] = [0x22, 0x2c, 0x2d, 0x30, 0x5b, 0x5d];
const BILLION = 1e9;
// More than any number or word takes.
const SPARE_BYTES = 256;

// Made on first use, since this file is also loaded where there is no `Buffer`.
let bytes: Buffer;
let hasBytes = false;

/** The array as JSON. */
export function arrayText(items: readonly Item[]): string {
  if (!hasBytes) bytes = Buffer.alloc(16 * SPARE_BYTES);
  hasBytes = true;
  const end = writeArray(items, 0);
  return bytes.toString('utf8', 0, end);
}

function makeRoom(upTo: number): void {
  if (upTo + SPARE_BYTES > bytes.length) bytes = Buffer.concat([bytes], 2 * (upTo + SPARE_BYTES));
}

// Each of the rest writes at `start`, and gives where it ended.

function writeArray(items: readonly Item[], start: number): number {
  let end = start;
  bytes[end++] = OPEN;
  for (let index = 0; index < items.length; index++) {
    const item = items[index] ?? null;
    makeRoom(end);
    if (index > 0) bytes[end++] = COMMA;
    if (typeof item === 'number' && Number.isSafeInteger(item)) end = writeInteger(item, end);
    else if (typeof item === 'string') end = writeWord(item, end);
    else if (item === null) end = writeAscii('null', end);
    else end = Array.isArray(item) ? writeArray(item as Item[], end) : writeJson(item, end);
  }
  bytes[end] = CLOSE;
  return end + 1;
}

function writeJson(value: object | number, start: number): number {
  const text = JSON.stringify(value);
  makeRoom(start + Buffer.byteLength(text));
  return start + bytes.write(text, start);
}

function writeWord(word: string, start: number): number {
  const end = writeAscii(word, start + 1);
  bytes[start] = bytes[end] = QUOTE;
  return end + 1;
}

function writeAscii(text: string, start: number): number {
  for (let index = 0; index < text.length; index++) bytes[start + index] = text.charCodeAt(index);
  return start + text.length;
}

/** In two parts, which keeps the arithmetic in 32 bits. */
function writeInteger(integer: number, start: number): number {
  let end = start;
  if (integer < 0) bytes[end++] = MINUS;
  const size = Math.abs(integer);
  if (size < BILLION) return writeDigits(size | 0, 1, end);
  const billions = Math.floor(size / BILLION);
  return writeDigits((size - billions * BILLION) | 0, 9, writeDigits(billions | 0, 1, end));
}

function writeDigits(whole: number, atLeast: number, start: number): number {
  let count = 1;
  for (let power = 10; power <= whole; power *= 10) count++;
  const end = start + Math.max(count, atLeast);
  for (let place = end - 1, rest = whole; place >= start; place--, rest = (rest / 10) | 0)
    bytes[place] = ZERO + (rest % 10);
  return end;
}
