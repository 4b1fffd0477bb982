package store_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
)

func TestAFenceEndsWhenItsCounterMoves(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		must(t, s.Commit(t.Context(), store.Advance("epoch", 0, 1)...))
		owner := s.Fenced(t.Context(), store.Fence{Counter: "epoch", Value: 1})
		must(t, s.Commit(owner, note("in time")))
		if err := s.Commit(t.Context(), store.Advance("epoch", 0, 1)...); !store.Tripped(err, "counter") {
			t.Errorf("a second taker got %v", err)
		}
		must(t, s.Commit(t.Context(), store.Increment("epoch")))
		if err := s.Commit(owner, note("late")); fault.KindOf(err) != fault.Unauthenticated {
			t.Errorf("the former owner got %v", err)
		}
		must(t, storetest.Embedded(t, notes()).Commit(owner, note("another store has no such fence")))
		if diff := cmp.Diff([]string{"in time"}, texts(t, s)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestASuspendedStoreServesOnlyReadsThatSayTheyAreStale(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		tolerant, stale := store.AllowStale(t.Context())
		kinds := func() string {
			_, strict := s.Counter(t.Context(), "n")
			_, loose := s.Counter(tolerant, "n")
			return fmt.Sprint([]fault.Kind{fault.KindOf(s.Commit(t.Context(), note("a"))), fault.KindOf(strict), fault.KindOf(loose)}, stale())
		}
		s.Bar(fmt.Errorf("not admitted"))
		barred := kinds()
		s.Resume()
		resumed := kinds()
		s.Suspend(fmt.Errorf("no quorum"))
		want := []string{"[unavailable unavailable unavailable] false", "[  ] false", "[unavailable unavailable ] true"}
		if diff := cmp.Diff(want, []string{barred, resumed, kinds()}); diff != "" {
			t.Error(diff)
		}
	})
}

func TestEndlessScansLeaveRoomForQuickReads(t *testing.T) {
	s := storetest.Embedded(t, notes())
	ctx, stop := context.WithTimeout(store.Patiently(t.Context()), 20*time.Second)
	var scans sync.WaitGroup
	defer scans.Wait()
	defer stop()
	before := s.Stats().Reads
	for range 10 {
		scans.Go(func() {
			_, err := store.Value[int](ctx, s, store.Current, store.SQL(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n`))
			if ctx.Err() == nil {
				t.Errorf("a scan ended early: %v", err)
			}
		})
	}
	for s.Stats().Reads < before+2 {
		time.Sleep(time.Millisecond)
	}
	for range 20 {
		texts(t, s)
		time.Sleep(time.Millisecond) // lets the other scans take what connections they may
	}
	if ctx.Err() != nil {
		t.Error("the quick reads waited for the scans to end")
	}
}

func TestACarryGoesOnWhereItStoppedAndChecksWhatItWrote(t *testing.T) {
	each(t, func(t *testing.T, to *store.Store) {
		from := storetest.Embedded(t, notes())
		statements := []store.Statement{store.SQL(`INSERT INTO notes VALUES (7, NULL, -9007199254740991, NULL)`)}
		for i := range 600 {
			statements = append(statements, note(fmt.Sprint([]string{"x'ff'", "null", "\"\\\n\u2028", "🙂 ", strings.Repeat("long", 1000)}[i%5], i)))
		}
		must(t, from.Commit(t.Context(), statements...))
		carry := func(progress func(done, total int64)) error {
			return store.Carry(t.Context(), from, to, "test", []store.Table{{Name: "notes", Columns: "text,\n\tn"}}, progress)
		}

		must(t, to.Commit(t.Context(), store.SQL(`CREATE TRIGGER rot AFTER INSERT ON notes WHEN new.text = 'x''ff''500'
			BEGIN UPDATE notes SET text = 'x''ff''501' WHERE seq = new.seq; END`)))
		if err := carry(func(int64, int64) {}); err == nil || !strings.Contains(err.Error(), "reads back the same") {
			t.Fatalf("a copy that changed a row gave %v", err)
		}
		must(t, to.Commit(t.Context(), store.SQL(`DROP TRIGGER rot`)))
		var reports []int64
		must(t, carry(func(done, _ int64) { reports = append(reports, done) }))
		if diff := cmp.Diff(texts(t, from), texts(t, to)); diff != "" || reports[0] == 0 || reports[len(reports)-1] != 601 {
			t.Error(diff, reports)
		}
	})
}

func TestVersionsOfRqliteAreToldApart(t *testing.T) {
	for version, want := range map[string]int{"v8.43.4": 0, "8": 0, "v8.44.0": 0, "": 0, "v8.9.0": -1, "v7.21.4": -1, "v9.0.1": 1, "10": 1} {
		if got := store.RqliteAge(version); got != want {
			t.Errorf("%q is %d, want %d", version, got, want)
		}
	}
}

func TestInterleavedBatchesKeepTheirOwnRowsAndFailures(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		const writers, room = 64, 50
		errs := make([]error, writers)
		together(writers, func(i int) {
			errs[i] = s.Commit(t.Context(), store.Interleavable(), store.SQL(`INSERT INTO notes (text, n) VALUES (?, ?)`, fmt.Sprint(i), i),
				store.SQL(`UPDATE notes SET x = n WHERE n = ?`, i), store.Guard("room", `(SELECT count(*) FROM notes) <= ?`, room))
		})
		var want []string
		for i, err := range errs {
			if err == nil {
				want = append(want, fmt.Sprint(i))
			} else if !store.Tripped(err, "room") {
				t.Error(err)
			}
		}
		stored, err := store.Values[string](t.Context(), s, store.Current, store.SQL(`SELECT text FROM notes WHERE x = n ORDER BY n`))
		if diff := cmp.Diff(want, stored); err != nil || diff != "" || len(want) != room {
			t.Errorf("%d were acknowledged: %v %s", len(want), err, diff)
		}
	})
}

func TestManyFailingBatchesKeepNoOtherFromItsCommit(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		together(300, func(i int) {
			err := s.Commit(store.Patiently(t.Context()), store.Interleavable(), note("n"), store.Guard("rare", `?`, i%100 == 0))
			if i%100 == 0 && err != nil || i%100 != 0 && !store.Tripped(err, "rare") {
				t.Errorf("batch %d: %v", i, err)
			}
		})
		if stored := texts(t, s); len(stored) != 3 {
			t.Errorf("%d are stored", len(stored))
		}
	})
}
