package journal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/store"
)

// Filter selects events. A zero field selects everything.
type Filter struct {
	Types  []event.Type
	Entity string
	Trace  string
	Task   string
	Since  time.Time
}

func (f Filter) matches(e Event) bool {
	return e.Type != event.HostPing && (f.Types == nil || slices.Contains(f.Types, e.Type)) &&
		(f.Entity == "" || e.Entity == f.Entity) && (f.Trace == "" || e.Trace == f.Trace) && f.Task == "" && !e.At.Before(f.Since)
}

func (f Filter) where() store.Statement {
	where := store.SQL(`type != ?`, event.HostPing)
	if f.Types != nil {
		where = store.Among("type", f.Types)
	}
	if f.Entity != "" {
		where = where.Append(`AND entity = ?`, f.Entity)
	}
	if f.Trace != "" {
		where = where.Append(`AND trace = ?`, f.Trace)
	}
	if f.Task != "" {
		where = where.Append(`AND task = ? AND task != ''`, f.Task)
	}
	if !f.Since.IsZero() {
		where = where.Append(`AND at >= ?`, f.Since)
	}
	return where
}

// sharedWait bounds the wait for a shared store that is losing its quorum.
const sharedWait = 1500 * time.Millisecond

// Reader shows a host's journal and the shared one as a single history. The shared
// one holds the events of the other hosts too.
type Reader struct {
	Host   *Recorder
	Shared *store.Store
}

// Events is one page of history.
type Events struct {
	Events []Event
	Next   string // the cursor of the next page, if there is one
	Resume string // the cursor at which events that come later will start
	Stale  bool   // there is no quorum, so recent events of the shared journal, or all, may be missing
}

// position holds a seq in the host's journal and one in the shared journal.
// Commits to the two interleave freely, so no single number could resume both.
type position [2]int64

func (p position) String() string { return fmt.Sprintf("%d.%d", p[0], p[1]) }

// List returns one page of the events that match, merged by time.
func (r Reader) List(ctx context.Context, f Filter, page store.Page) (Events, error) {
	unsaved := slices.DeleteFunc(r.Host.Flush(ctx), func(e Event) bool { return !f.matches(e) })
	var head, at position
	var found [2][]Event
	if page.Cursor != "" {
		if _, err := fmt.Sscanf(page.Cursor, "%15d.%15d", &at[0], &at[1]); err != nil || at.String() != page.Cursor || min(at[0], at[1]) < 0 {
			return Events{}, store.BadCursor(page.Cursor)
		}
	}
	var err error
	if found[0], head[0], err = read(ctx, r.Host.store, f.where(), &at[0], page); err != nil {
		return Events{}, err
	}
	if unsaved, err = r.stillUnsaved(ctx, unsaved, head[0]); err != nil {
		return Events{}, err
	}
	own, err := KnownIdentity(ctx, r.Host.store)
	if err != nil {
		return Events{}, err
	}
	if r.Shared.Remote() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, sharedWait)
		defer cancel()
	}
	ctx, stale := store.AllowStale(ctx)
	found[1], head[1], err = read(ctx, r.Shared, f.where().Append(`AND source != ?`, cmp.Or(own, "none")), &at[1], page)
	if err != nil && fault.KindOf(err) != fault.Unavailable {
		return Events{}, err
	}
	out := Events{Resume: head.String(), Stale: stale() || err != nil}
	if out.Events, at = merge(found, at, page); len(out.Events) < len(found[0])+len(found[1]) {
		out.Next = at.String()
	}
	// What a full disk keeps out of the journal is shown at the recent end of the list.
	if page.Newest && page.Cursor == "" {
		slices.Reverse(unsaved)
		out.Events = append(unsaved[:min(len(unsaved), page.Rows())], out.Events...)
	} else if !page.Newest && out.Next == "" {
		out.Events = append(out.Events, unsaved[max(0, len(unsaved)-page.Rows()):]...)
	}
	return out, nil
}

// stillUnsaved leaves out the events that a slow disk has taken after all, up to head. They may be on any page.
func (r Reader) stillUnsaved(ctx context.Context, queued []Event, head int64) ([]Event, error) {
	if len(queued) == 0 {
		return nil, nil
	}
	latest, err := store.Values[string](ctx, r.Host.store, store.Current, store.SQL(`SELECT id FROM events WHERE seq <= ? ORDER BY seq DESC LIMIT ?`, head, maxUnsaved))
	saved := make(map[string]bool, len(latest))
	for _, id := range latest {
		saved[id] = true
	}
	return slices.DeleteFunc(queued, func(e Event) bool { return saved[e.ID] }), err
}

// read returns what one journal has for a page, and the seq from which later events will follow.
func read(ctx context.Context, s *store.Store, where store.Statement, at *int64, page store.Page) (events []Event, head int64, err error) {
	if head, err = store.Value[int64](ctx, s, store.Current, store.SQL(`SELECT max(seq) FROM events`)); err != nil {
		return nil, *at, err
	}
	span := store.SQL(`AND seq > ? AND seq <= ? ORDER BY seq`, *at, head)
	if !page.Newest {
		head = max(head, *at) // a stale replica may be behind the cursor
	} else {
		if page.Cursor == "" {
			*at = head + 1
		}
		span = store.SQL(`AND seq < ? ORDER BY seq DESC`, *at)
	}
	events, err = store.Select(ctx, s, store.Current, store.SQL(selectEvents+` WHERE`).Join(where).Join(span).Append(`LIMIT ?`, page.Rows()+1), eventColumns)
	if err != nil {
		return nil, *at, err
	}
	return events, head, nil
}

// merge takes a page from the fronts of two lists, and moves at past what it took.
func merge(found [2][]Event, at position, page store.Page) ([]Event, position) {
	var events []Event
	for len(events) < page.Rows() && len(found[0])+len(found[1]) > 0 {
		i := 0
		if len(found[0]) == 0 || len(found[1]) > 0 && (found[1][0].ID < found[0][0].ID) != page.Newest {
			i = 1
		}
		events, at[i], found[i] = append(events, found[i][0]), found[i][0].Seq, found[i][1:]
	}
	return events, at
}
