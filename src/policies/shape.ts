/** What a value in plain data may look like. The schema of a settings file is derived from these. */
export type Shape =
  | { readonly type: 'boolean' | 'text' | 'factor' | 'delay' | 'interval' | 'map' | 'any' }
  | { readonly type: 'integer'; readonly min: number; readonly max?: number }
  | { readonly type: 'choice'; readonly choices: readonly string[] }
  | { readonly type: 'object'; readonly fields: Readonly<Record<string, Shape>>; readonly required: readonly string[] }
  | { readonly type: 'either'; readonly shapes: readonly Shape[] };
