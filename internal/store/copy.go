package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/rig/rig/internal/fault"
)

const (
	backupPath = "/db/backup"
	// copySilence is how long rqlite may send nothing. It makes its whole copy before it sends any.
	copySilence = 10 * time.Minute
)

// Copy writes the database, as it is at one moment, to a new SQLite file. It holds up no writer, and leaves out
// what was deleted. At [Local], it is the first node's own replica. rqlite can break a copy off
// under status 200, so a caller has to try the file with [Store.Intact].
func (s *Store) Copy(ctx context.Context, level Level, path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = cmp.Or(s.engine.copy(ctx, level, f), f.Close())
	}
	switch {
	case errors.Is(err, errNoSpace) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return fault.DiskFull.Errorf("cannot copy the %s store: %s has no room for it; free some space and retry", s.name, filepath.Dir(path))
	case Misconfigured(err): // no retry will help
		return fault.Conflict.Errorf("cannot copy the %s store: %w", s.name, err)
	case err != nil:
		return s.describe("copy", cmp.Or(ctx.Err(), err))
	}
	return nil
}

// Intact has SQLite check every page and index.
func (s *Store) Intact(ctx context.Context) error {
	finding, err := Value[string](Patiently(ctx), s, Local, SQL(`PRAGMA integrity_check(1)`))
	if err == nil && finding != "ok" {
		err = fmt.Errorf("the %s store is damaged: %s", s.name, oneLine(finding))
	}
	return err
}

// copy is one long read, on a connection of its own.
func (e *embedded) copy(ctx context.Context, _ Level, to *os.File) error {
	reader, err := openPool(e.path, 1)
	if err != nil {
		return e.explain(err)
	}
	e.copies.Add(1)
	_, err = reader.db.ExecContext(ctx, `VACUUM INTO ?`, "file:"+(&url.URL{Path: to.Name()}).EscapedPath())
	err = cmp.Or(e.explain(err), reader.db.Close())
	e.copies.Add(-1)
	e.scrub(ctx) // for those who asked meanwhile
	return err
}

func (e *rqlite) copy(ctx context.Context, level Level, to *os.File) (err error) {
	// Without vacuum, rqlite sends the main file alone, even when it could not fold its log into that.
	query, urls := "?vacuum&timeout=24h", e.urls()
	if level == Local {
		query, urls = query+"&noleader", urls[:1]
	}
	turn := int(e.preferred.Load())
	for i := range urls {
		var begun int64
		if begun, err = e.download(ctx, strings.TrimSuffix(urls[(turn+i)%len(urls)], "/")+backupPath+query, to); err == nil || begun > 0 {
			break
		}
	}
	return err
}

func (e *rqlite) download(ctx context.Context, address string, to io.Writer) (int64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(copySilence, cancel)
	defer stalled.Stop()
	ctx, failure := watchExchange(ctx)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil { // err would quote the URL, and so its password
		return 0, errors.New("an rqlite URL is malformed")
	}
	response, err := e.client.Do(request)
	if err != nil {
		return 0, failure.silence(request.URL.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	n, err := io.Copy(io.MultiWriter(to, heartbeat{stalled}), response.Body)
	if err != nil && !errors.As(err, new(*os.PathError)) {
		err = silence{host: request.URL.Host, cause: "broke off (" + oneLine(err.Error()) + ")"}
	}
	return n, err
}

// heartbeat puts a timer off whenever bytes arrive.
type heartbeat struct{ stalled *time.Timer }

func (h heartbeat) Write(p []byte) (int, error) {
	h.stalled.Reset(copySilence)
	return len(p), nil
}
