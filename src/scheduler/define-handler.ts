import { checkOptions, invalid } from '../errors/checks.js';
import { readOptions } from '../runs/option-table.js';
import { HANDLER_OPTIONS, type HandlerOptions } from './job-options.js';
import { checkJobName } from './model/names.js';
import { checkSchema, type DataSchema } from './schema.js';

/** What `defineHandler` takes. */
export type DefinitionOptions<Input = unknown, Output = Input> = Omit<HandlerOptions<Input, Output>, 'replace'>;

/** A handler's name, data type and options, with no code. `create` takes data of type `Input`, and a run gets `Output`. */
export interface HandlerDefinition<Input = unknown, Output = Input> {
  readonly name: string;
  readonly options: DefinitionOptions<Input, Output>;
}

/** A handler as a job names it. */
export type HandlerName = string | HandlerDefinition;

export const DEFINITION_OPTION_NAMES = [...Object.keys(HANDLER_OPTIONS), 'schema'];

/** Names a handler and its data, for the process that creates jobs and the one that runs them to share. */
export function defineHandler<Input = unknown, Output = Input>(
  name: string,
  options: DefinitionOptions<Input, Output> = {},
): HandlerDefinition<Input, Output> {
  checkJobName('The name', name);
  checkOptions('defineHandler', options, DEFINITION_OPTION_NAMES);
  checkSchema(options.schema);
  readOptions(HANDLER_OPTIONS, options);
  return Object.freeze({ name, options: Object.freeze({ ...options }) });
}

const NO_OPTIONS: DefinitionOptions = Object.freeze({});

/** A name alone stands for a definition with no options. */
export function toDefinition(what: string, given: unknown): HandlerDefinition {
  if (typeof given === 'string') return { name: checkJobName(what, given), options: NO_OPTIONS };
  const { name, options } = (given ?? {}) as Partial<Record<keyof HandlerDefinition, unknown>>;
  if (typeof name !== 'string' || typeof options !== 'object' || options === null)
    throw invalid(what, 'a name, or what defineHandler() returns', given);
  checkJobName(what, name);
  return given as HandlerDefinition;
}

/** The `data` that a job of this handler must have. */
export type DataFor<Handler> = Handler extends { readonly options: { schema?: DataSchema<infer Input, unknown> } }
  ? undefined extends Input
    ? { data?: Input }
    : { data: Input }
  : { data?: unknown };
