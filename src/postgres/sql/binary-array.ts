// Arrays in PostgreSQL's binary form, which pg sends as they are. Each element is its length, or -1 for null, and its bytes.
const [BIGINT, TEXT] = [20, 25];
const HEADER_SIZE = 20;

function newArray(type: number, length: number, room: number): Buffer {
  const bytes = Buffer.allocUnsafe(HEADER_SIZE + 4 * length + room);
  // One dimension, which may hold nulls, then the type, the length and the first index.
  [1, 1, type, length, 1].forEach((field, index) => bytes.writeInt32BE(field, 4 * index));
  return bytes;
}

export function toBigintArray(values: readonly unknown[]): Buffer {
  const bytes = newArray(BIGINT, values.length, 8 * values.length);
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  let end = HEADER_SIZE;
  values.forEach((value) => {
    view.setInt32(end, typeof value === 'number' ? 8 : -1);
    end += 4;
    if (typeof value !== 'number') return;
    view.setInt32(end, Math.floor(value / 2 ** 32));
    view.setUint32(end + 4, value >>> 0);
    end += 8;
  });
  return bytes.subarray(0, end);
}

export function toTextArray(values: readonly unknown[]): Buffer {
  // One write costs far less than one for each value. The gaps are for the lengths.
  const text = values.join('    ');
  const size = Buffer.byteLength(text);
  const bytes = newArray(TEXT, values.length, size);
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  if (size > 0) bytes.write(text, HEADER_SIZE + 4);
  let end = HEADER_SIZE;
  for (const value of values) {
    const length = typeof value !== 'string' ? -1 : size === text.length ? value.length : Buffer.byteLength(value);
    view.setInt32(end, length);
    end += 4 + Math.max(length, 0);
  }
  return bytes.subarray(0, end);
}
