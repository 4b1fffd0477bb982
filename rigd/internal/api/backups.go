package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/backup"
)

const gzipped = "application/gzip"

// Backups makes backups.
type Backups = *backup.Backups

type backupQuery struct {
	Stale bool `query:"stale" doc:"Copy this host's own replica, which needs no quorum and may lack recent writes."`
}

func (a *API) routeBackups() {
	download := operation("GET /v1/backup", "download-backup", "Make a backup of the shared store, and stream it")
	download.Responses = map[string]*huma.Response{"200": {
		Description: "OK", Content: map[string]*huma.MediaType{gzipped: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}},
	}}
	huma.Register(a.huma, download, a.downloadBackup)

	now := creating(operation("POST /v1/backup", "back-up", "Make a backup now as the schedule would: in backup.dir, and handed to backup.command"))
	now.Parameters = nil // a second backup does no harm, so it needs no key
	handle(a, now, needing(grant.Backup, func(ctx context.Context, _ *struct{}) (client.Backup, error) {
		f, err := a.Backups.Now(ctx)
		return client.Backup{File: f.Path, BackupManifest: client.BackupManifest(f.Manifest)}, err
	}))
}

func (a *API) downloadBackup(ctx context.Context, in *backupQuery) (*huma.StreamResponse, error) {
	c := callerOf(ctx)
	if err := cmp.Or(c.Require(grant.Backup, grant.Everything), a.requireQuorum(c)); err != nil {
		return nil, a.problem(ctx, err)
	}
	send, err := a.Backups.Stream(ctx, in.Stale)
	if err != nil {
		return nil, a.problem(ctx, err)
	}
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		_, w := humago.Unwrap(stream)
		w.Header().Set("Content-Type", gzipped)
		w.Header().Set("Content-Disposition", "attachment")
		if send(patientWriter{w}) != nil {
			panic(http.ErrAbortHandler) // see streamOf
		}
	}}, nil
}
