const MAX_SHOWN = 100;

// In a web address, digits that end where a port would are a port. A password may hold a quote, unless that seems to
// end a string in JSON. It may also hold an @, so it ends at the last one before the host.
const URL_PASSWORD =
  /(:\/\/[^\s:/"',[]*:)(?!(?<=https?:\/\/[^:]+:)\d{1,5}[/?#,;|'")\]])(?:[^\s"@]|"(?![,:}\]]))*@(?:[\w.~%!$*+-]*@)*/g;
const NAMED_PASSWORD = /(password=\\?["']?)[^\s&"']+/gi;

/** Hides the passwords in URLs, and keeps the text around them. It is for output and messages. */
export function withoutPasswords(text: string): string {
  return text.replace(URL_PASSWORD, '$1***@').replace(NAMED_PASSWORD, '$1***');
}

/** A value in the wrong place may be a URL with anything at all in its password, so this hides more. */
function withoutAnyPassword(value: string): string {
  return value.replace(/(:\/\/[^:/\s]*:)\S*@/g, '$1***@').replace(/(password=)[^&\s]*/gi, '$1***');
}

/** A value as it should appear in a message: quoted, on one line, and short. */
export function show(value: unknown): string {
  if (typeof value === 'string') {
    const text = withoutAnyPassword(value.slice(0, 20 * MAX_SHOWN));
    return JSON.stringify(text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text);
  }
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'bigint') return `${String(value)}n`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? 'an invalid Date' : value.toISOString();
  if (Array.isArray(value)) return 'an array';
  const kind: unknown = (Object.getPrototypeOf(value) as { constructor?: { name?: unknown } } | null)?.constructor
    ?.name;
  return kind && kind !== 'Object' ? `an instance of ${messageOf(kind)}` : 'an object';
}

/** The text of anything that can be thrown. */
export function messageOf(thrown: unknown): string {
  if (typeof thrown === 'string') return thrown;
  const message = (thrown as { message?: unknown } | null | undefined)?.message;
  return typeof message === 'string' ? message : show(thrown);
}
