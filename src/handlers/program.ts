import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, fchownSync, openSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { type Guard, startGuard } from './guard.js';
import type { OutputReader } from './output.js';
import { endGroup, groupEnded } from './process-group.js';

export interface Program extends Pick<SpawnOptions, 'cwd' | 'env' | 'uid' | 'gid'> {
  readonly file: string;
  readonly args: readonly string[];
}

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

interface Started {
  readonly child: ChildProcess;
  readonly streams: readonly Readable[];
}

function start({ file, args, ...options }: Program, output: number | 'pipe' | 'inherit'): Started {
  const child = spawn(file, args, { ...options, detached: true, stdio: ['ignore', output, output] });
  return { child, streams: [child.stdout, child.stderr].filter((stream) => stream !== null) };
}

/** Both of its outputs go to the one pipe, which keeps their order. */
function startWithPipe(program: Program, path: string): Started {
  const writer = openSync(path, constants.O_WRONLY);
  try {
    // Only a pipe's owner may open it again.
    if (program.uid !== undefined) fchownSync(writer, program.uid, -1);
    const { child } = start(program, writer);
    const reader = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    return { child, streams: [new Socket({ fd: reader, readable: true, writable: false })] };
  } finally {
    closeSync(writer);
  }
}

function startWithOutput(program: Program, { pipePath }: Guard): Started {
  return pipePath === null ? start(program, 'pipe') : startWithPipe(program, pipePath);
}

/**
 * Runs a program in a process group of its own, until the whole group has ended. Only an abort kills it.
 *
 * @param output - With null, it prints where this process does.
 */
export async function runProgram(program: Program, output: OutputReader | null, abort: AbortSignal): Promise<Exit> {
  const guard = await startGuard();
  try {
    abort.throwIfAborted();
    const { child, streams } = output ? startWithOutput(program, guard) : start(program, 'inherit');
    for (const stream of streams) output?.read(stream);
    const group = child.pid;
    if (group === undefined) throw (await once(child, 'error'))[0];
    guard.watch(group);

    await Promise.race([once(child, 'exit'), once(abort, 'abort')]);
    await groupEnded(group, abort);
    if (abort.aborted) await endGroup(group);
    return { code: child.exitCode, signal: child.signalCode };
  } finally {
    await output?.finish();
    await guard.dismiss();
  }
}
