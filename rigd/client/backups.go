package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/rig/rig/internal/backupfile"
)

// Backup is a backup that was written and read back.
type Backup struct {
	File string `json:"file"`
	BackupManifest
}

// BackupManifest is what a backup says of itself.
type BackupManifest struct {
	Format         int       `json:"format"`
	At             time.Time `json:"at" doc:"It has every write that was acknowledged before then, unless it is stale."`
	Host           string    `json:"host"`
	Version        string    `json:"version" doc:"Of the Rig that made it."`
	Store          string    `json:"store" doc:"The id of the store's generation."`
	Stale          bool      `json:"stale"`
	LastEvent      time.Time `json:"last_event,omitzero"`
	LedgerHead     string    `json:"ledger_head" doc:"SEQ:HASH"`
	LedgerProblems int       `json:"ledger_problems" doc:"Entries that were edited or are missing, up to 100."`
	Bytes          int64     `json:"bytes" doc:"Of the store, before compression."`
	SHA256         string    `json:"sha256" doc:"Likewise."`
}

// BackUp has the daemon do at once what its schedule of backups does. The file is on the daemon's host.
func (c *Client) BackUp(ctx context.Context) (Backup, error) {
	r := post(nil, "backup")
	r.repeatable = true
	return call[Backup](ctx, c, r)
}

// BackupRequest asks for a backup on the caller's machine.
type BackupRequest struct {
	File     string    // which must not exist
	Stale    bool      // copy the host's own replica, which needs no quorum and may lack recent writes
	Progress io.Writer // gets the bytes too, if it is set
}

// SaveBackup writes a backup to a file, which has its name only once it has been read back.
func (c *Client) SaveBackup(ctx context.Context, r BackupRequest) (Backup, error) {
	q := query{}
	if r.Stale {
		q = q.with("stale", "true")
	}
	m, err := backupfile.Save(r.File, func(w io.Writer) error {
		if r.Progress != nil {
			w = io.MultiWriter(w, r.Progress)
		}
		return c.do(ctx, get(q, "backup"), func(body io.Reader) error {
			_, err := io.Copy(w, body)
			if err != nil && !errors.As(err, new(*fs.PathError)) { // not retried, since bytes would be repeated
				err = fmt.Errorf("the backup broke off, and no file was written: %w", err)
			}
			return err
		})
	})
	return Backup{r.File, BackupManifest(m)}, err
}
