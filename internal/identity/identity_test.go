package identity_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store/storetest"
)

func TestTokensAreDroppedAMonthAfterTheyEnd(t *testing.T) {
	const day = 24 * time.Hour
	host := storetest.Embedded(t, journal.Schema(), identity.Schema())
	shared := storetest.Embedded(t, journal.Schema(), identity.Schema(), ledger.Schema())
	tokens, err := identity.Open(t.Context(), host, shared, filepath.Join(t.TempDir(), "owner.token"))
	must(t, err)
	for name, life := range map[string]time.Duration{"lasting": 0, "revoked": 0, "brief": 10 * day, "long": 100 * day} {
		token, _, err := tokens.Mint(t.Context(), name, grant.Watcher, life)
		if must(t, err); name == "revoked" {
			_, err = tokens.Revoke(t.Context(), token.ID)
			must(t, err)
		}
	}
	for _, step := range []struct {
		after time.Duration
		want  []string
	}{
		{29 * day, []string{"brief", "lasting", "long", "owner", "revoked"}},
		{31 * day, []string{"brief", "lasting", "long", "owner"}},
		{41 * day, []string{"lasting", "long", "owner"}},
		{999 * day, []string{"lasting", "owner"}},
	} {
		must(t, tokens.Prune(t.Context(), time.Now().Add(step.after)))
		var names []string
		for _, token := range tokens.List() {
			names = append(names, token.Name)
		}
		if slices.Sort(names); !slices.Equal(names, step.want) {
			t.Errorf("after %s there are %v, and not %v", step.after, names, step.want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
