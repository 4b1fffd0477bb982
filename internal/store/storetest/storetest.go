// Package storetest runs a test on each engine: embedded SQLite, and a real
// three-node rqlite reached through a follower.
package storetest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"github.com/rig/rig/internal/store"
)

// Engines gives a package's tests their stores. The tests share one cluster,
// which starts at first use, so they must not run in parallel.
type Engines struct {
	cluster *Cluster
}

// Main runs a package's tests, stops the cluster, checks for leaked goroutines and exits.
func (e *Engines) Main(m *testing.M) {
	code := m.Run()
	if e.cluster != nil {
		e.cluster.Stop()
	}
	if err := goleak.Find(); err != nil && code == 0 {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// Each runs test on a fresh store of each engine, migrated to the schemas.
func (e *Engines) Each(t *testing.T, schemas []store.Schema, test func(*testing.T, *store.Store)) {
	t.Run("embedded", func(t *testing.T) { test(t, Embedded(t, schemas...)) })
	t.Run("rqlite", func(t *testing.T) { test(t, Rqlite(t, e.Follower(t), schemas...)) })
}

// Follower empties the cluster and returns the URL of a node that does not lead it.
func (e *Engines) Follower(t *testing.T) string {
	t.Helper()
	binary := Rqlited(t)
	if e.cluster == nil {
		var err error
		if e.cluster, err = StartCluster(binary, 3); err != nil {
			t.Fatal(err)
		}
	}
	url := e.cluster.Follower(t).URL
	s, err := store.OpenRqlite("test", At(url))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	empty(t, s)
	return url
}

// Embedded opens a fresh embedded store.
func Embedded(t testing.TB, schemas ...store.Schema) *store.Store {
	t.Helper()
	s, err := store.OpenEmbedded("test", filepath.Join(t.TempDir(), "test.db"))
	return ready(t, s, err, schemas)
}

// Rqlite opens a store on the node at url.
func Rqlite(t testing.TB, url string, schemas ...store.Schema) *store.Store {
	t.Helper()
	s, err := store.OpenRqlite("test", At(url))
	return ready(t, s, err, schemas)
}

// At describes a cluster that needs no login.
func At(urls ...string) store.Rqlite { return store.Rqlite{URLs: func() []string { return urls }} }

func ready(t testing.TB, s *store.Store, err error, schemas []store.Schema) *store.Store {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := s.Migrate(context.Background(), schemas...); err != nil {
		t.Fatal(err)
	}
	return s
}

// empty drops every table but the one that each batch writes to.
func empty(t *testing.T, s *store.Store) {
	t.Helper()
	_ = s.Migrate(t.Context()) // founds a new cluster; a used one may refuse, and is founded already
	// A virtual table takes its shadow tables along, so it goes first.
	tables, err := store.Values[string](t.Context(), s, store.Current,
		store.SQL(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('sqlite_sequence', 'operations') ORDER BY rootpage`))
	if err != nil {
		t.Fatal(err)
	}
	statements := []store.Statement{store.SQL(`DELETE FROM operations`)}
	for _, table := range tables {
		statements = append(statements, store.SQL(`DROP TABLE IF EXISTS `+table))
	}
	if err := s.Commit(t.Context(), statements...); err != nil {
		t.Fatal(err)
	}
}
