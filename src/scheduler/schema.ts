// Checks a job's data against a schema of any library that follows https://standardschema.dev.
import { hasMethod, invalid } from '../errors/checks.js';
import { formatPath } from '../errors/path.js';
import { show } from '../errors/show.js';

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Verdict<Output> = { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** A Standard Schema, such as one from Zod, Valibot or ArkType. */
export interface DataSchema<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Verdict<Output> | Promise<Verdict<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

const MOST_ISSUES = 5;

export function checkSchema(given: unknown): DataSchema | null {
  if (given === undefined) return null;
  // A schema of ArkType's is a function.
  const standard: unknown = Reflect.get(Object(given), '~standard');
  if (hasMethod(standard, 'validate')) return given as DataSchema;
  throw invalid('schema', 'a Standard Schema, such as one from Zod or Valibot', given);
}

function describeIssue({ message, path = [] }: Issue): string {
  const keys = path.map((step) => (typeof step === 'object' ? step.key : step));
  return `${formatPath(['data', ...keys.map((key) => (typeof key === 'number' ? key : String(key)))])}: ${message}`;
}

/** Gives the schema's output, or throws a `Refusal` that says what is wrong with the data. */
export async function applySchema(
  schema: DataSchema,
  handler: string,
  data: unknown,
  Refusal: new (message: string) => Error,
): Promise<unknown> {
  const verdict = await schema['~standard'].validate(data);
  if (verdict.issues === undefined) return verdict.value;
  const issues = verdict.issues.slice(0, MOST_ISSUES).map(describeIssue);
  throw new Refusal(`The data does not fit the schema of the handler ${show(handler)}. ${issues.join('; ')}`);
}
