package identity

import (
	"context"
	"maps"
	"slices"

	"github.com/rig/rig/internal/store"
)

// Version is the counter that moves with every change to the shared tokens.
const Version = "fleet/tokens"

// stored is a token as a store holds it.
type stored struct {
	Token
	Hash string
}

func readTokens(ctx context.Context, s *store.Store) ([]stored, error) {
	return store.Select(ctx, s, store.Current,
		store.SQL(`SELECT id, hash, name, role, created_by, created_at, expires_at, revoked_at FROM tokens ORDER BY id`),
		func(k *stored) []any {
			return []any{&k.ID, &k.Hash, &k.Name, &k.Role, &k.Creator, &k.CreatedAt, &k.ExpiresAt, &k.RevokedAt}
		})
}

// loadOwn reads the host's own tokens.
func (t *Tokens) loadOwn(ctx context.Context) error {
	own, err := readTokens(ctx, t.host)
	if err == nil {
		t.replace(own, true)
	}
	return err
}

// loadCached reads the shared tokens as the host last saw them, so that they work without quorum.
func (t *Tokens) loadCached(ctx context.Context) error {
	_, _, err := store.First(ctx, t.host, store.Current, store.SQL(`SELECT tokens FROM token_cache`),
		func(*struct{}) []any { return []any{store.JSON(&t.cached)} })
	t.replace(t.cached, false)
	return err
}

// Refresh reads the shared tokens, which other hosts may have changed.
func (t *Tokens) Refresh(ctx context.Context, shared *store.Store) error {
	t.change.Lock()
	defer t.change.Unlock()
	tokens, err := readTokens(ctx, shared)
	if err != nil {
		return err
	}
	if t.replace(tokens, false); slices.Equal(tokens, t.cached) {
		return nil
	}
	// On a full disk the old copy stays until the next change or start.
	if t.host.Commit(ctx, store.SQL(`DELETE FROM token_cache`), store.SQL(`INSERT INTO token_cache VALUES (?)`, store.JSON(tokens))) == nil {
		t.cached = tokens
	}
	return nil
}

// replace puts tokens in the place of the host's own, or of the shared ones.
func (t *Tokens) replace(tokens []stored, local bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.byHash, func(_ string, token Token) bool { return token.Local == local })
	for _, k := range tokens {
		k.hash, k.Local = k.Hash, local
		t.byHash[k.hash] = k.Token
	}
}

// Carried returns the rows that move with a host's data into a fleet's store.
func Carried() []store.Table {
	return []store.Table{{Name: "tokens", Columns: "id, hash, name, role, created_by, created_at, expires_at, revoked_at"}}
}
