package main

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/loom"
)

// direct writes the rows that rigd would, by the same code, with no HTTP and one transaction for each operation.
// SQLite has one writer, and so one store; on rqlite each client has its own.
type direct struct {
	stores []*store.Store
	agoras []*agora.Agora
	looms  []*loom.Loom
}

func newDirect(stores ...*store.Store) direct {
	d := direct{stores: stores}
	for _, s := range stores {
		s.Ungroup()
		d.agoras, d.looms = append(d.agoras, agora.New(s, anyone{}, time.Now)), append(d.looms, loom.New(s, anyone{}, time.Now))
	}
	return d
}

func openEmbedded(path string) direct {
	s := must(store.OpenEmbedded("shared", path))
	check(s.Migrate(context.Background(), journal.Schema(), loom.Schema(), agora.Schema(), ledger.Schema(), halt.Schema()))
	return newDirect(s)
}

func openRqlite(url string) direct {
	var stores []*store.Store
	for range clients {
		stores = append(stores, must(store.OpenRqlite("shared", storetest.At(url))))
	}
	return newDirect(stores...)
}

func (d direct) close() {
	for _, s := range d.stores {
		check(s.Close())
	}
}

func (d direct) do(i int, write func(ctx context.Context, n int, owner grant.Holder) error) error {
	n := i % len(d.stores)
	ctx := journal.WithOrigin(context.Background(), journal.Origin{Host: "bench", Actor: "owner", Trace: journal.NewTrace()})
	ctx = store.WithOperation(ctx, store.Operation{ID: (rand.Text() + rand.Text() + rand.Text())[:64], Digest: (rand.Text() + rand.Text() + rand.Text())[:64]})
	return write(ctx, n, grant.Holder{Name: "owner", Role: grant.Owner, Grants: grant.Owner.Grants()})
}

func (d direct) send(i int) error {
	return d.do(i, func(ctx context.Context, n int, owner grant.Holder) error {
		_, err := d.agoras[n].Send(ctx, owner, agora.Letter{To: inbox(i), Body: payload()})
		return err
	})
}

func (d direct) remember(i int) error {
	return d.do(i, func(ctx context.Context, n int, owner grant.Holder) error {
		_, err := d.looms[n].Write(ctx, owner, loom.Draft{Entity: inbox(i), Text: payload()})
		return err
	})
}

// anyone says that every name is an entity, which is all that these two writes ask.
type anyone struct{ agora.Host }

func (anyone) Inbox(string) (configs.Inbox, error) {
	return configs.Inbox{MaxMessages: 1e7, MaxBytes: 1 << 30, MaxAttempts: 5}, nil
}
func (anyone) Spec(string) (configs.Entity, error)   { return configs.DefaultEntity(), nil }
func (anyone) Limits() configs.Agora                 { return configs.DefaultAgora() }
func (anyone) Memory(string) (configs.Memory, error) { return configs.DefaultEntity().Memory, nil }
func (anyone) Spaces(string) []string                { return nil }
func (anyone) Secrets(string) []string               { return nil }
func (anyone) Loom() configs.Loom                    { return configs.Loom{} }
