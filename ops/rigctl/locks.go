package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) locks() *cobra.Command {
	var wanted client.NewLock
	take := answer(a, "take NAME", "Take a lock on a name or a path, and print its id", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Lock, error) {
			wanted.Name = args[0]
			return rig.Lock(ctx, wanted)
		}, func(l client.Lock) { a.say("%s", l.ID) })
	take.Flags().Var((*duration)(&wanted.Lease), "lease", "how long it lasts unless it is renewed (default 5m)")
	take.Flags().Var((*duration)(&wanted.Wait), "wait", "wait this long for it to be free, up to 5m")

	renew := answer(a, "renew ID", "Make a lock last longer", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Lock, error) {
			return rig.RenewLock(ctx, args[0], time.Duration(wanted.Lease))
		}, func(l client.Lock) { a.say("Held until %s.", clock(l.ExpiresAt)) })
	renew.Flags().Var((*duration)(&wanted.Lease), "lease", "for this long from now (default as before)")

	return listing("locks", a.listLocks, take, renew,
		a.command("release ID", "Release a lock; an operator can release anyone's", cobra.ExactArgs(1), func(ctx context.Context, rig *client.Client, args []string) error {
			return a.done(rig.Unlock(ctx, args[0]), "")
		}))
}

func (a *app) listLocks(use string) *cobra.Command {
	var page client.Page
	command := answer(a, use, "List the locks that are held", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) (client.Locks, error) {
			return rig.Locks(ctx, page)
		},
		func(page client.Locks) {
			table(a, page.Locks, "No locks.", "ID,HOLDER,FENCE,UNTIL,NAME", func(l client.Lock) []string {
				return []string{l.ID, l.Holder, fmt.Sprint(l.Fence), clock(l.ExpiresAt), l.Name}
			})
			a.more(page.NextCursor)
		})
	pageFlags(command, &page, 100)
	return command
}
