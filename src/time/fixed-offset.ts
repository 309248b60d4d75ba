const FIXED_OFFSET = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/;

/** The seconds east of UTC in a zone name such as `+05:30`, or null. It is read here since `Intl` on Node.js 20 refuses it. */
export function fixedOffsetOf(name: string): number | null {
  const [, sign, hours, minutes = 0] = FIXED_OFFSET.exec(name) ?? [];
  return sign === undefined ? null : ((sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60)) | 0;
}
