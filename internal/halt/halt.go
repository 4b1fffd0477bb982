// Package halt holds the orders by which people stop an entity, or the whole fleet, until they say otherwise.
//
// An order has to work without quorum, so no one store owns it. Every host keeps all orders, as does the
// shared store, and any two copies merge: for each target the later order wins, and of two at once the halt.
package halt

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// Schema returns the table, which both stores have.
func Schema() store.Schema {
	return store.Schema{Name: "halt", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE halts (target TEXT PRIMARY KEY, stamp INTEGER NOT NULL, halted INTEGER NOT NULL, actor TEXT NOT NULL, reason TEXT NOT NULL) STRICT`,
	}}}}
}

// Order halts a target, or lets it resume.
type Order struct {
	Target string `json:"target"` // an entity, or [grant.Everything]
	Stamp  int64  `json:"stamp"`  // milliseconds, and later than any order that its host knew for the target
	Halted bool   `json:"halted"`
	Actor  string `json:"actor"`
	Reason string `json:"reason,omitempty"`
}

func (o Order) outranks(other Order) bool {
	return o.Stamp > other.Stamp || o.Stamp == other.Stamp && o.Halted && !other.Halted
}

func (o Order) String() string {
	text := map[bool]string{true: "halted", false: "resumed"}[o.Halted]
	if o.Target == grant.Everything {
		text = "the fleet was " + text
	}
	if text += " by " + o.Actor; o.Reason != "" {
		text += fmt.Sprintf(" (%s)", o.Reason)
	}
	return text
}

// Save returns the statement that stores the order, unless a later one is there.
func (o Order) Save() store.Statement {
	return store.SQL(`INSERT INTO halts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
		SET (stamp, halted, actor, reason) = (excluded.stamp, excluded.halted, excluded.actor, excluded.reason)
		WHERE (excluded.stamp, excluded.halted) > (stamp, halted)`, o.Target, o.Stamp, o.Halted, o.Actor, o.Reason)
}

// Clear returns the statement that drops every order.
func Clear() store.Statement { return store.SQL(`DELETE FROM halts WHERE true`) }

// Orders are the latest for each target. They are never changed, only replaced.
type Orders map[string]Order

// Read returns the orders in a store.
func Read(ctx context.Context, s *store.Store) (Orders, error) {
	rows, err := store.Select(ctx, s, store.Current, store.SQL(`SELECT target, stamp, halted, actor, reason FROM halts`),
		func(o *Order) []any { return []any{&o.Target, &o.Stamp, &o.Halted, &o.Actor, &o.Reason} })
	return Orders{}.With(rows...), err
}

// With returns the orders with some more, of which none may be outranked.
func (all Orders) With(news ...Order) Orders {
	next := Orders{}
	maps.Copy(next, all)
	for _, o := range news {
		next[o.Target] = o
	}
	return next
}

// Beyond returns the orders that other has yet to learn.
func (all Orders) Beyond(other Orders) (news []Order) {
	for _, target := range slices.Sorted(maps.Keys(all)) {
		if all[target].outranks(other[target]) {
			news = append(news, all[target])
		}
	}
	return news
}

// Of returns the order that halts an entity, if one does.
func (all Orders) Of(entity string) (Order, bool) {
	if o := all[entity]; o.Halted {
		return o, true
	}
	return all[grant.Everything], all[grant.Everything].Halted
}

// Guard aborts a batch if the store knows that the entity is halted.
func Guard(name, entity string) store.Statement {
	return store.Guard(name, `NOT EXISTS (SELECT 1 FROM halts WHERE target IN (?, ?) AND halted)`, entity, grant.Everything)
}
