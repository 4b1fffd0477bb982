package agora

import (
	"slices"

	"github.com/rig/rig/internal/store"
)

// Schema returns Agora's tables.
//
// Wherever something is held, holder is the run that has it, or the name of a caller that is no run,
// and lease is that run's instance if it can move. Long text comes last in a row, so that a scan can skip it.
func Schema() store.Schema {
	return store.Schema{Name: "agora", Steps: []store.Step{{
		SQL: slices.Concat(attachmentTables(), mailTables(), topicTables(), taskTables(), scheduleTables(), governanceTables()),
	}, {
		SQL: slices.Concat(watchTables(), parkingTables(), routineTables()),
	}}}
}

func attachmentTables() []string {
	return []string{
		`CREATE TABLE attachments (hash TEXT PRIMARY KEY, bytes INTEGER NOT NULL, at INTEGER NOT NULL) STRICT`,
		`CREATE TABLE attachment_parts (hash TEXT NOT NULL, n INTEGER NOT NULL, base64 TEXT NOT NULL, UNIQUE (hash, n)) STRICT`,
		// Whoever may apply verb to target may read the attachment. carrier is the id of what carries it, or empty for an upload.
		`CREATE TABLE attachment_links (hash TEXT NOT NULL, carrier TEXT NOT NULL, verb TEXT NOT NULL, target TEXT NOT NULL,
			UNIQUE (hash, carrier, verb, target)) STRICT`,
		`CREATE INDEX attachment_links_by_carrier ON attachment_links (carrier)`,
		`CREATE TRIGGER attachment_removed AFTER DELETE ON attachments BEGIN
			DELETE FROM attachment_parts WHERE hash = old.hash; DELETE FROM attachment_links WHERE hash = old.hash; END`,
	}
}

const unlink = `DELETE FROM attachment_links WHERE carrier = old.id;`

func mailTables() []string {
	// count adds a trigger's row to its inbox's totals, or takes it away.
	count := func(row, sign string) string {
		return `UPDATE inboxes SET open = open ` + sign + `(` + row + `.state != 'dead'), dead = dead ` + sign + `(` + row + `.state = 'dead'),
			bytes = bytes ` + sign + row + `.bytes WHERE name = ` + row + `.recipient AND ` + row + `.state IN ('delayed', 'open', 'dead');`
	}
	return []string{
		// state is delayed, open, handled, expired or dead. Mail is hidden from readers until visible_at.
		`CREATE TABLE messages (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, recipient TEXT NOT NULL, sender TEXT NOT NULL,
			kind TEXT NOT NULL, thread TEXT NOT NULL, priority INTEGER NOT NULL, reply_to TEXT NOT NULL DEFAULT '', about TEXT NOT NULL,
			run TEXT NOT NULL, trace TEXT NOT NULL, hops INTEGER NOT NULL, sent_at INTEGER NOT NULL, expires_at INTEGER,
			bytes INTEGER NOT NULL, max_attempts INTEGER NOT NULL,
			state TEXT NOT NULL DEFAULT 'open', attempt INTEGER NOT NULL DEFAULT 0, visible_at INTEGER NOT NULL DEFAULT 0,
			delivery TEXT, holder TEXT, lease TEXT, closed_at INTEGER, attachments TEXT, body TEXT NOT NULL) STRICT`,
		`CREATE INDEX messages_by_inbox ON messages (recipient, state, priority DESC, seq)`,
		`CREATE INDEX messages_by_delivery ON messages (delivery) WHERE delivery IS NOT NULL`,
		`CREATE INDEX messages_by_thread ON messages (thread) WHERE thread != ''`,
		`CREATE INDEX messages_by_holder ON messages (holder) WHERE holder IS NOT NULL`,
		`CREATE INDEX messages_on_last_try ON messages (visible_at) WHERE ` + onLastTry,
		`CREATE INDEX messages_delayed ON messages (visible_at) WHERE state = 'delayed'`,
		`CREATE INDEX messages_expiring ON messages (` + expiry + `) WHERE ` + expiring,
		`CREATE INDEX messages_closed ON messages (closed_at, bytes) WHERE closed_at IS NOT NULL`,

		`CREATE TABLE inboxes (
			name TEXT PRIMARY KEY, open INTEGER NOT NULL DEFAULT 0, dead INTEGER NOT NULL DEFAULT 0,
			bytes INTEGER NOT NULL DEFAULT 0) STRICT`,
		`CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
			INSERT INTO inboxes (name) VALUES (new.recipient) ON CONFLICT DO NOTHING; ` + count("new", "+") + ` END`,
		`CREATE TRIGGER message_removed AFTER DELETE ON messages BEGIN ` + count("old", "-") + unlink + ` END`,
		`CREATE TRIGGER message_moved AFTER UPDATE OF state ON messages BEGIN ` + count("old", "-") + count("new", "+") + ` END`,

		`CREATE TABLE loops (trace TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT`, // those that have been reported
	}
}

func topicTables() []string {
	return []string{
		`CREATE TABLE posts (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, topic TEXT NOT NULL, sender TEXT NOT NULL, trace TEXT NOT NULL,
			hops INTEGER NOT NULL, at INTEGER NOT NULL, bytes INTEGER NOT NULL, event TEXT, body TEXT NOT NULL) STRICT`,
		`CREATE INDEX posts_by_topic ON posts (topic, seq, at)`,
		// mailed is the id of the last post that was passed on. due_at is null while there is no other.
		`CREATE TABLE subscriptions (topic TEXT NOT NULL, subscriber TEXT NOT NULL, mailed TEXT NOT NULL, due_at INTEGER, UNIQUE (topic, subscriber)) STRICT`,
		`CREATE INDEX subscriptions_due ON subscriptions (due_at) WHERE due_at IS NOT NULL`,
		`CREATE TRIGGER post_added AFTER INSERT ON posts BEGIN UPDATE subscriptions SET due_at = 0 WHERE topic = new.topic AND due_at IS NULL; END`,
	}
}

func taskTables() []string {
	count := func(row, sign string) string {
		return `INSERT INTO queues SELECT ` + row + `.queue, ` + row + `.state, ` + sign + `1, ` + sign + row + `.bytes WHERE ` + row + `.closed_at IS NULL
			ON CONFLICT DO UPDATE SET tasks = tasks + excluded.tasks, bytes = bytes + excluded.bytes;
			DELETE FROM queues WHERE name = ` + row + `.queue AND tasks = 0;`
	}
	return []string{
		// lineage lists the ids from the objective down to the task itself. move stamps the last change of state.
		// results are the attachments of its result.
		`CREATE TABLE tasks (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, queue TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'open', priority INTEGER NOT NULL,
			creator TEXT NOT NULL, run TEXT, about TEXT, parent TEXT, trace TEXT NOT NULL, hops INTEGER NOT NULL, review INTEGER NOT NULL, notify INTEGER NOT NULL,
			created_at INTEGER NOT NULL, ready_at INTEGER NOT NULL, deadline INTEGER, closed_at INTEGER, move TEXT,
			attempt INTEGER NOT NULL DEFAULT 0, failures INTEGER NOT NULL DEFAULT 0, max_attempts INTEGER NOT NULL, backoff INTEGER NOT NULL,
			claim TEXT, claimant TEXT, holder TEXT, lease TEXT, term INTEGER, expires_at INTEGER, bytes INTEGER NOT NULL,
			lineage TEXT NOT NULL, grants TEXT, title TEXT NOT NULL, reason TEXT, attachments TEXT, results TEXT,
			checkpoint TEXT, result TEXT, body TEXT NOT NULL) STRICT`,
		`CREATE INDEX tasks_by_queue ON tasks (queue, state, priority DESC, seq)`,
		`CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL`,
		`CREATE INDEX tasks_by_move ON tasks (move) WHERE move IS NOT NULL`,
		`CREATE INDEX tasks_by_claim ON tasks (claim) WHERE claim IS NOT NULL`,
		`CREATE INDEX tasks_by_holder ON tasks (holder) WHERE holder IS NOT NULL`,
		`CREATE INDEX tasks_expiring ON tasks (expires_at) WHERE expires_at IS NOT NULL`,
		`CREATE INDEX tasks_by_deadline ON tasks (deadline) WHERE ` + underDeadline,
		`CREATE TABLE task_needs (task TEXT NOT NULL, needs TEXT NOT NULL, UNIQUE (task, needs)) STRICT`,
		`CREATE INDEX task_needs_reversed ON task_needs (needs)`,
		`CREATE TABLE task_moves (id TEXT PRIMARY KEY, state TEXT NOT NULL, reason TEXT) STRICT`, // empty between batches

		`CREATE TABLE queues (name TEXT NOT NULL, state TEXT NOT NULL, tasks INTEGER NOT NULL, bytes INTEGER NOT NULL, PRIMARY KEY (name, state)) STRICT`,
		`CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN ` + count("new", "+") + ` END`,
		`CREATE TRIGGER task_moved AFTER UPDATE OF state, bytes ON tasks BEGIN ` + count("old", "-") + count("new", "+") + ` END`,
		`CREATE TRIGGER task_removed AFTER DELETE ON tasks BEGIN
			DELETE FROM task_needs WHERE task = old.id; DELETE FROM purses WHERE task = old.id; ` + unlink + ` END`,

		`CREATE TABLE locks (
			seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, owner TEXT NOT NULL, fence INTEGER NOT NULL,
			holder TEXT NOT NULL, lease TEXT, term INTEGER NOT NULL, expires_at INTEGER NOT NULL) STRICT`,
		`CREATE INDEX locks_by_name ON locks (name)`,
		`CREATE INDEX locks_by_owner ON locks (owner)`,
		`CREATE INDEX locks_expiring ON locks (expires_at)`,
	}
}

func scheduleTables() []string {
	return []string{
		`CREATE TABLE schedules (
			entity TEXT NOT NULL, name TEXT NOT NULL, stamp TEXT NOT NULL, timing TEXT NOT NULL, revision TEXT NOT NULL,
			next_at INTEGER, wake_at INTEGER, last_at INTEGER, saved_at INTEGER NOT NULL, work TEXT NOT NULL,
			skips INTEGER NOT NULL, failures INTEGER NOT NULL, failure TEXT NOT NULL, definition TEXT NOT NULL, UNIQUE (entity, name)) STRICT`,
		`CREATE INDEX schedules_due ON schedules (wake_at) WHERE wake_at IS NOT NULL`,
	}
}

func governanceTables() []string {
	return []string{
		// A purse is one period of an entity's budget, or a task's. source is the purse that a subtask's is part of, or ENTITY/UNIT for a workflow's.
		`CREATE TABLE purses (
			id TEXT PRIMARY KEY, unit TEXT NOT NULL, task TEXT, source TEXT, ends_at INTEGER, cap INTEGER NOT NULL, used INTEGER NOT NULL DEFAULT 0) STRICT`,
		`CREATE INDEX purses_by_task ON purses (task) WHERE task IS NOT NULL`,
		`CREATE INDEX purses_by_source ON purses (source) WHERE source IS NOT NULL`,
		`CREATE TABLE reservations (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, entity TEXT NOT NULL, unit TEXT NOT NULL, amount INTEGER NOT NULL,
			state TEXT NOT NULL, task TEXT NOT NULL, trace TEXT NOT NULL, at INTEGER NOT NULL, closed_at INTEGER, purses TEXT NOT NULL, note TEXT NOT NULL) STRICT`,
		`CREATE INDEX reservations_by_entity ON reservations (entity, state)`,

		// decider is a person, or empty for the policy.
		`CREATE TABLE approvals (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, entity TEXT NOT NULL, state TEXT NOT NULL, type TEXT NOT NULL,
			digest TEXT NOT NULL, task TEXT NOT NULL, trace TEXT NOT NULL, hops INTEGER NOT NULL, quiet INTEGER NOT NULL, created_at INTEGER NOT NULL,
			expires_at INTEGER NOT NULL, closed_at INTEGER, bytes INTEGER NOT NULL, decider TEXT NOT NULL DEFAULT '', reason TEXT NOT NULL,
			attachments TEXT, preview TEXT NOT NULL, action TEXT NOT NULL) STRICT`,
		`CREATE INDEX approvals_by_entity ON approvals (entity, state)`,
		`CREATE INDEX approvals_expiring ON approvals (expires_at) WHERE closed_at IS NULL`,
		`CREATE TRIGGER approval_removed AFTER DELETE ON approvals BEGIN DELETE FROM plans WHERE id = old.id; ` + unlink + ` END`,
		// A plan has the id of its approval. due_at is when its host next has to work on it.
		`CREATE TABLE plans (
			id TEXT PRIMARY KEY, host TEXT NOT NULL, state TEXT NOT NULL, due_at INTEGER, tries INTEGER NOT NULL DEFAULT 0, reason TEXT NOT NULL DEFAULT '') STRICT`,
		`CREATE INDEX plans_due ON plans (due_at) WHERE due_at IS NOT NULL`,

		// due_at is when an intent becomes unknown, or when an unknown effect is next reconciled.
		`CREATE TABLE effects (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, entity TEXT NOT NULL, operation TEXT NOT NULL, state TEXT NOT NULL,
			digest TEXT NOT NULL, trace TEXT NOT NULL, hops INTEGER NOT NULL, holder TEXT, lease TEXT, reservation TEXT, amount INTEGER,
			at INTEGER NOT NULL, due_at INTEGER,
			closed_at INTEGER, tries INTEGER NOT NULL DEFAULT 0, bytes INTEGER NOT NULL, reason TEXT, receipt TEXT, action TEXT NOT NULL,
			UNIQUE (entity, operation)) STRICT`,
		`CREATE INDEX effects_due ON effects (state, due_at) WHERE closed_at IS NULL`,
		`CREATE INDEX effects_open ON effects (entity) WHERE closed_at IS NULL`,
		`CREATE INDEX effects_by_holder ON effects (holder) WHERE holder IS NOT NULL`,
	}
}

// watchTables hold what gauges and capabilities are made from.
func watchTables() []string {
	// done and failed note the end of a trigger's row under a source of an entity, if it has that source.
	done := func(entity, source, since string) string {
		return `INSERT INTO outcomes SELECT ` + entity + `, ` + source + `, new.id, new.closed_at, new.closed_at - ` + since + `, NULL WHERE ` + source + ` IS NOT NULL
			ON CONFLICT DO UPDATE SET id = excluded.id, at = excluded.at, took = excluded.took, failed = NULL;`
	}
	failed := func(entity, source string) string {
		return `INSERT INTO outcomes (entity, source, failed) SELECT ` + entity + `, ` + source + `, new.id WHERE ` + source + ` IS NOT NULL
			ON CONFLICT DO UPDATE SET failed = excluded.failed;`
	}
	const (
		scheduled = `iif(new.about GLOB 'schedule/*' OR new.about GLOB 'webhook/*', 'schedule' || substr(new.about, instr(new.about, '/')), NULL)`
		queued    = `coalesce(new.opened_at, new.sent_at)`
	)
	return []string{
		`ALTER TABLE messages ADD COLUMN opened_at INTEGER`, // when its delay ended, or it was requeued
		`ALTER TABLE tasks ADD COLUMN moved_at INTEGER`,

		// The last work of each source that succeeded, and the id of any that has failed since.
		`CREATE TABLE outcomes (entity TEXT NOT NULL, source TEXT NOT NULL, id TEXT, at INTEGER, took INTEGER, failed TEXT, PRIMARY KEY (entity, source)) STRICT`,
		`CREATE TRIGGER message_handled AFTER UPDATE OF state ON messages WHEN new.state = 'handled' AND new.recipient NOT GLOB '@*' BEGIN ` +
			done("new.recipient", "'mail'", queued) + done("new.recipient", scheduled, queued) + ` END`,
		`CREATE TRIGGER message_failed AFTER UPDATE OF state ON messages WHEN new.state = 'dead' AND new.recipient NOT GLOB '@*' BEGIN ` +
			failed("new.recipient", "'mail'") + failed("new.recipient", scheduled) + ` END`,
		`CREATE TRIGGER message_missed AFTER UPDATE OF state ON messages WHEN new.state = 'expired' AND new.about NOT GLOB 'challenge/*' AND new.recipient NOT GLOB '@*' BEGIN ` +
			failed("new.recipient", "'mail'") + ` END`,
		`CREATE TRIGGER task_done AFTER UPDATE OF state ON tasks WHEN new.state = 'done' BEGIN ` + done("new.creator", scheduled, "new.created_at") + ` END`,
		`CREATE TRIGGER task_failed AFTER UPDATE OF state ON tasks WHEN new.state = 'failed' BEGIN ` + failed("new.creator", scheduled) + ` END`,

		// The last challenge of each capability. It has been answered if the outcome of its source has its message's id.
		`CREATE TABLE challenges (
			entity TEXT NOT NULL, source TEXT NOT NULL, message TEXT NOT NULL, nonce TEXT NOT NULL, sent_at INTEGER NOT NULL, expires_at INTEGER NOT NULL,
			PRIMARY KEY (entity, source)) STRICT`,
	}
}

func routineTables() []string {
	return []string{
		`ALTER TABLE tasks ADD COLUMN workflow TEXT`,
		// work is the id of a message or a task.
		`CREATE TABLE checkpoints (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, work TEXT NOT NULL, number INTEGER NOT NULL, entity TEXT NOT NULL, run TEXT NOT NULL,
			at INTEGER NOT NULL, bytes INTEGER NOT NULL, key TEXT NOT NULL, data TEXT NOT NULL, UNIQUE (work, number)) STRICT`,
		`CREATE INDEX checkpoints_first ON checkpoints (entity) WHERE number = 0`,
		// base is the digest of the declared text, and orphaned_at when that was first found to be declared no longer.
		// tried is the digest of all that its last evaluation went by.
		`CREATE TABLE versions (
			id TEXT PRIMARY KEY, base TEXT NOT NULL, entity TEXT NOT NULL, name TEXT NOT NULL, number INTEGER NOT NULL, parent INTEGER NOT NULL,
			depth INTEGER NOT NULL, state TEXT NOT NULL, proposer TEXT NOT NULL, reason TEXT NOT NULL, created_at INTEGER NOT NULL, orphaned_at INTEGER,
			passed INTEGER, tried TEXT, approval TEXT, description TEXT NOT NULL, needs TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (base, number)) STRICT`,
	}
}

// Carried returns the rows that move with a host's data into a fleet's store.
func Carried() []store.Table {
	return []store.Table{
		{Name: "attachments", Columns: "hash, bytes, at", Replace: true},
		{Name: "attachment_parts", Columns: "hash, n, base64", Replace: true},
		{Name: "attachment_links", Columns: "hash, carrier, verb, target", Replace: true},
		{Name: "messages", Where: `recipient NOT GLOB '@*'`, Columns: "id, recipient, sender, kind, thread, priority, reply_to, about, run, trace, hops, " +
			"sent_at, expires_at, bytes, max_attempts, state, attempt, visible_at, delivery, holder, lease, closed_at, attachments, body, opened_at, awaits"},
		{Name: "outcomes", Columns: "entity, source, id, at, took, failed", Replace: true},
		{Name: "challenges", Columns: "entity, source, message, nonce, sent_at, expires_at", Replace: true},
		{Name: "loops", Columns: "trace, at", Replace: true},
		{Name: "posts", Where: `topic NOT GLOB '@*'`, Columns: "id, topic, sender, trace, hops, at, bytes, event, body"},
		{Name: "subscriptions", Columns: "topic, subscriber, mailed, due_at", Replace: true},
		{Name: "task_needs", Columns: "task, needs"},
		{Name: "purses", Columns: "id, unit, task, source, ends_at, cap, used", Replace: true},
		{Name: "tasks", Columns: "id, queue, state, priority, creator, run, about, parent, trace, hops, review, notify, created_at, ready_at, deadline, closed_at, move, attempt, " +
			"failures, max_attempts, backoff, claim, claimant, holder, lease, term, expires_at, bytes, lineage, grants, title, " +
			"reason, attachments, results, checkpoint, result, body, moved_at, awaits, workflow"},
		{Name: "checkpoints", Columns: "work, number, entity, run, at, bytes, key, data"},
		{Name: "versions", Replace: true,
			Columns: "id, base, entity, name, number, parent, depth, state, proposer, reason, created_at, orphaned_at, passed, tried, approval, description, needs, text"},
		{Name: "locks", Columns: "id, name, owner, fence, holder, lease, term, expires_at"},
		{Name: "schedules", Columns: scheduleColumns, Replace: true},
		{Name: "reservations", Columns: "id, entity, unit, amount, state, task, trace, at, closed_at, purses, note"},
		{Name: "approvals", Columns: "id, entity, state, type, digest, task, trace, hops, quiet, created_at, expires_at, closed_at, bytes, decider, reason, attachments, preview, action"},
		{Name: "plans", Columns: "id, host, state, due_at, tries, reason"},
		{Name: "effects", Replace: true,
			Columns: "id, entity, operation, state, digest, trace, hops, holder, lease, reservation, amount, at, due_at, closed_at, tries, bytes, reason, receipt, action"},
	}
}
