package loom

import (
	"context"
	"strings"

	"github.com/rig/rig/internal/store"
)

// keep orders eviction: the lowest goes first. It is the time of an entry's last use, moved by up to 90 days either way
// for its importance, by a day for each of up to 30 uses, and by 90 days for a whole unit of confidence. Nothing in it
// depends on the present, so it can be indexed. Of history, the churn of working memory goes before any correction.
const keep = `iif(state IN ('superseded', 'rejected'), coalesce(current_until, created_at) - (tier = 'working') * 10000000000000,
	max(at, coalesce(used_at, at)) + (importance - 500) * 15552000 + min(uses, 30) * 86400000 + (coalesce(confidence, 800) - 800) * 7776000)`

// storedColumns are all but seq and the generated ones.
const storedColumns = "id, entity, tier, state, at, bytes, pinned, condensed, importance, confidence, uses, used_at, created_at, current_from, " +
	"current_until, words, size, traits, author, conversation, key, digest, actor, run, tags, sources, text, terms, private, turn, supersedes, first_version, origins"

// Schema returns Loom's tables.
func Schema() store.Schema {
	return store.Schema{Name: "loom", Steps: []store.Step{{SQL: []string{
		// What ranking reads comes first, and long text last. terms are the row's tokens in memory_index.
		`CREATE TABLE memories (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, entity TEXT NOT NULL, tier TEXT NOT NULL, state TEXT NOT NULL,
			shelf TEXT AS (CASE state WHEN 'current' THEN tier WHEN 'proposed' THEN state WHEN 'evicted' THEN 'backlog' ELSE 'history' END) STORED,
			held INTEGER AS (pinned AND state = 'current') STORED, keep INTEGER AS (` + keep + `) STORED,
			at INTEGER NOT NULL, bytes INTEGER NOT NULL, pinned INTEGER NOT NULL, private INTEGER NOT NULL, condensed INTEGER NOT NULL,
			importance INTEGER NOT NULL, confidence INTEGER, uses INTEGER NOT NULL, used_at INTEGER, created_at INTEGER NOT NULL,
			turn INTEGER NOT NULL, words INTEGER NOT NULL, size INTEGER NOT NULL, traits INTEGER NOT NULL,
			author TEXT NOT NULL, conversation TEXT NOT NULL, current_from INTEGER, current_until INTEGER,
			id TEXT NOT NULL UNIQUE, key TEXT NOT NULL, digest TEXT NOT NULL, supersedes TEXT NOT NULL, first_version TEXT NOT NULL,
			actor TEXT NOT NULL, run TEXT NOT NULL, tags TEXT NOT NULL, sources TEXT NOT NULL, origins TEXT NOT NULL,
			text TEXT NOT NULL, terms TEXT NOT NULL) STRICT`,
		`CREATE INDEX memories_by_time ON memories (entity, shelf, held, at, seq)`,
		`CREATE INDEX memories_to_evict ON memories (entity, shelf, keep, seq, condensed) WHERE NOT held`,
		`CREATE INDEX memories_to_condense ON memories (entity, created_at) WHERE ` + uncondensed,
		`CREATE UNIQUE INDEX memories_by_key ON memories (entity, tier, key) WHERE ` + holdsKey,
		`CREATE INDEX memories_by_digest ON memories (digest, entity) WHERE digest != ''`,
		`CREATE INDEX memories_by_turn ON memories (entity, conversation, turn) WHERE conversation != ''`,
		`CREATE INDEX memories_by_version ON memories (first_version) WHERE first_version != ''`,
		`CREATE INDEX memories_by_run ON memories (run) WHERE run != ''`,

		`CREATE TABLE memory_usage (
			entity TEXT NOT NULL, shelf TEXT NOT NULL, bytes INTEGER NOT NULL, count INTEGER NOT NULL, words INTEGER NOT NULL,
			pinned_bytes INTEGER NOT NULL, pinned_count INTEGER NOT NULL, evicted INTEGER NOT NULL DEFAULT 0,
			PRIMARY KEY (entity, shelf)) STRICT`,
		`CREATE TABLE memory_sources (source TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (source, seq)) STRICT, WITHOUT ROWID`,
		// See index.go. With secure-delete a removal takes its entries out, and leaves no marker that names them.
		`CREATE VIRTUAL TABLE memory_index USING fts5(terms, content = '', columnsize = 0, detail = none, tokenize = ascii)`,
		`INSERT INTO memory_index (memory_index, rank) VALUES ('secure-delete', 1)`,
		`CREATE TABLE memory_vectors (seq INTEGER PRIMARY KEY, entity TEXT NOT NULL, generation INTEGER NOT NULL, vector TEXT NOT NULL) STRICT`,
		`CREATE INDEX memory_vectors_by_entity ON memory_vectors (entity, generation)`,

		// Triggers keep those four true, so that no path to the memories can miss one.
		`CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN ` + count("new", "+") + index("new", "NULL") + `
			INSERT INTO memory_sources SELECT value, new.seq FROM (` + citedBy("new") + `) WHERE new.sources != '[]'; END`,
		`CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN ` + count("old", "-") + index("old", "'delete'") + `
			DELETE FROM memory_sources WHERE old.sources != '[]' AND source IN (` + citedBy("old") + `) AND seq = old.seq;
			DELETE FROM memory_vectors WHERE seq = old.seq; END`,
		`CREATE TRIGGER memory_moved AFTER UPDATE OF tier, state, private ON memories BEGIN ` +
			count("old", "-") + count("new", "+") + index("old", "'delete'") + index("new", "NULL") + ` END`,

		// A row here evicts a memory: to the shelf named by fate, or altogether. The table is empty between batches.
		`CREATE TABLE memory_evicting (seq INTEGER NOT NULL, entity TEXT NOT NULL, shelf TEXT NOT NULL, bytes INTEGER NOT NULL, fate TEXT) STRICT`,
		`CREATE TRIGGER memory_evicted AFTER INSERT ON memory_evicting BEGIN
			UPDATE memory_usage SET evicted = evicted + 1 WHERE entity = new.entity AND shelf = new.shelf;
			DELETE FROM memories WHERE seq = new.seq AND new.fate IS NULL;
			UPDATE memories SET tier = 'episodic', state = iif(new.fate = 'backlog', 'evicted', state) WHERE seq = new.seq AND new.fate IS NOT NULL; END`,
		// The memories that a batch is forgetting. It too is empty between batches.
		`CREATE TABLE memory_leaving (
			seq INTEGER PRIMARY KEY, id TEXT NOT NULL, entity TEXT NOT NULL, shelf TEXT NOT NULL, line TEXT NOT NULL,
			bytes INTEGER NOT NULL, private INTEGER NOT NULL) STRICT`,
		// What a spool must not bring back: see tombstones.
		`CREATE TABLE memory_tombstones (subject TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT`,
		// At most one row: see embedder.
		`CREATE TABLE memory_embedder (
			generation INTEGER PRIMARY KEY, name TEXT NOT NULL, probe TEXT NOT NULL,
			reached INTEGER NOT NULL, whole_at INTEGER NOT NULL, doubted INTEGER NOT NULL) STRICT`,
	}}}}
}

// The conditions of two partial indexes, which a query has to repeat.
const (
	holdsKey    = `key != '' AND shelf IN ('working', 'semantic')`
	uncondensed = `shelf = 'episodic' AND NOT held AND NOT condensed`
)

// count adds a trigger's row to its shelf's usage, or takes it away.
func count(row, sign string) string {
	return strings.NewReplacer("row.", row+".", "±", sign).Replace(`
		INSERT INTO memory_usage VALUES (row.entity, row.shelf, ±row.bytes, ±1, ±row.words, ±row.held * row.bytes, ±row.held, 0)
		ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes, count = count + excluded.count, words = words + excluded.words,
			pinned_bytes = pinned_bytes + excluded.pinned_bytes, pinned_count = pinned_count + excluded.pinned_count;`)
}

// index adds a trigger's row to the index, or with the command 'delete' takes it out.
func index(row, command string) string {
	return strings.ReplaceAll(`
		INSERT INTO memory_index (memory_index, rowid, terms) SELECT `+command+`, `+postingOf+`, row.terms WHERE row.state != 'evicted';`, "row.", row+".")
}

// Carried returns the rows that move with a host's data into a fleet's store. Embeddings are made again.
func Carried() []store.Table {
	return []store.Table{
		{Name: "memories", Where: `entity NOT GLOB '@*'`, Columns: storedColumns},
		// The triggers have counted all of this again, but for the evictions.
		{
			Name: "memory_usage", Where: `entity NOT GLOB '@*' AND count > 0`, Replace: true,
			Columns: "entity, shelf, bytes, count, words, pinned_bytes, pinned_count, evicted",
		},
	}
}

// Remembered returns the entities that have memories in a store.
func Remembered(ctx context.Context, s *store.Store) ([]string, error) {
	return store.Values[string](ctx, s, store.Current, store.SQL(`SELECT DISTINCT entity FROM memory_usage WHERE count > 0 AND entity NOT GLOB '@*'`))
}
