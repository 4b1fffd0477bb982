package ledger_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// chain returns a ledger of five entries that hosts have raced to write and seal, and its head.
func chain(t *testing.T) (*store.Store, ledger.Mark) {
	s := storetest.Embedded(t, ledger.Schema())
	var hosts sync.WaitGroup
	for i := range 5 {
		hosts.Go(func() {
			must(t, s.Commit(t.Context(), ledger.Add(t.Context(), "approval.approved", "ann", fmt.Sprint(i), ledger.Digest(i))))
			must(t, ledger.Seal(t.Context(), s))
		})
	}
	hosts.Wait()
	return s, verify(t, s, ledger.Mark{}, "")
}

func verify(t *testing.T, s *store.Store, witness ledger.Mark, want string) ledger.Mark {
	t.Helper()
	return verifyAt(t, s, witness, time.Now(), want)
}

func verifyAt(t *testing.T, s *store.Store, witness ledger.Mark, now time.Time, want string) ledger.Mark {
	t.Helper()
	v, err := ledger.Verify(t.Context(), s, witness, now)
	must(t, err)
	if got := strings.Join(v.Problems, "; "); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("the problems are %q, want %q", got, want)
	}
	return v.Head
}

func TestVerifyNamesAnEntryThatWasEditedOrIsMissing(t *testing.T) {
	for tampering, want := range map[string]string{
		`UPDATE ledger SET actor = 'another' WHERE seq = 3`:          "entry 3 was edited",
		`UPDATE ledger SET digest = '' WHERE seq = 5`:                "entry 5 was edited",
		`UPDATE ledger SET hash = NULL WHERE seq = 2`:                "entry 2 was edited",
		`DELETE FROM ledger WHERE seq = 1`:                           "entry 1 is missing",
		`DELETE FROM ledger WHERE seq IN (2, 3)`:                     "entries 2 to 3 are missing",
		`DELETE FROM ledger WHERE seq = 5`:                           "entry 5 is missing",
		`INSERT INTO ledger VALUES (0, 0, 'a', 'k', '', '', '', '')`: "entry 0 is before the checkpoint",
		`DELETE FROM ledger`:                                         "entries 1 to 5 are missing",
	} {
		s, _ := chain(t)
		must(t, s.Commit(t.Context(), store.SQL(tampering)))
		verify(t, s, ledger.Mark{}, want)
	}
}

func TestOnlyAHeadKeptElsewhereShowsAChainThatWasMadeAnew(t *testing.T) {
	s, head := chain(t)
	must(t, s.Commit(t.Context(), store.SQL(`UPDATE ledger SET hash = NULL, actor = 'another'`), store.SQL(`UPDATE ledger_marks SET seq = 0, hash = ''`)))
	verify(t, s, ledger.Mark{}, "")
	verify(t, s, head, "not the one whose hash was noted")
}

func TestAPrunedChainStillVerifiesAndABrokenOneIsNotPruned(t *testing.T) {
	s, head := chain(t)
	later := time.Now().Add(ledger.MaxAge + time.Hour)
	must(t, ledger.Prune(t.Context(), s, later))
	must(t, s.Commit(t.Context(), ledger.Add(t.Context(), "effect.done", "ann", "6", "")))
	verifyAt(t, s, head, later, "")
	verify(t, s, head, "up to 4 were dropped before their time")
	if entries, _, err := ledger.List(t.Context(), s, "", store.Page{}); len(entries) != 2 || err != nil {
		t.Errorf("%d entries are left, %v", len(entries), err)
	}
	must(t, s.Commit(t.Context(), store.SQL(`UPDATE ledger SET kind = 'effect.failed' WHERE seq = 6`)))
	if err := ledger.Prune(t.Context(), s, later); err == nil {
		t.Error("the evidence was pruned")
	}
	verifyAt(t, s, head, later, "entry 6 was edited")
}
