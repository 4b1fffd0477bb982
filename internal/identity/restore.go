package identity

import (
	"context"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/store"
)

// Restore revokes every token in a store that comes from a backup, since any may have been revoked after that was made.
func Restore(ctx context.Context, s *store.Store) (revoked int, err error) {
	tokens, err := readTokens(ctx, s)
	if err != nil {
		return 0, err
	}
	statements := []store.Statement{store.Increment(Version)}
	for _, k := range tokens {
		if k.Usable(now()) == nil {
			revoked++
		}
		if k.RevokedAt.IsZero() {
			k.RevokedAt = now()
			statements = append(append(statements, k.revoke(ctx)...), k.record(ctx, event.TokenRevoked))
		}
	}
	return revoked, s.Commit(ctx, statements...)
}
