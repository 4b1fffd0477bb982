package loom_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/loom"
)

// spooling is a Loom on rqlite that has no quorum, with a spool.
type spooling struct {
	*fixture
	host  *store.Store
	spool *loom.Spool
}

func newSpooling(t *testing.T) *spooling {
	s := &spooling{
		fixture: newFixture(t, storetest.Rqlite(t, engines.Follower(t), schemas()...)),
		host:    storetest.Embedded(t, journal.Schema(), loom.SpoolSchema()),
	}
	s.reopen()
	s.store.Suspend(errors.New("no quorum"))
	return s
}

func (s *spooling) reopen() {
	var err error
	s.spool, err = s.OpenSpool(s.tb.Context(), s.host)
	s.must(err)
}

func TestASpoolDrainsOnceAndInOrderAcrossACrash(t *testing.T) {
	s := newSpooling(t)
	var want []string
	for i := range 130 {
		want = slices.Insert(want, 0, fmt.Sprint(i))
		if got, err := s.spool.Write(t.Context(), entity("scout"), loom.Draft{Entity: "scout", Text: want[0]}); err != nil || !got.Spooled {
			t.Fatal(got, err)
		}
	}
	s.store.Resume()
	// The shared store takes the first batch, and the host cannot note that.
	s.must(s.host.Commit(t.Context(), store.SQL(`CREATE TRIGGER crash BEFORE DELETE ON spool BEGIN SELECT RAISE(ABORT, 'crash'); END`)))
	if err := s.spool.Drain(t.Context()); err == nil {
		t.Fatal("the drain did not fail")
	}
	s.must(s.host.Commit(t.Context(), store.SQL(`DROP TRIGGER crash`)))
	s.must(s.store.Commit(t.Context(), store.SQL(`DELETE FROM operations`))) // as after a day
	s.reopen()
	s.must(s.spool.Drain(t.Context()))
	s.expect(loom.Query{Page: store.Page{Limit: 200}}, strings.Join(want, ","))
	if entries, bytes, err := s.spool.Size(t.Context()); entries+bytes+s.spool.Waiting() != 0 {
		t.Error(entries, bytes, err)
	}
}

func TestASpoolSetsAsideWhatIsRefusedAndSkipsWhatDidArrive(t *testing.T) {
	s := newSpooling(t)
	keyed := store.WithOperation(t.Context(), store.Operation{ID: "k"})
	s.store.Resume()
	_, err := s.Write(keyed, entity("scout"), loom.Draft{Entity: "scout", Text: "arrived"})
	s.must(err)
	s.store.Suspend(errors.New("no quorum"))

	_, err = s.spool.Write(keyed, entity("scout"), loom.Draft{Entity: "scout", Text: "arrived"})
	s.must(err)
	_, err = s.spool.Write(s.store.Fenced(t.Context(), store.Fence{Counter: "epoch", Value: 1}), entity("scout"), loom.Draft{Entity: "scout", Text: "fenced", Private: true})
	s.must(err)
	_, err = s.spool.Write(t.Context(), entity("scout"), loom.Draft{Entity: "scout", Text: "fine"})
	s.must(err)
	for kind, d := range map[fault.Kind]loom.Draft{fault.Invalid: {Entity: "scout", Text: " "}, fault.Unavailable: {Entity: "scout", Text: "x", Tier: loom.Semantic}} {
		if _, err := s.spool.Write(t.Context(), entity("scout"), d); fault.KindOf(err) != kind {
			t.Errorf("%+v got %v", d, err)
		}
	}

	reused := store.WithOperation(t.Context(), store.Operation{ID: "reused", Digest: "second"})
	first, err := s.spool.Write(reused, entity("other"), loom.Draft{Entity: "other", Text: "another body"})
	s.must(err)

	s.store.Resume()
	s.must(s.store.Commit(t.Context(), store.Operation{ID: "reused", Digest: "first"}.Record(loom.Stored{})))
	if again, err := s.spool.Write(reused, entity("other"), loom.Draft{Entity: "other", Text: "another body"}); again != first || !again.Spooled {
		t.Errorf("with quorum back, the retry of a spooled write got %+v, %v", again, err)
	}
	if got, err := s.spool.Write(t.Context(), entity("other"), loom.Draft{Entity: "other", Text: "new"}); got.Spooled || err != nil {
		t.Errorf("with quorum back, a new write got %+v, %v", got, err)
	}
	s.must(s.spool.Drain(t.Context()))
	s.expect(loom.Query{}, "fine,arrived")
	left, _, err := s.spool.List(t.Context(), entity("scout"), "scout", store.Page{})
	hidden, _, _ := s.spool.List(t.Context(), person(grant.Operator), "scout", store.Page{})
	events, _ := journal.After(t.Context(), s.host, "", 0, 10)
	if len(left) != 1 || left[0].Text != "fenced" || !strings.Contains(left[0].Refusal, "no longer holds") || len(hidden) > 0 || len(events) != 2 || !strings.Contains(events[1].Reason(), "different request") {
		t.Errorf("the spool has %+v (%v), an operator sees %d, and the events are %+v", left, err, len(hidden), events)
	}
}

func TestAFullSpoolRefusesAndLosesNothing(t *testing.T) {
	s := newSpooling(t)
	s.must(s.host.Commit(t.Context(), store.SQL(`UPDATE spool_size SET bytes = ?`, loom.MaxSpoolBytes-4)))
	for text, want := range map[string]fault.Kind{"fits": "", "too much": fault.Unavailable} {
		if _, err := s.spool.Write(t.Context(), entity("scout"), loom.Draft{Entity: "scout", Text: text}); fault.KindOf(err) != want {
			t.Errorf("%q got %v", text, err)
		}
	}
	s.store.Resume()
	s.must(s.spool.Drain(t.Context()))
	s.expect(loom.Query{}, "fits")
}

func TestASpoolBringsBackNothingThatWasForgotten(t *testing.T) {
	s := newSpooling(t)
	spool := func(f *fixture, d loom.Draft) string {
		stored, err := s.spool.Write(f.ctx(), entity(d.Entity), d)
		s.must(err)
		return stored.ID
	}
	fenced := *s.fixture
	fenced.ctx = func() context.Context { return s.store.Fenced(t.Context(), store.Fence{Counter: "epoch", Value: 1}) }
	spool(&fenced, loom.Draft{Entity: "other", Text: "set aside, and then erased"})
	s.store.Resume()
	s.must(s.spool.Drain(t.Context()))
	source := s.episodes("a source")[0]
	s.store.Suspend(errors.New("no quorum"))
	waiting := spool(s.fixture, loom.Draft{Entity: "scout", Text: "forgotten while it waits"})
	spool(s.fixture, loom.Draft{Entity: "scout", Text: "derived", Sources: []string{source}})
	spool(s.inRun("bad"), loom.Draft{Entity: "scout", Text: "undone"})
	spool(s.fixture, loom.Draft{Entity: "other", Text: "erased"})
	spool(s.fixture, loom.Draft{Entity: "scout", Text: "kept"})

	s.store.Resume()
	s.now = s.now.Add(time.Second)
	owner, other := person(grant.Owner), s.otherHost()
	s.must(errors.Join(errOf(s.spool.Forget(t.Context(), owner, waiting)), errOf(other.Forget(t.Context(), owner, source)),
		errOf(other.Undo(t.Context(), owner, "bad", false)), errOf(other.Erase(t.Context(), owner, "other"))))
	s.must(errors.Join(s.spool.Drain(t.Context()), s.spool.Purge(t.Context())))
	if entries, _, err := s.spool.Size(t.Context()); entries != 0 || !slices.Equal(s.values(`SELECT text FROM memories`), []string{"kept"}) {
		t.Errorf("the spool has %d (%v), and the store %q", entries, err, s.values(`SELECT text FROM memories`))
	}

	s.store.Suspend(errors.New("no quorum"))
	spool(s.fixture, loom.Draft{Entity: "scout", Text: "older than any tombstone"})
	s.store.Resume()
	s.now = s.now.Add(32 * day)
	s.must(errors.Join(s.Prune(t.Context()), s.spool.Drain(t.Context())))
	if s.expect(loom.Query{}, "kept"); len(s.values(`SELECT subject FROM memory_tombstones`)) > 0 {
		t.Error("the tombstones stay for ever")
	}
}
