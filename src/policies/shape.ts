/** What a value in plain data may look like. The schema of a settings file is derived from these. */
export type Shape = {
  /** For an editor to show. */
  readonly description?: string;
  /** If true, the schema only describes the value. Its reader checks it, and words the problem better. */
  readonly isLeftToReader?: boolean;
} & (
  | { readonly type: 'boolean' | 'text' | 'factor' | 'delay' | 'interval' | 'map' | 'any' | 'zone' | 'policy' }
  | { readonly type: 'integer'; readonly min: number; readonly max?: number }
  | { readonly type: 'choice'; readonly choices: readonly string[] }
  | { readonly type: 'list'; readonly items: Shape }
  | ObjectShape
  | {
      readonly type: 'either';
      readonly shapes: readonly Shape[];
      /** What follows "must be" if the value fits none. Default: made from the shapes. */
      readonly expected?: string;
    }
);

export interface ObjectShape {
  readonly type: 'object';
  readonly fields: Readonly<Record<string, Shape>>;
  readonly required: readonly string[];
}
