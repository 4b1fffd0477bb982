package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) audit() *cobra.Command {
	var head string
	verify := a.waitingCommand("verify", "Follow the ledger's chain, and name each entry that was edited or is missing", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			audit, err := rig.Audit(ctx, head)
			if err != nil {
				return err
			}
			err = a.show(audit, func() {
				for _, problem := range audit.Problems {
					a.say("%s", problem)
				}
				if len(audit.Problems) == 0 {
					a.say("The ledger is whole: %s checked, %d pruned before.\nhead: %s", counted(audit.Entries, "entry", "entries"), audit.Pruned, audit.Head)
				}
			})
			if err == nil && len(audit.Problems) > 0 {
				err = errors.New("the ledger does not verify; someone has changed the store behind Rig's back")
			}
			return err
		})
	verify.Flags().StringVar(&head, "head", "", "the head that an earlier verification printed, which the chain must still pass through")
	return listing("audit [NAME]", a.listLedger, verify)
}

func (a *app) listLedger(use string) *cobra.Command {
	var page client.Page
	command := answer(a, use, "List the ledger's latest decisions, effects and changes to grants", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Ledger, error) {
			return rig.Ledger(ctx, optional(args), true, page)
		}, func(page client.Ledger) {
			table(a, page.Entries, "No entries.", "SEQ,TIME,ACTOR,KIND,ENTITY,SUBJECT,DIGEST", func(e client.LedgerEntry) []string {
				return []string{fmt.Sprint(e.Seq), clock(e.At), e.Actor, e.Kind, e.Entity, e.Subject, fmt.Sprintf("%.12s", e.Digest)}
			})
			a.more(page.NextCursor)
		})
	pageFlags(command, &page, 50)
	return command
}
