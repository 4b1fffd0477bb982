package identity

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// ensureOwner replaces the owner token unless its file holds one that works. So
// deleting the file and restarting rotates it, and a crash between the store and
// the file mends itself.
func (t *Tokens) ensureOwner(ctx context.Context) error {
	text, err := os.ReadFile(t.ownerFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the owner token: %w", err)
	}
	if token, ok := t.Find(Hash(strings.TrimSpace(string(text)))); ok && token.Local && token.Usable(time.Now()) == nil {
		return nil
	}
	return t.replaceOwner(ctx)
}

func (t *Tokens) replaceOwner(ctx context.Context) error {
	token, secret := newToken(ctx, ident.Owner, grant.Owner, 0)
	var statements []store.Statement
	for _, old := range t.List() {
		if old.Local && old.RevokedAt.IsZero() {
			old.RevokedAt = token.CreatedAt
			statements = append(statements, old.revoke(ctx)...)
		}
	}
	// The secret reaches the disk first: on a full one, the old token must keep working.
	draft := t.ownerFile + ".new"
	defer os.Remove(draft)
	if err := writeSynced(draft, secret+"\n"); err != nil {
		return fmt.Errorf("cannot write the owner token: %w", err)
	}
	if err := t.host.Commit(ctx, append(statements, token.insert(ctx)...)...); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, t.ownerFile), t.loadOwn(ctx))
}

func writeSynced(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
