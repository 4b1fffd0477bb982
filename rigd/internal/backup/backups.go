package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/backupfile"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/watchdog"
)

// provenCounter, in the host store, is the time of the last backup that was verified and handed over.
const provenCounter = "backup/proven"

// Options are what [Backups] needs of the world.
type Options struct {
	Host, Shared *store.Store
	Recorder     *journal.Recorder
	Config       func() *configs.Config
	Environ      []string
	Replicated   bool // the host runs an rqlited of its own, on the disk of its data
}

// Backups makes a host's backups, one at a time. It is safe for concurrent use.
type Backups struct {
	Options
	turn chan struct{}
	wake chan struct{}

	mu      sync.Mutex
	proven  time.Time
	failure error // of the last try
}

// Open loads the time of the last proof, and clears away a copy that a crash left.
func Open(ctx context.Context, opts Options) (*Backups, error) {
	b := &Backups{Options: opts, turn: make(chan struct{}, 1), wake: make(chan struct{}, 1)}
	removeDatabase(b.scratch(string(b.Config().DataDir)))
	millis, err := b.Host.Counter(ctx, provenCounter)
	if at := time.UnixMilli(millis); millis > 0 && at.Before(time.Now()) { // or else the clock was set back, and its age is unknown
		b.proven = at
	}
	return b, err
}

// Observe returns what is known of the capability backup.
func (b *Backups) Observe() watchdog.Observation {
	b.mu.Lock()
	defer b.mu.Unlock()
	o := watchdog.Observation{ProvenAt: b.proven, Failure: b.failure, Evidence: "a backup was written and read back"}
	if c := b.Config().Backup; c != nil && c.Command != nil {
		o.Evidence = "a backup was written, read back and taken by backup.command"
	}
	return o
}

func (b *Backups) takeTurn(ctx context.Context) (leave func(), err error) {
	select {
	case b.turn <- struct{}{}:
		return func() { <-b.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Stream copies and checks the store, and returns the function that writes the backup, which must be called.
// It proves nothing, since the host cannot know what becomes of the bytes.
func (b *Backups) Stream(ctx context.Context, stale bool) (send func(io.Writer) error, err error) {
	leave, err := b.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	c := b.Config()
	dir := string(c.DataDir)
	if own := c.Backup; own != nil && unix.Access(string(own.Dir), unix.W_OK) == nil && b.checkRoom(ctx, string(own.Dir), 1) == nil {
		dir = string(own.Dir) // so that a full data disk can still be backed up
	} else if err := b.checkRoom(ctx, dir, 1); err != nil {
		return nil, err
	}
	s, err := b.snapshot(ctx, dir, stale)
	if err != nil {
		return nil, err
	}
	return func(w io.Writer) error {
		defer s.database.Close()
		if err := s.write(ctx, w); err != nil {
			return err
		}
		b.announce(ctx, s.Manifest, "", "was sent to "+journal.OriginOf(ctx).Actor)
		return nil
	}, nil
}

// note is the data of a backup's events.
type note struct {
	File   string    `json:"file,omitempty"`
	At     time.Time `json:"at,omitzero"`
	Stale  bool      `json:"stale,omitempty"`
	Reason string    `json:"reason"`
}

func (b *Backups) announce(ctx context.Context, m backupfile.Manifest, path, fate string) {
	reason := fmt.Sprintf("a backup %s, %s after it began", fate, unit.Duration(time.Since(m.At)))
	if m.LedgerProblems > 0 {
		reason += `; its ledger is broken, as "rigctl audit verify" shows`
	}
	b.Recorder.Emit(journal.New(ctx, event.BackupMade, "", note{path, m.At, m.Stale, reason}))
}

// CheckDir returns why this user could neither write to a directory nor make it. It changes nothing.
func CheckDir(dir string) error {
	if _, err := os.Lstat(dir); errors.Is(err, os.ErrNotExist) && filepath.Dir(dir) != dir {
		return CheckDir(filepath.Dir(dir))
	} else if err := unix.Access(dir+"/", unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	return nil
}
