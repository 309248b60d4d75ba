import { checkBoolean, checkFunction, checkName, invalid, isRecord } from '../errors/checks.js';
import { DuplicateJobError } from '../errors/errors.js';
import { show } from '../errors/show.js';

export function enabledModules<Module>(modules: readonly Module[]): Module[] {
  const given: unknown = modules;
  if (!Array.isArray(given)) throw invalid('modules', 'an array', modules);
  const names = new Set<string>();
  return modules.filter((module, index) => {
    if (!isRecord(module)) throw invalid(`modules[${index}]`, 'an object with a name and an init method', module);
    const name = checkName(`modules[${index}].name`, module.name);
    checkFunction(`modules[${index}].init`, module.init);
    if (names.has(name)) throw new DuplicateJobError(`Two modules are named ${show(name)}.`);
    names.add(name);
    return checkBoolean(`modules[${index}].enabled`, module.enabled ?? true);
  });
}
