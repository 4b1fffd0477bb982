package store_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
)

var engines storetest.Engines

func TestMain(m *testing.M) { engines.Main(m) }

func notes() store.Schema {
	return store.Schema{Name: "notes", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE notes (seq INTEGER PRIMARY KEY, text TEXT, n INTEGER, x REAL) STRICT`,
	}}}}
}

func each(t *testing.T, test func(*testing.T, *store.Store)) {
	engines.Each(t, []store.Schema{notes()}, test)
}

func note(text string) store.Statement { return store.SQL(`INSERT INTO notes (text) VALUES (?)`, text) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func texts(t *testing.T, s *store.Store) []string {
	t.Helper()
	all, err := store.Values[string](t.Context(), s, store.Current, store.SQL(`SELECT text FROM notes ORDER BY seq`))
	must(t, err)
	return all
}

func together(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i) })
	}
	wg.Wait()
}

func TestTextComesBackUnchanged(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		want := []string{"", "x'ff'", "X'00'", "it's", "?", "'); DROP TABLE notes; --", "date('now')", "random()", "日本語 🙂", "a\r\nb", "1.0"}
		for _, text := range want {
			must(t, s.Commit(t.Context(), note(text)))
		}
		if diff := cmp.Diff(want, texts(t, s)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestValuesComeBackUnchanged(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		type row struct {
			Big       int64
			At, Never time.Time
			Real      float64
			Yes       bool
			Zero, Nil *int
			List      []string
			Literal   string
		}
		want := row{Big: 1 << 53, At: time.UnixMilli(1798195616123).UTC(), Real: 1, Yes: true, Zero: new(0), List: []string{"a"}, Literal: "what?"}
		got, _, err := store.First(t.Context(), s, store.Current,
			store.SQL(`SELECT ?, ?, ?, ?, ?, ?, ?, 'what?', ?`, want.Big, want.At, want.Never, want.Real, want.Yes, want.Zero, want.Nil, store.JSON(want.List)),
			func(r *row) []any {
				return []any{&r.Big, &r.At, &r.Never, &r.Real, &r.Yes, &r.Zero, &r.Nil, &r.Literal, store.JSON(&r.List)}
			})
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestWhatAnEngineWouldCorruptIsRefused(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		for _, value := range []any{"a\x00b", "\xff", []byte("blob"), time.Now().UnixNano()} {
			err := s.Commit(t.Context(), note("first"), store.SQL(`INSERT INTO notes (text) VALUES (?)`, value))
			if err == nil || !store.Rejected(err) {
				t.Errorf("binding %q: %v", value, err)
			}
		}
		if got := texts(t, s); len(got) != 0 {
			t.Errorf("stored %q", got)
		}
	})
}

func TestBatchAppliesWholeOrNotAtAll(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		err := s.Commit(t.Context(), note("a"), store.SQL(`UPDATE notes SET n = 1 WHERE text = 'absent'`), store.Changed("held"))
		if !store.Tripped(err, "held") {
			t.Errorf("got %v, want the guard", err)
		}
		if err := s.Commit(t.Context(), note("b"), store.Guard("null", `NULL`)); !store.Tripped(err, "null") {
			t.Errorf("got %v, want an unknown condition to trip", err)
		}
		if err := s.Commit(t.Context(), note("c"), store.SQL(`INSERT INTO absent VALUES (1)`)); err == nil {
			t.Error("bad SQL was accepted")
		}
		if got := texts(t, s); len(got) != 0 {
			t.Errorf("stored %q", got)
		}
	})
}

// None of the batches fails, since on rqlite a group with a failure is committed batch by batch.
func TestConcurrentBatchesShareCommits(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		before := s.Stats()
		together(300, func(i int) {
			if err := s.Commit(t.Context(), note(fmt.Sprint(i))); err != nil {
				t.Errorf("batch %d: %v", i, err)
			}
		})
		if after := s.Stats(); after.Batches-before.Batches != 300 || after.Groups-before.Groups >= 300 {
			t.Errorf("stats went from %+v to %+v; want 300 batches in fewer groups", before, after)
		}
	})
}

func TestOneFailureDoesNotFailItsGroup(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		before := s.Stats()
		together(300, func(i int) {
			err := s.Commit(t.Context(), note(fmt.Sprint(i)), store.Guard("lucky", `?`, i%30 != 0))
			if i%30 == 0 && !store.Tripped(err, "lucky") || i%30 != 0 && err != nil {
				t.Errorf("batch %d: %v", i, err)
			}
		})
		if got := len(texts(t, s)); got != 290 {
			t.Errorf("stored %d rows, want 290", got)
		}
		if after := s.Stats(); after.Batches-before.Batches != 290 {
			t.Errorf("stats went from %+v to %+v; want 290 batches", before, after)
		}
	})
}

func TestRacingClaimsHaveOneWinner(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		must(t, s.Commit(t.Context(), note("prize")))
		var winners atomic.Int32
		together(20, func(i int) {
			err := s.Commit(t.Context(), store.SQL(`UPDATE notes SET n = ? WHERE n IS NULL`, i), store.Changed("free"))
			if err == nil {
				winners.Add(1)
			} else if !store.Tripped(err, "free") {
				t.Error(err)
			}
		})
		if winners.Load() != 1 {
			t.Errorf("%d winners", winners.Load())
		}
	})
}

func TestRetriesOfAnOperationApplyOnce(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		write := func(digest string, i int) (int, error) {
			ctx := store.WithOperation(t.Context(), store.Operation{ID: "op", Digest: digest})
			return store.Once(ctx, s, func() (int, []store.Statement, error) { return i, []store.Statement{note(fmt.Sprint(i))}, nil })
		}
		results := make([]int, 20)
		together(len(results), func(i int) {
			var err error
			if results[i], err = write("same", i); err != nil {
				t.Error(err)
			}
		})
		for _, result := range results {
			if diff := cmp.Diff([]string{fmt.Sprint(result)}, texts(t, s)); diff != "" {
				t.Fatal(diff)
			}
		}
		if _, err := write("other", 99); fault.KindOf(err) != fault.Invalid {
			t.Errorf("another request under the same id: %v", err)
		}

		must(t, s.PruneOperations(t.Context(), time.Now().Add(store.OperationLife-time.Minute)))
		if _, err := write("other", 99); err == nil {
			t.Error("the operation was forgotten early")
		}
		must(t, s.PruneOperations(t.Context(), time.Now().Add(store.OperationLife+time.Minute)))
		if got, err := write("other", 99); err != nil || got != 99 {
			t.Errorf("after its life: %d, %v", got, err)
		}
	})
}

func TestAFailedOperationCanBeRetried(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx := store.WithOperation(t.Context(), store.Operation{ID: "op"})
		for _, ok := range []bool{false, true} {
			_, err := store.Once(ctx, s, func() (int, []store.Statement, error) {
				return 0, []store.Statement{note("a"), store.Guard("ok", `?`, ok)}, nil
			})
			if (err == nil) != ok {
				t.Fatalf("ok=%t: %v", ok, err)
			}
		}
		if got := texts(t, s); len(got) != 1 {
			t.Errorf("stored %q", got)
		}
	})
}

func TestPagesCoverAListOnce(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		for i := range 7 {
			must(t, s.Commit(t.Context(), store.SQL(`INSERT INTO notes (text, n) VALUES (?, ?)`, fmt.Sprint(i), 3<<20)))
		}
		for _, c := range []struct {
			bytes string
			page  store.Page
			want  string
		}{
			{"", store.Page{Limit: 3}, "012|345|6"},
			{"", store.Page{Limit: 7}, "0123456"},
			{"", store.Page{Limit: 4, Newest: true}, "6543|210"},
			{"n", store.Page{}, "01|23|45|6"},
		} {
			list := store.Listing[string]{Table: "notes", Where: store.SQL(`1`), Bytes: c.bytes, Columns: "text", Scan: func(s *string) []any { return []any{s} }}
			var pages []string
			for more := true; more; more = c.page.Cursor != "" {
				items, next, err := list.Page(t.Context(), s, c.page)
				must(t, err)
				pages, c.page.Cursor = append(pages, strings.Join(items, "")), next
			}
			if got := strings.Join(pages, "|"); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		}
	})
}

func TestMigrationsApplyOnceAndRollBackUnlessTheySayNot(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		next := notes()
		next.Steps = append(next.Steps, store.Step{SQL: []string{`ALTER TABLE notes ADD COLUMN extra TEXT`, `INSERT INTO notes (text) VALUES ('v2')`}})
		together(8, func(int) {
			if err := s.Migrate(t.Context(), next); err != nil {
				t.Error(err)
			}
		})
		if diff := cmp.Diff([]string{"v2"}, texts(t, s)); diff != "" {
			t.Error(diff)
		}
		must(t, s.Migrate(t.Context(), notes()))

		next.Steps = append(next.Steps, store.Step{Oldest: 3, SQL: []string{`ALTER TABLE notes DROP COLUMN x`}})
		must(t, s.Migrate(t.Context(), next))
		other := store.Schema{Name: "other", Steps: []store.Step{{SQL: []string{`CREATE TABLE other (n INTEGER) STRICT`}}}}
		err := s.Migrate(t.Context(), other, notes())
		if err == nil || !strings.Contains(err.Error(), "newer version of Rig") {
			t.Errorf("got %v, want a refusal", err)
		}
		if err := s.Commit(t.Context(), store.SQL(`INSERT INTO other VALUES (1)`)); err == nil {
			t.Error("a refused store was migrated in part")
		}
	})
}

func TestAFailedMigrationLeavesNoTrace(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		next := notes()
		next.Steps = append(next.Steps, store.Step{SQL: []string{`CREATE TABLE half (n INTEGER) STRICT`, `nonsense`}})
		if err := s.Migrate(t.Context(), next); err == nil || errors.Is(err, store.GuardError{}) {
			t.Fatalf("got %v", err)
		}
		next.Steps[1].SQL = next.Steps[1].SQL[:1]
		must(t, s.Migrate(t.Context(), next))
	})
}
