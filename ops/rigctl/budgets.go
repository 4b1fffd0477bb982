package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) budgets() *cobra.Command {
	var s client.Spending
	reserve := answer(a, "reserve AMOUNT UNIT", "Set an amount aside, and print the reservation's id", cobra.ExactArgs(2),
		func(ctx context.Context, rig *client.Client, args []string) (_ client.Reservation, err error) {
			if s.Money, err = moneyOf(args[0], args[1]); err != nil {
				return client.Reservation{}, err
			}
			return rig.Reserve(ctx, s)
		}, func(r client.Reservation) { a.say("%s", r.ID) })
	reserve.Flags().StringVar(&s.Task, "task", "", "the `ID` of the claimed task whose budget is charged too (default the last)")
	reserve.Flags().StringVar(&s.Note, "note", "", "what it is for")
	closed := func(r client.Reservation) {
		a.say("Reservation %s: %s%s.", r.ID, r.State, choose(r.State == "settled", " at "+amount(r.Amount, r.Unit), ""))
	}
	return listing("budgets [NAME]", a.listBudgets, entityFlag(reserve, &s.Entity), a.listReservations(),
		answer(a, "settle ID [AMOUNT]", "Record what was really spent, by default all that was reserved", cobra.RangeArgs(1, 2),
			func(ctx context.Context, rig *client.Client, args []string) (client.Reservation, error) {
				var spent client.Settlement
				if len(args) > 1 {
					m, err := moneyOf(args[1], "")
					if spent.Amount = &m.Amount; err != nil {
						return client.Reservation{}, err
					}
				}
				return rig.Settle(ctx, args[0], spent)
			}, closed),
		answer(a, "refund ID", "Give a reservation back", cobra.ExactArgs(1),
			func(ctx context.Context, rig *client.Client, args []string) (client.Reservation, error) {
				return rig.Refund(ctx, args[0])
			}, closed))
}

func (a *app) listBudgets(use string) *cobra.Command {
	return answer(a, use, "Show what is used of each budget, of one entity or of all", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Budgets, error) {
			return rig.Budgets(ctx, optional(args), client.Page{})
		}, func(page client.Budgets) {
			table(a, page.Budgets, "No budgets.", "ENTITY,USED,LIMIT,PER,STARTS AFRESH", func(b client.Budget) []string {
				return []string{b.Entity, amount(b.Used, b.Unit), amount(b.Limit, b.Unit), cmp.Or(b.Per, "ever"), cmp.Or(when(b.ResetsAt), "never")}
			})
		})
}

func (a *app) listReservations() *cobra.Command {
	var query client.RecordQuery
	return recordFlags(answer(a, "reservations [NAME]", "List the latest reservations, of one entity or of all", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Reservations, error) {
			query.Entity = optional(args)
			return rig.Reservations(ctx, query)
		}, func(page client.Reservations) {
			table(a, page.Reservations, "No reservations.", "ID,ENTITY,STATE,AMOUNT,MADE,TASK,NOTE", func(r client.Reservation) []string {
				return []string{r.ID, r.Entity, r.State, amount(r.Amount, r.Unit), ago(r.At), r.Task, preview(r.Note)}
			})
			a.more(page.NextCursor)
		}), &query, "reserved, settled or refunded")
}
