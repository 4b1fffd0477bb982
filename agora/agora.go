// Package agora is the coordination board: mail, topics, tasks, locks and schedules, and the
// approvals, effects, file plans and budgets that govern what agents do outside Rig.
//
// What always holds:
//
//   - Mail that was accepted is delivered at least once, to one reader at a time, unless it expires.
//   - A task or a lock has one holder, and a former holder's changes are refused.
//   - A slot of a schedule is consumed in the batch that creates its work.
//   - An approval is redeemed once, for the action that was approved, and no budget is overspent.
//
// Each of these is a guard in the write itself, so it holds across hosts. Reads before a write
// only choose what to try, or explain a refusal.
package agora

import (
	"context"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/store"
)

// Directory tells Agora who exists. Its errors can be shown to the caller.
type Directory interface {
	// Inbox returns the limits of an entity's or a person's inbox.
	Inbox(name string) (configs.Inbox, error)
	Spec(entity string) (configs.Entity, error)
	Entities() []configs.Entity
	Holder(name string, role grant.Role) (grant.Holder, error)
}

// Host is what Agora asks of the machine that it runs on.
type Host interface {
	Directory
	Limits() configs.Agora
	Halts() halt.Orders
	// Tends reports whether an entity's schedules and unknown effects fall to this host now.
	Tends(entity string) bool
	// Exec runs a command as the entity. An error has an ExitCode method if the command ended by itself.
	Exec(ctx context.Context, spec *configs.Entity, command configs.Command) (output string, err error)
	// Files works on a file plan as the entity's user.
	Files(ctx context.Context, spec *configs.Entity, r fileplan.Request) (fileplan.Result, error)
}

// Agora acts on behalf of callers, under their grants.
type Agora struct {
	store *store.Store
	host  Host
	now   func() time.Time
	desks desks

	inboxes, topics, queues signals
	subjects                signals    // all else that can be waited for
	listener                func(Hint) // may be nil
	hint                    func(Hint) // nil on one host
}

// New returns an Agora on a store that has been migrated to [Schema], and to those of the journal, the ledger and halts.
func New(s *store.Store, host Host, now func() time.Time) *Agora {
	return &Agora{store: s, host: host, now: now, desks: desks{byHolder: map[string]desk{}}}
}
