import { statSync } from 'node:fs';

function identityOf(path: string): string | null {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return null;
    throw error;
  }
}

/** SQLite goes on using a file that has been deleted or replaced, and says nothing. This notices, without opening it. */
export class FileWatch {
  private readonly identities = new Map<string, string | null>();

  /** The path is to go on leading to the file that is there now. */
  add(path: string): void {
    this.identities.set(path, identityOf(path));
  }

  delete(path: string): void {
    this.identities.delete(path);
  }

  isIntact(path: string): boolean {
    return identityOf(path) === this.identities.get(path);
  }

  findLost(): string | undefined {
    for (const path of this.identities.keys()) if (!this.isIntact(path)) return path;
    return undefined;
  }
}
