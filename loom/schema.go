package loom

import (
	"context"

	"github.com/rig/rig/internal/store"
)

// Schema returns Loom's tables.
func Schema() store.Schema {
	return store.Schema{Name: "loom", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE memories (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, entity TEXT NOT NULL, tier TEXT NOT NULL,
			at INTEGER NOT NULL, bytes INTEGER NOT NULL, pinned INTEGER NOT NULL, private INTEGER NOT NULL,
			actor TEXT NOT NULL, run TEXT NOT NULL, created_at INTEGER NOT NULL,
			key TEXT NOT NULL, author TEXT NOT NULL, conversation TEXT NOT NULL, tags TEXT NOT NULL, text TEXT NOT NULL) STRICT`,
		`CREATE INDEX memories_by_time ON memories (entity, at, seq)`,
		`CREATE INDEX memories_to_evict ON memories (entity, tier, at, seq, bytes) WHERE NOT pinned`,
		`CREATE UNIQUE INDEX memories_by_key ON memories (entity, tier, key) WHERE key != '' AND tier != 'episodic'`,

		// Triggers keep usage and the index true, so that no path to the table can miss them.
		`CREATE TABLE memory_usage (
			entity TEXT NOT NULL, tier TEXT NOT NULL, bytes INTEGER NOT NULL DEFAULT 0, count INTEGER NOT NULL DEFAULT 0,
			pinned_bytes INTEGER NOT NULL DEFAULT 0, pinned_count INTEGER NOT NULL DEFAULT 0, evicted INTEGER NOT NULL DEFAULT 0,
			PRIMARY KEY (entity, tier)) STRICT`,
		`CREATE VIRTUAL TABLE memory_index USING fts5(
			scope, body, labels, content = '', tokenize = 'porter unicode61 remove_diacritics 2')`,
		`CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN ` + count("new", "+") + `
			INSERT INTO memory_index (rowid, scope, body, labels) VALUES (` + indexed("new") + `); END`,
		`CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN ` + count("old", "-") + `
			INSERT INTO memory_index (memory_index, rowid, scope, body, labels) VALUES ('delete', ` + indexed("old") + `); END`,
		`CREATE TRIGGER memory_moved AFTER UPDATE OF tier, pinned ON memories BEGIN ` + count("old", "-") + count("new", "+") + ` END`,

		// The entries that a batch is evicting. It is empty between batches.
		`CREATE TABLE memory_evicting (seq INTEGER PRIMARY KEY, bytes INTEGER NOT NULL) STRICT`,
	}}}}
}

// count adds a trigger's row to its tier's usage, or takes it away.
func count(row, sign string) string {
	return `INSERT INTO memory_usage (entity, tier) VALUES (` + row + `.entity, ` + row + `.tier) ON CONFLICT DO NOTHING;
		UPDATE memory_usage SET bytes = bytes ` + sign + row + `.bytes, count = count ` + sign + `1,
			pinned_bytes = pinned_bytes ` + sign + row + `.pinned * ` + row + `.bytes, pinned_count = pinned_count ` + sign + row + `.pinned
		WHERE entity = ` + row + `.entity AND tier = ` + row + `.tier;`
}

// indexed lists what the index holds for a trigger's row. The scope is the
// entity's name as one token, ending in a digit so that stemming leaves it alone.
func indexed(row string) string {
	return row + `.seq, hex(` + row + `.entity) || '0', ` + row + `.text, ` +
		row + `.key || ' ' || ` + row + `.author || ' ' || ` + row + `.tags`
}

// Carried returns the rows that move with a host's data into a fleet's store.
func Carried() []store.Table {
	return []store.Table{
		{Name: "memories", Where: `entity NOT GLOB '@*'`, Columns: memoryColumns + ", bytes"},
		// The triggers have counted all of this again, but for the evictions.
		{Name: "memory_usage", Where: `entity NOT GLOB '@*' AND count > 0`, Replace: true, Columns: "entity, tier, bytes, count, pinned_bytes, pinned_count, evicted"},
	}
}

// Remembered returns the entities that have memories in a store.
func Remembered(ctx context.Context, s *store.Store) ([]string, error) {
	return store.Values[string](ctx, s, store.Current, store.SQL(`SELECT DISTINCT entity FROM memory_usage WHERE count > 0 AND entity NOT GLOB '@*'`))
}
