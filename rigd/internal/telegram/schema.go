// Package telegram relays between a bot and the fleet.
package telegram

import "github.com/rig/rig/internal/store"

// Schema returns the tables, which belong in the shared store.
func Schema() store.Schema { return store.Schema{Name: "telegram"} }

// Carried returns the rows that move with a host's data into a fleet's store.
func Carried() []store.Table { return nil }
