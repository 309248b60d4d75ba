// Tasks and policies also run where there is no `process`, so they reach Node.js only through this file.
// Modules are looked up at run time, because a bundler for the browser refuses an import of `node:…`.

const globals: { process?: Partial<NodeJS.Process> } = globalThis;

function findNode(): NodeJS.Process | null {
  // Polyfills and edge runtimes have a `process` too, but not the event loop of Node.js, which is libuv.
  return globals.process?.versions?.uv ? (globals.process as NodeJS.Process) : null;
}

/** The `process` of Node.js, or null in a browser or an edge runtime. */
export const node = /* @__PURE__ */ findNode();
