// Package backup makes backups of the shared store, on demand and on a schedule, and restores them.
//
// What always holds: a file under a backup's name is whole, and has been read back. Unless it is
// marked stale, it has every write that was acknowledged before it began. A restore gives a data
// directory all of the store or none, and never one in which something could go on unreviewed.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/rig/rig/internal/backupfile"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/internal/store"
)

// snapshot is a checked copy of the store, in a file that has no name any more, and so cannot be left behind.
type snapshot struct {
	backupfile.Manifest
	database *os.File
}

// snapshot copies the store by way of a directory. The caller has the turn, and closes the result's database.
func (b *Backups) snapshot(ctx context.Context, dir string, stale bool) (s snapshot, err error) {
	s.Manifest = backupfile.Manifest{
		At: time.Now().UTC().Truncate(time.Millisecond), Host: b.Config().Host, Version: release.Version(), Stale: stale && b.Shared.Remote(),
	}
	level, before := store.Local, journal.Head{}
	if !s.Stale {
		level = store.Current
		if before, err = journal.HeadOf(ctx, b.Shared); fault.KindOf(err) == fault.Unavailable {
			return s, fmt.Errorf(`%w; "rigctl backup FILE --stale" copies this host's own replica`, err)
		} else if err != nil {
			return s, err
		}
	}
	path := b.scratch(dir)
	removeDatabase(path) // a crash may have left one
	defer removeDatabase(path)
	if err := b.Shared.Copy(ctx, level, path); err != nil {
		return s, err
	} else if err := s.inspect(ctx, path, before); err != nil {
		return s, fmt.Errorf("cannot use the copy of the shared store: %w", err)
	}
	s.database, err = os.Open(path)
	return s, err
}

// scratch returns where this host puts a copy in a directory.
func (b *Backups) scratch(dir string) string {
	return filepath.Join(dir, ".rig-"+b.Config().Host+".copy")
}

func removeDatabase(path string) {
	for _, suffix := range []string{"-journal", "-wal", "-shm", ""} {
		_ = os.Remove(path + suffix) // most are not there
	}
}

// inspect checks a copy, and notes in the manifest what it finds. A broken ledger is no
// reason to go without backups, and a copy of it is evidence, so that is only noted.
func (s *snapshot) inspect(ctx context.Context, path string, before journal.Head) (err error) {
	copied, err := store.OpenEmbedded("copied", path)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, copied.Close()) }()
	if s.Store, err = identify(ctx, copied); err != nil {
		return err
	}
	head, err := journal.HeadOf(ctx, copied)
	if err == nil && head.Seq < before.Seq {
		return fault.Unavailable.Errorf("it lacks writes that were acknowledged, as when rqlite changes its leader; retry")
	}
	verdict, ledgerErr := ledger.Verify(ctx, copied, ledger.Mark{}, s.At)
	s.LastEvent, s.LedgerHead, s.LedgerProblems = head.At, fmt.Sprintf("%d:%s", verdict.Head.Seq, verdict.Head.Hash), len(verdict.Problems)
	return cmp.Or(err, ledgerErr)
}

// identify checks that a store is intact and is Rig's, and returns its id.
func identify(ctx context.Context, s *store.Store) (string, error) {
	if err := s.Intact(ctx); err != nil {
		return "", err
	}
	id, err := journal.KnownIdentity(ctx, s)
	if err == nil && id == "" {
		err = errors.New("it holds none of Rig's data")
	}
	return id, err
}

// write stops when ctx ends, so that a large backup does not hold up the daemon's exit.
func (s snapshot) write(ctx context.Context, w io.Writer) error {
	defer context.AfterFunc(ctx, func() { _ = s.database.Close() })()
	return backupfile.Write(w, s.Manifest, s.database)
}
