export interface LibraryRule {
  between(after: Date, before: Date, isInclusive: boolean): { readonly epochMilliseconds: number }[];
}

export function readRule(text: string): LibraryRule;
