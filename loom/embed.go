package loom

import (
	"context"
	"sync"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom/internal/vectors"
	"github.com/rig/rig/loom/internal/words"
)

const (
	embedBatch = 32
	// A memory is embedded by its first maxEmbedded bytes, or by minEmbedded if the model cannot take that many.
	maxEmbedded, minEmbedded = 2000, 250
	// probeText goes with every call. A name can be given to another model, and then its vector changes.
	probeText = "The supplier ships on Fridays."
	sameModel = 0.98
	// maxStumbles is how often the service may fail on one memory alone before that is done without a vector.
	maxStumbles = 3
	embeddable  = `entity NOT GLOB '@*' AND state != 'evicted' AND (tier != 'working' OR state = 'current')`
)

// embedder is the model whose vectors the store has, and how far they go. Memories are embedded in the order of seq.
type embedder struct {
	generation  int64 // counts the models; zero before the first
	name, probe string
	reached     int64
	rebuilding  bool // some of the memories that were there before this model have no vector yet
	doubted     bool // a search has found the model changed
}

func (l *Loom) embedder(ctx context.Context) (embedder, error) {
	e, _, err := store.First(ctx, l.store, store.Current, store.SQL(`SELECT generation, name, probe, reached, doubted,
		EXISTS (SELECT 1 FROM memories WHERE seq > reached AND seq <= whole_at AND `+embeddable+`) FROM memory_embedder`),
		func(e *embedder) []any {
			return []any{&e.generation, &e.name, &e.probe, &e.reached, &e.doubted, &e.rebuilding}
		})
	return e, err
}

// made reports whether a service that has just given probe is the one that made the stored vectors.
func (e embedder) made(service model.List, probe vectors.Vector) bool {
	return e.name == service.Name() && (probe.String() == e.probe || probe.Cosine(vectors.Parse(e.probe)) >= sameModel)
}

func embed(ctx context.Context, service model.List, texts []string) (probe vectors.Vector, all []vectors.Vector, err error) {
	embeddings, err := service.Embed(ctx, append([]string{probeText}, texts...))
	if err != nil {
		return probe, nil, err
	}
	for _, e := range embeddings[1:] {
		all = append(all, vectors.New(e))
	}
	return vectors.New(embeddings[0]), all, nil
}

type unembedded struct {
	seq  int64
	text string
}

// Embed gives the next few memories their vectors, and reports whether more may be waiting.
func (l *Loom) Embed(ctx context.Context) (more bool, err error) {
	configured := l.directory.Loom().Embedders()
	if configured == nil {
		return false, nil
	}
	e, err := l.embedder(ctx)
	if err != nil {
		return false, err
	}
	rows, err := store.Select(ctx, l.store, store.Current, store.SQL(`SELECT seq, iif(key = '', '', key || ': ') || substr(text, 1, ?) FROM memories
		WHERE seq > ? AND `+embeddable+` ORDER BY seq LIMIT ?`, maxEmbedded, e.reached, embedBatch), func(u *unembedded) []any { return []any{&u.seq, &u.text} })
	if err != nil || len(rows) == 0 && !e.doubted && (e.generation == 0 || e.name == configured.Name()) {
		return false, err
	}
	service := l.models(configured)
	probe, rows, made, err := embedSome(ctx, service, rows)
	if err != nil && rows == nil {
		l.meanings.fail(err, l.now())
		return false, err
	} else if err != nil && l.stumbled(rows[0].seq) < maxStumbles { // the service works, so searches go on using it
		return false, err
	}
	statements := []store.Statement{store.Guard(raced, `coalesce((SELECT generation = ? AND reached = ? FROM memory_embedder), true)`, e.generation, e.reached)}
	if e.made(service, probe) {
		statements = append(statements, e.keep(rows, made)...)
	} else {
		statements = append(statements, e.succeed(ctx, service.Name(), probe)...)
	}
	if err = l.store.Commit(ctx, statements...); store.Tripped(err, raced) { // another host has done it
		err = nil
	}
	return err == nil, err
}

// stumble counts the failures in a row on one memory.
type stumble struct {
	sync.Mutex
	seq   int64
	times int
}

func (l *Loom) stumbled(seq int64) int {
	l.stumble.Lock()
	defer l.stumble.Unlock()
	if l.stumble.seq != seq {
		l.stumble.seq, l.stumble.times = seq, 0
	}
	l.stumble.times++
	return l.stumble.times
}

// embedSome embeds as many of the rows as the service takes at once. A row that it refuses
// even alone and shortened is done without a vector, or it would hold up all that follow.
// One on which it fails in another way, while it works for other text, is returned with the error.
func embedSome(ctx context.Context, service model.List, rows []unembedded) (probe vectors.Vector, done []unembedded, made []vectors.Vector, err error) {
	for limit := maxEmbedded; ; {
		texts := make([]string, len(rows))
		for i, row := range rows {
			texts[i] = words.Head(row.text, limit)
		}
		if probe, made, err = embed(ctx, service, texts); err == nil {
			return probe, rows, made, nil
		} else if len(rows) == 0 {
			return probe, nil, nil, err
		}
		var down error
		switch probe, _, down = embed(ctx, service, nil); {
		case down != nil:
			return probe, nil, nil, down
		case len(rows) > 1:
			rows = rows[:len(rows)/2]
		case limit > minEmbedded:
			limit = minEmbedded
		case model.Refused(err):
			return probe, rows, nil, nil
		default:
			return probe, rows, nil, err
		}
	}
}

// keep stores vectors, but not that of a memory which was forgotten meanwhile.
func (e embedder) keep(rows []unembedded, made []vectors.Vector) (statements []store.Statement) {
	for i, v := range made {
		statements = append(statements, store.SQL(`INSERT OR REPLACE INTO memory_vectors SELECT seq, entity, ?, ? FROM memories WHERE seq = ?`,
			e.generation, v.String(), rows[i].seq))
	}
	for _, row := range rows {
		e.reached = max(e.reached, row.seq)
	}
	return append(statements, store.SQL(`UPDATE memory_embedder SET reached = ?, doubted = 0`, e.reached))
}

// succeed starts afresh with another model.
func (e embedder) succeed(ctx context.Context, name string, probe vectors.Vector) []store.Statement {
	return []store.Statement{
		store.SQL(`DELETE FROM memory_embedder WHERE true`),
		store.SQL(`INSERT INTO memory_embedder SELECT ?, ?, ?, 0, coalesce(max(seq), 0), 0 FROM memories`, e.generation+1, name, probe.String()),
		journal.New(ctx, event.MemoryEmbedding, "", struct {
			Model  string `json:"model"`
			Reason string `json:"reason"`
		}{name, "every memory is being embedded with " + name}).Statement(),
	}
}

// Unembedded returns how many memories wait for a vector, and false if none are being made.
func (l *Loom) Unembedded(ctx context.Context) (int64, bool, error) {
	if l.directory.Loom().Embedders() == nil {
		return 0, false, nil
	}
	n, err := store.Value[int64](ctx, l.store, store.Current,
		store.SQL(`SELECT count(*) FROM memories WHERE seq > coalesce((SELECT reached FROM memory_embedder), 0) AND `+embeddable))
	return n, err == nil, err
}
