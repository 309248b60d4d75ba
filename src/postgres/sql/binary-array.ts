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
  let units = 0;
  for (const value of values) if (typeof value === 'string') units += value.length;
  const bytes = newArray(TEXT, values.length, 3 * units);
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  let end = HEADER_SIZE;
  for (const value of values) {
    const size = typeof value === 'string' ? bytes.write(value, end + 4) : -1;
    view.setInt32(end, size);
    end += 4 + Math.max(size, 0);
  }
  return bytes.subarray(0, end);
}
