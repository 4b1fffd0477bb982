package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/rig/rig/internal/fault"
)

const (
	maxReaders  = 4
	maxPrepared = 256 // statements kept compiled in each pool; others are compiled at each use
	// lowSpace is the free space below which an I/O error is put down to a full disk.
	lowSpace = 1 << 20
)

// embedded is SQLite in this process: one writer connection and a few readers.
type embedded struct {
	path            string
	writer, readers *pool
	reading         chan struct{} // the queries under way; the pool would serve those that wait in random order
	writing         sync.Mutex    // a transaction is several calls on the writer's one connection
	copies          atomic.Int32  // under way
}

// OpenEmbedded opens the SQLite file at path, creating it if need be.
func OpenEmbedded(name, path string) (*Store, error) {
	e, err := openEmbedded(path)
	if errors.Is(err, errNoSpace) {
		return nil, fault.DiskFull.Errorf("cannot open the %s store at %s: %w; free some space", name, path, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot open the %s store at %s: %w", name, path, err)
	}
	return start(name, e), nil
}

func openEmbedded(path string) (*embedded, error) {
	// SQLite would create the file readable by all, and gives its journal the file's mode.
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = f.Close()
	}
	e := &embedded{path: path, reading: make(chan struct{}, maxReaders)}
	var err error
	e.writer, err = openPool(path, 1, "journal_mode(WAL)", "synchronous(FULL)", "wal_autocheckpoint(4000)", "journal_size_limit(20971520)", "secure_delete(ON)")
	if err != nil {
		return nil, e.explain(err)
	}
	if e.readers, err = openPool(path, maxReaders, "query_only(1)"); err != nil {
		return nil, errors.Join(e.explain(err), e.writer.db.Close())
	}
	return e, nil
}

func (e *embedded) remote() bool { return false }

func (e *embedded) close() error { return errors.Join(e.readers.db.Close(), e.writer.db.Close()) }

// Scrub empties the write-ahead log of an embedded store, which holds what was deleted
// until it is written over. A long query can keep it from doing so. On rqlite it does nothing.
func (s *Store) Scrub(ctx context.Context) {
	if e, ok := s.engine.(*embedded); ok {
		e.scrub(ctx)
	}
}

func (e *embedded) scrub(ctx context.Context) {
	e.writing.Lock()
	defer e.writing.Unlock()
	if e.copies.Load() == 0 { // or it would wait for the copy in vain, and hold up every writer meanwhile
		_ = e.writer.exec(context.WithoutCancel(ctx), SQL(`PRAGMA wal_checkpoint(TRUNCATE)`))
	}
}

func (e *embedded) transact(ctx context.Context, statements []Statement) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	ctx = context.WithoutCancel(ctx) // finishing is quicker than interrupting and rolling back
	err := e.writer.exec(ctx, SQL(`BEGIN IMMEDIATE`))
	for i := 0; err == nil && i < len(statements); i++ {
		if err = e.writer.exec(ctx, statements[i]); err != nil {
			err = statementError{i, e.explain(err)}
		}
	}
	if err == nil {
		err = e.explain(e.writer.exec(ctx, SQL(`COMMIT`)))
	}
	if err != nil {
		_ = e.writer.exec(ctx, SQL(`ROLLBACK`)) // fails when SQLite has already rolled back
	}
	return err
}

// explain recognises a full disk, which SQLite reports under several codes.
func (e *embedded) explain(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	var fs unix.Statfs_t
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_FULL:
		return errNoSpace
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
		return fmt.Errorf(`%w; the file is damaged, so follow "A lost or damaged store" in the manual's operations.md`, err)
	case sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN:
		if unix.Statfs(filepath.Dir(e.path), &fs) == nil && fs.Bavail*uint64(fs.Bsize) < lowSpace {
			return errNoSpace
		}
	}
	return err
}

func (e *embedded) query(ctx context.Context, _ Level, s Statement) ([][]any, error) {
	select {
	case e.reading <- struct{}{}:
		defer func() { <-e.reading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if patienceOf(ctx) == patience { // being able to interrupt it takes two goroutines, and costs more than a quick query
		ctx = context.WithoutCancel(ctx)
	}
	rows, err := e.readers.query(ctx, s)
	if err != nil {
		return nil, errors.Join(ctx.Err(), err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var out [][]any
	targets := make([]any, len(names))
	for rows.Next() {
		row := make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		out = append(out, row)
	}
	return out, rows.Err()
}

// pool is a set of connections that keeps its statements compiled.
type pool struct {
	db       *sql.DB
	mu       sync.Mutex
	prepared map[string]*sql.Stmt
}

func openPool(path string, size int, pragmas ...string) (*pool, error) {
	options := url.Values{"_pragma": append([]string{"busy_timeout(2000)", "temp_store(MEMORY)"}, pragmas...)}
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+"?"+options.Encode())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	if err := db.PingContext(context.Background()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &pool{db: db, prepared: map[string]*sql.Stmt{}}, nil
}

// compiled returns the statement for text, or nil to have the caller run the
// text directly, which also reports why it did not compile.
func (p *pool) compiled(ctx context.Context, text string) *sql.Stmt {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.prepared[text] == nil && len(p.prepared) < maxPrepared {
		if stmt, err := p.db.PrepareContext(ctx, text); err == nil {
			p.prepared[text] = stmt
		}
	}
	return p.prepared[text]
}

func (p *pool) exec(ctx context.Context, s Statement) (err error) {
	if stmt := p.compiled(ctx, s.text); stmt != nil {
		_, err = stmt.ExecContext(ctx, s.args...)
	} else {
		_, err = p.db.ExecContext(ctx, s.text, s.args...)
	}
	return err
}

func (p *pool) query(ctx context.Context, s Statement) (*sql.Rows, error) {
	if stmt := p.compiled(ctx, s.text); stmt != nil {
		return stmt.QueryContext(ctx, s.args...)
	}
	return p.db.QueryContext(ctx, s.text, s.args...)
}
