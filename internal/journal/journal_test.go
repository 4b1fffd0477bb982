package journal_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newReader(t *testing.T) journal.Reader {
	t.Helper()
	r := journal.Reader{
		Host:   journal.NewRecorder(storetest.Embedded(t, journal.Schema()), zerolog.Nop()),
		Shared: storetest.Embedded(t, journal.Schema()),
	}
	var wg sync.WaitGroup
	wg.Go(func() { r.Host.Run(t.Context()) })
	t.Cleanup(wg.Wait)
	return r
}

func started(entity string) journal.Event {
	return journal.New(context.Background(), event.EntityStarted, entity, nil)
}

func all(t *testing.T, r journal.Reader, page store.Page) (entities []string, resume string) {
	t.Helper()
	for {
		got, err := r.List(t.Context(), journal.Filter{}, page)
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range got.Events {
			entities = append(entities, e.Entity)
		}
		if page.Cursor = got.Next; got.Next == "" {
			return entities, got.Resume
		}
	}
}

func TestTwoJournalsReadAsOneHistory(t *testing.T) {
	r := newReader(t)
	var want []string
	late := started("late") // made now and committed last, as a slow writer's would be
	for i := range 11 {
		want = append(want, fmt.Sprint(i))
		if e := started(want[i]); i%3 == 0 {
			r.Host.Emit(e)
		} else if err := r.Shared.Commit(t.Context(), e.Statement()); err != nil {
			t.Fatal(err)
		}
	}
	oldest, resume := all(t, r, store.Page{Limit: 2})
	newest, _ := all(t, r, store.Page{Limit: 4, Newest: true})
	slices.Reverse(newest)
	r.Host.Emit(late)
	resumed, _ := all(t, r, store.Page{Cursor: resume})
	if diff := cmp.Diff([][]string{want, want, {"late"}}, [][]string{oldest, newest, resumed}); diff != "" {
		t.Error(diff)
	}
}

func TestACursorThatNoListGaveIsRefused(t *testing.T) {
	r := newReader(t)
	for _, cursor := range []string{"x", "1", "1.2.3", "01.2", "-1.2", "1.-2"} {
		if _, err := r.List(t.Context(), journal.Filter{}, store.Page{Cursor: cursor}); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%q gets %v", cursor, err)
		}
	}
}

func TestARejectedEntryDoesNotBlockThoseAroundIt(t *testing.T) {
	r := newReader(t)
	r.Host.Emit(started("before"))
	r.Host.Record(journal.Entry{Statements: []store.Statement{store.SQL(`nonsense`)}, Events: []journal.Event{started("bad")}})
	r.Host.Emit(started("after"))
	got, _ := all(t, r, store.Page{})
	if diff := cmp.Diff([]string{"before", "after"}, got); diff != "" || r.Host.Backlog().Dropped != 1 {
		t.Error(diff, r.Host.Backlog())
	}
}

func TestAnEventThatIsSavedLateIsListedOnce(t *testing.T) {
	host := storetest.Embedded(t, journal.Schema())
	r := journal.Reader{Host: journal.NewRecorder(host, zerolog.Nop()), Shared: storetest.Embedded(t, journal.Schema())}
	for _, name := range []string{"a", "b", "c", "d"} {
		saved := started(name)
		r.Host.Emit(saved) // the recorder does not run, as if its commit had yet to return
		if err := host.Commit(t.Context(), saved.Statement()); err != nil {
			t.Fatal(err)
		}
	}
	r.Host.Emit(started("unsaved"))
	oldest, resume := all(t, r, store.Page{})
	if !slices.Equal(oldest, []string{"a", "b", "c", "d", "unsaved"}) {
		t.Errorf("got %q", oldest)
	}
	if got, _ := all(t, r, store.Page{Cursor: resume}); !slices.Equal(got, []string{"unsaved"}) {
		t.Errorf("past those that are saved, got %q", got)
	}
	if got, _ := all(t, r, store.Page{Newest: true, Limit: 2}); !slices.Equal(got, []string{"unsaved", "d", "c", "b", "a"}) {
		t.Errorf("newest first, got %q", got)
	}
}

func TestPruningSparesWhatTheBridgeHasNotSeen(t *testing.T) {
	r := newReader(t)
	if err := r.Shared.Commit(t.Context(), started("a").Statement(), started("b").Statement()); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		after time.Duration
		want  []string
	}{{journal.MaxAge - time.Hour, []string{"a", "b"}}, {journal.MaxAge + time.Hour, []string{"b"}}} {
		if err := journal.Prune(t.Context(), r.Shared, time.Now().Add(c.after), 1); err != nil {
			t.Fatal(err)
		}
		if got, _ := all(t, r, store.Page{}); !slices.Equal(got, c.want) {
			t.Errorf("after %s: %v", c.after, got)
		}
	}
}
