// Some browsers lack these two symbols. Where they do, compilers of `using` look for the registered ones.

function wellKnown(name: 'dispose' | 'asyncDispose'): symbol {
  return (Symbol as Partial<SymbolConstructor>)[name] ?? Symbol.for(`Symbol.${name}`);
}

export const dispose: typeof Symbol.dispose = /* @__PURE__ */ wellKnown('dispose') as typeof Symbol.dispose;
export const asyncDispose: typeof Symbol.asyncDispose = /* @__PURE__ */ wellKnown(
  'asyncDispose',
) as typeof Symbol.asyncDispose;
