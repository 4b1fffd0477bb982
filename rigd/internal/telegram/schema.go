package telegram

import "github.com/rig/rig/internal/store"

// Schema returns the tables, which belong in the shared store. Each row is of one bot, so that another starts afresh.
func Schema() store.Schema {
	return store.Schema{Name: "telegram", Steps: []store.Step{{SQL: []string{
		// next follows the id of the last update that was dealt with.
		`CREATE TABLE telegram_offsets (bot INTEGER NOT NULL UNIQUE, next INTEGER NOT NULL) STRICT`,
		// beat moves while the host's polls succeed. See tenure.go.
		`CREATE TABLE telegram_pollers (bot INTEGER NOT NULL UNIQUE, host TEXT NOT NULL, name TEXT NOT NULL, term INTEGER NOT NULL, beat INTEGER NOT NULL) STRICT`,
		// The messages that still show the buttons of an approval.
		`CREATE TABLE telegram_prompts (bot INTEGER NOT NULL, chat INTEGER NOT NULL, approval TEXT NOT NULL, message INTEGER NOT NULL,
			UNIQUE (bot, chat, approval)) STRICT`,
	}}}}
}

// Carried returns the rows that move with a host's data into a fleet's store.
func Carried() []store.Table {
	return []store.Table{
		{Name: "telegram_offsets", Columns: "bot, next", Replace: true},
		{Name: "telegram_prompts", Columns: "bot, chat, approval, message", Replace: true},
	}
}
