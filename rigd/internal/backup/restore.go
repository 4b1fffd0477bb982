package backup

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/backupfile"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/work"
)

// Restore makes the store of a new generation from a backup. It works on a draft, which it removes unless it succeeds.
func Restore(ctx context.Context, file, draft string, schemas []store.Schema) (r backupfile.Restored, err error) {
	removeDatabase(draft)
	defer func() {
		if err != nil {
			removeDatabase(draft)
		}
	}()
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return r, err
	}
	r.Backup, err = backupfile.Extract(file, f)
	if err = cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return r, err
	}
	s, err := store.OpenEmbedded("restored", draft)
	if err != nil {
		return r, err
	}
	if _, err = identify(ctx, s); err == nil {
		err = s.Migrate(ctx, schemas...)
	}
	if err == nil {
		err = renew(journal.WithOrigin(ctx, journal.Origin{Host: r.Backup.Host, Actor: journal.Daemon, Trace: journal.NewTrace()}), s, &r)
	}
	if err = cmp.Or(err, s.Close()); err != nil {
		return r, err
	}
	// Closing folds the log into the file, and says nothing if it could not. The file alone would be the backup as it was.
	if _, err := os.Stat(draft + "-wal"); err == nil {
		return r, fmt.Errorf("cannot finish %s; its disk may be full", draft)
	}
	return r, nil
}

// renew starts the new generation, and has each package void what it has open.
func renew(ctx context.Context, s *store.Store, r *backupfile.Restored) error {
	head, err := journal.HeadOf(ctx, s)
	if err = cmp.Or(err, s.Commit(ctx, journal.NewIdentity())); err != nil {
		return err
	}
	cursor, err := agora.BridgeCursor(ctx, s) // it is kept under the identity, and history must not be posted again
	if err != nil {
		return err
	}
	now, m := time.Now(), r.Backup
	revoked, tokenErr := identity.Restore(ctx, s)
	review, agoraErr := agora.Restore(ctx, s, now)
	hosts, fleetErr := fleet.Restore(ctx, s, now)
	r.Hosts, r.Tokens = append([]string{}, hosts...), revoked
	r.Approvals, r.Effects, r.Plans, r.Schedules, r.Messages, r.Tasks = review.Approvals, review.Effects, review.Plans, review.Schedules, review.Messages, review.Tasks
	reason := fmt.Sprintf("restored from the backup that %s made at %s", m.Host, m.At.UTC().Format(time.RFC3339))
	return cmp.Or(tokenErr, agoraErr, fleetErr, work.Restore(ctx, s), s.Commit(ctx, store.Set(cursor, head.Seq),
		journal.New(ctx, event.BackupRestored, "", note{At: m.At, Stale: m.Stale, Reason: reason}).Statement(),
		ledger.Add(ctx, string(event.BackupRestored), "", m.Store, m.SHA256)))
}
