// Package journal keeps the events that changes leave.
//
// Each store has a journal, so that an event is written in the same transaction
// as its change. Within one journal seq is the order of commit, and is never
// reused. An event holds ids and measurements, never the text of mail or memories.
package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// Retention of each journal.
const (
	MaxAge    = 90 * 24 * time.Hour
	MaxEvents = 200_000

	maxTaskEvents = 1000 // of one task
)

// Schema returns the journal's tables.
func Schema() store.Schema {
	return store.Schema{Name: "journal", Steps: []store.Step{{SQL: []string{
		// source is empty for an event that was written here, and otherwise says where it was copied from.
		`CREATE TABLE events (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, at INTEGER NOT NULL, type TEXT NOT NULL,
			entity TEXT NOT NULL, host TEXT NOT NULL, actor TEXT NOT NULL, run TEXT NOT NULL, trace TEXT NOT NULL,
			source TEXT NOT NULL, data TEXT NOT NULL, task TEXT NOT NULL DEFAULT '') STRICT`,
		`CREATE INDEX events_by_task ON events (task) WHERE task != ''`,
		`CREATE INDEX events_by_entity ON events (entity, seq)`,
		`CREATE INDEX events_by_type ON events (type, seq)`,
		`CREATE TABLE journal (id TEXT NOT NULL) STRICT`,
	}}}}
}

// Origin says where a change came from.
type Origin struct {
	Host  string `json:"host"`
	Actor string `json:"actor"` // a person, an entity or Daemon
	Run   string `json:"run,omitempty"`
	Trace string `json:"trace"` // a W3C trace id
}

// Daemon is the actor of the changes that rigd makes by itself.
const Daemon = "rigd"

type originKey struct{}

// WithOrigin attributes the changes made under ctx.
func WithOrigin(ctx context.Context, o Origin) context.Context {
	return context.WithValue(ctx, originKey{}, o)
}

// OriginOf returns the origin that ctx carries. A change that belongs to no
// trace starts one.
func OriginOf(ctx context.Context) Origin {
	o, _ := ctx.Value(originKey{}).(Origin)
	if o.Trace == "" {
		o.Trace = NewTrace()
	}
	return o
}

// Event is the record of one change.
type Event struct {
	Seq    int64      `json:"-"`
	ID     string     `json:"id"`
	At     time.Time  `json:"at"`
	Type   event.Type `json:"type"`
	Entity string     `json:"entity"`
	Origin
	Data json.RawMessage `json:"data"`
}

// New returns an event of ctx's origin. data is a struct that marshals as JSON, or nil.
func New(ctx context.Context, t event.Type, entity string, data any) Event {
	e := Event{ID: ident.New(), At: time.Now().UTC().Truncate(time.Millisecond), Type: t, Entity: entity, Origin: OriginOf(ctx)}
	if data == nil {
		data = struct{}{}
	}
	var err error
	if e.Data, err = json.Marshal(data); err != nil {
		e.Data = fmt.Appendf(nil, `{"error":%+q}`, err) // the event matters more than its detail
	}
	return e
}

const insertEvent = `INSERT INTO events (id, at, type, entity, host, actor, run, trace, source, data)`

// Statement returns the statement that writes the event.
func (e Event) Statement() store.Statement {
	if ident.IsSelfCheck(e.Entity) {
		return store.Statement{}
	}
	return store.SQL(insertEvent+` VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, e.ID, e.At, e.Type, e.Entity, e.Host, e.Actor, e.Run, e.Trace, "", string(e.Data))
}

// From is [Event.Statement] for an event whose data only the database knows.
// selection is the rest of a SELECT: one column of JSON, then its FROM clause.
// It must yield at most one row; without one, no event is written.
func (e Event) From(selection store.Statement) store.Statement { return e.insert("", selection) }

func (e Event) insert(source string, selection store.Statement) store.Statement {
	if ident.IsSelfCheck(e.Entity) {
		return store.Statement{} // a host's checks of itself would crowd out the fleet's history
	}
	return store.SQL(insertEvent+` SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?,`,
		e.ID, e.At, e.Type, e.Entity, e.Host, e.Actor, e.Run, e.Trace, source).Join(selection)
}

// Each is [Event.From] for several events, of several entities. selection is a whole
// SELECT with the columns entity and data.
func (e Event) Each(selection store.Statement) store.Statement {
	return e.EachOf(store.SQL(`SELECT ? AS type, entity, ? AS trace, '' AS task, data FROM (`, e.Type, e.Trace).Join(selection).Append(`)`))
}

// EachOf is [Event.Each] for a selection that also has the columns type, trace and task.
// The events of a task are its history, and are kept as long as it is: see [DropTasks].
func (e Event) EachOf(selection store.Statement) store.Statement {
	return store.SQL(`INSERT INTO events (id, at, type, entity, host, actor, run, trace, source, data, task)
		SELECT ? || printf('%04d', row_number() OVER ()), ?, type, entity, ?, ?, ?, trace, '', data, task FROM (`, e.ID, e.At, e.Host, e.Actor, e.Run).
		Join(selection).Append(`) WHERE entity NOT GLOB '@*'`)
}

// DropTasks returns the statement that drops the events of some tasks.
func DropTasks(ids []string) store.Statement {
	return store.SQL(`DELETE FROM events WHERE task != '' AND`).Join(store.Among("task", ids))
}

const selectEvents = `SELECT seq, id, at, type, entity, host, actor, run, trace, data FROM events`

func eventColumns(e *Event) []any {
	return []any{&e.Seq, &e.ID, &e.At, &e.Type, &e.Entity, &e.Host, &e.Actor, &e.Run, &e.Trace, store.JSON(&e.Data)}
}

// After returns up to limit events that follow seq, in order, without those that were
// copied from another journal. If host is given, they are only those that it wrote.
func After(ctx context.Context, s *store.Store, host string, seq int64, limit int) ([]Event, error) {
	return store.Select(ctx, s, store.Current,
		store.SQL(selectEvents+` WHERE seq > ? AND source = '' AND ? IN ('', host) ORDER BY seq LIMIT ?`, seq, host, limit), eventColumns)
}

// Before returns the seq of the last event that was written here before a time.
func Before(ctx context.Context, s *store.Store, t time.Time) (int64, error) {
	return store.Value[int64](ctx, s, store.Current, store.SQL(`SELECT seq FROM events WHERE at < ? AND source = '' ORDER BY seq DESC LIMIT 1`, t))
}

// Prune drops the events that are past retention. Those after keepAfter have yet to be
// bridged or relayed, and stay until the journal is twice its size.
func Prune(ctx context.Context, s *store.Store, now time.Time, keepAfter int64) error {
	const beyond = `seq <= (SELECT seq FROM events ORDER BY seq DESC LIMIT 1 OFFSET ?)`
	return errors.Join(
		s.Prune(ctx, "events", `task = '' AND (seq <= ? AND (at < ? OR type = ? OR `+beyond+`) OR `+beyond+`)`, keepAfter, now.Add(-MaxAge), event.HostPing, MaxEvents, 2*MaxEvents),
		s.Prune(ctx, "events", `seq IN (SELECT seq FROM (SELECT seq, row_number() OVER (PARTITION BY task ORDER BY seq DESC) AS n FROM events WHERE task != '') WHERE n > ?)`, maxTaskEvents))
}

// Carried returns the events that move with a host's data into a fleet's store.
// Those up to bridged are marked as copies, so that they are not posted again.
func Carried(bridged int64) store.Table {
	const columns = "id, at, type, entity, host, actor, run, trace, data, task, "
	return store.Table{
		Name: "events", Where: `type != '` + string(event.HostPing) + `'`,
		Columns: columns + "source", Values: columns + fmt.Sprintf(`iif(seq <= %d, 'carried', '')`, bridged),
	}
}

// KnownIdentity is [Identity] for a store that must not be written to. It is empty if the store has none.
func KnownIdentity(ctx context.Context, s *store.Store) (string, error) {
	if founded, err := s.Has(ctx, "journal"); !founded {
		return "", err
	}
	return store.Value[string](ctx, s, store.Current, store.SQL(`SELECT id FROM journal`))
}

// Identity returns the id of a store's journal. A cursor is kept under it, since
// a seq means nothing in another journal, even one of a host with the same name.
func Identity(ctx context.Context, s *store.Store) (string, error) {
	query := store.SQL(`SELECT id FROM journal`)
	if id, err := store.Value[string](ctx, s, store.Current, query); id != "" || err != nil {
		return id, err
	}
	if err := s.Commit(ctx, store.SQL(`INSERT INTO journal SELECT ? WHERE NOT EXISTS (SELECT 1 FROM journal)`, ident.New())); err != nil {
		return "", err
	}
	return store.Value[string](ctx, s, store.Current, query)
}

// SeenBy returns the event as the caller may see it. An agent's output is part of some events, and
// seeing it takes the same grant as reading its logs. One about a private memory says only that.
func (e Event) SeenBy(caller grant.Holder) Event {
	logs, private := caller.Has(grant.Logs, e.Entity), caller.Has(grant.MemoryPrivate, e.Entity)
	var data map[string]json.RawMessage
	switch {
	case logs && private || json.Unmarshal(e.Data, &data) != nil:
	case !private && string(data["private"]) == "true":
		e.Data = json.RawMessage(`{"private":true}`)
	case !logs:
		delete(data, "output")
		delete(data, "probe_output")
		e.Data, _ = json.Marshal(data) // it was JSON a moment ago
	}
	return e
}

// Reason returns the event's own words for what happened, if it has any.
func (e Event) Reason() string {
	var data struct{ Reason string }
	_ = json.Unmarshal(e.Data, &data) // data without a reason has none
	return data.Reason
}

func (e Event) log(log zerolog.Logger) {
	if e.Type == event.HostPing {
		return
	}
	line := log.Info()
	for _, field := range [][2]string{{"entity", e.Entity}, {"run", e.Run}, {"reason", e.Reason()}} {
		if field[1] != "" {
			line = line.Str(field[0], field[1])
		}
	}
	line.Msg(string(e.Type))
}
