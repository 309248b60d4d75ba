import type { Write } from '../../scheduler/model/write.js';
import { commitOf } from '../../scheduler/store/commit.js';
import type { Session } from '../session.js';
import { sendCommit } from '../sql/commit.js';
import type { Schema } from '../sql/schema.js';

/** No other transaction can see the new tables yet, so no write is refused. */
export async function storeWrites(session: Session, schema: Schema, writes: readonly Write[]): Promise<void> {
  await sendCommit(session, schema, commitOf(writes), { isJoined: false, notice: null });
}
