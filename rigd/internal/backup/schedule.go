package backup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/backupfile"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	// lookEvery bounds how late a slot is after the clock has jumped, or the machine has slept.
	lookEvery = time.Minute
	// A failure is retried after a pause that doubles between these two, or at the next slot.
	firstRetry = 5 * time.Second
	lastRetry  = time.Hour
	// outagePause is the time between looks at a store that has no quorum, which cost nothing.
	outagePause = time.Second
)

// Reconsider says that the configuration may have changed.
func (b *Backups) Reconsider() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// Run makes the backups that the configuration asks for, until ctx ends.
func (b *Backups) Run(ctx context.Context) {
	var last *configs.Backup
	var due time.Time
	var retry time.Duration
	for ctx.Err() == nil {
		switch c := b.Config().Backup; {
		case c == nil:
			due = time.Now().Add(lookEvery)
		case c != last || !time.Now().Before(due): // a reload may be the cure of a failure
			next, err := b.Pass(ctx, c)
			switch last, due = c, next.Round(0); {
			case err == nil:
				retry = 0
			case b.Shared.Outage() != nil:
				due = time.Now().Add(outagePause)
			default:
				retry = min(max(2*retry, firstRetry), lastRetry)
				due = time.Now().Add(min(retry, time.Until(c.After(time.Now()))))
			}
		}
		select {
		case <-ctx.Done():
		case <-b.wake:
		case <-time.After(min(time.Until(due), lookEvery)):
		}
	}
}

// Pass does what is due, and returns when more is. What that is follows from the files and the last proof, so
// a slot that was missed is made up once, and a backup that the command has not taken is offered again and not made anew.
func (b *Backups) Pass(ctx context.Context, c *configs.Backup) (next time.Time, err error) {
	err = b.attempt(ctx, func() error {
		id, err := journal.Identity(ctx, b.Shared)
		if err != nil {
			return err
		}
		proven, newest := b.Observe().ProvenAt, b.newest(c, id)
		last := proven // the command may have moved the file away
		if newest.At.After(proven) {
			last = newest.At
		}
		if next = c.After(last); last.IsZero() || !next.After(time.Now()) || last != proven && !whole(newest) {
			newest, err = b.write(ctx, c)
		} else if last.Equal(proven) {
			return nil
		}
		if next = c.After(newest.At); err != nil {
			return err
		}
		return b.handOver(ctx, c, newest)
	})
	return next, err
}

func whole(f File) bool {
	_, err := backupfile.Verify(f.Path)
	return err == nil
}

// Now does at once what the schedule does at a slot.
func (b *Backups) Now(ctx context.Context) (f File, err error) {
	c := b.Config().Backup
	if c == nil {
		return f, fault.Conflict.Errorf(`this host's configuration has no backup.dir; add one, or name a file, as in "rigctl backup FILE"`)
	}
	err = b.attempt(ctx, func() (err error) {
		if f, err = b.write(ctx, c); err != nil {
			return err
		}
		return b.handOver(ctx, c, f)
	})
	return f, err
}

// attempt does some work in its turn, and keeps the outcome for the capability. A failure leaves an
// event unless it is the last one over again, or an outage, which the fleet reports.
func (b *Backups) attempt(ctx context.Context, work func() error) error {
	leave, err := b.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err = work(); err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil && fmt.Sprint(err) != fmt.Sprint(b.failure) && b.Shared.Outage() == nil {
		b.Recorder.Emit(journal.New(ctx, event.BackupFailed, "", note{Reason: strings.ToValidUTF8(err.Error(), "\uFFFD")}))
	}
	b.failure = err
	return err
}

// write puts a new backup in the directory.
func (b *Backups) write(ctx context.Context, c *configs.Backup) (f File, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout.Duration(), fault.Conflict.Errorf("cannot write a backup within %s; raise backup.timeout", c.Timeout))
	defer cancel()
	if err := os.MkdirAll(string(c.Dir), 0o700); err != nil {
		return f, fault.Conflict.Errorf("cannot use backup.dir: %w; change it, or who may write there", err)
	}
	b.dropDrafts(c)
	if err := b.checkRoom(ctx, string(c.Dir), 2); err != nil { // the copy, and the backup that is packed from it
		return f, err
	}
	s, err := b.snapshot(ctx, string(c.Dir), false)
	if err != nil {
		return f, cmp.Or(context.Cause(ctx), err)
	}
	defer s.database.Close()
	f.Path = pathOf(c, s.Manifest)
	if f.Manifest, err = backupfile.Save(f.Path, func(w io.Writer) error { return s.write(ctx, w) }); err != nil {
		return f, cmp.Or(context.Cause(ctx), err)
	}
	return f, nil
}

// handOver gives a backup to the command, if there is one, and then counts it as proof. Old backups are dropped
// first, since the command may fail for days, and a failure to drop them holds nothing up.
func (b *Backups) handOver(ctx context.Context, c *configs.Backup, f File) error {
	if err := b.prune(c, f); err != nil {
		b.Recorder.Emit(journal.New(ctx, event.BackupFailed, "", note{Reason: strings.ToValidUTF8(err.Error(), "\uFFFD")}))
	}
	if c.Command != nil {
		if err := b.runCommand(ctx, c, f.Path); err != nil {
			return fault.Conflict.Errorf("the backup is in %s, but backup.command did not take it: %w", c.Dir, err)
		}
	}
	b.Recorder.Record(journal.Entry{Statements: []store.Statement{store.Set(provenCounter, f.At.UnixMilli())}})
	b.announce(ctx, f.Manifest, f.Path, "is in "+f.Path)
	_ = b.Recorder.Save(ctx, journal.Entry{}) // so that a crash takes no proof back; on a full disk it stays queued
	b.mu.Lock()
	defer b.mu.Unlock()
	b.proven = f.At
	return nil
}
