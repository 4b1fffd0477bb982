package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) correct() *cobra.Command {
	var c client.Correction
	var tags, sources []string
	var pinned bool
	var command *cobra.Command
	command = a.command("correct ID [TEXT...]", "Supersede a memory, and print the new version's id; what is not given stays", cobra.MinimumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (err error) {
			if c.Text, err = textOf(args[1:]); err != nil {
				return err
			}
			given := func(flag string, list []string) *[]string {
				if !command.Flags().Changed(flag) {
					return nil
				}
				return new(slices.DeleteFunc(list, func(item string) bool { return item == "" }))
			}
			if c.Tags, c.Sources = given("tag", tags), given("source", sources); command.Flags().Changed("pinned") {
				c.Pinned = &pinned
			}
			return a.stored(rig.Correct(ctx, args[0], c))
		})
	flags := command.Flags()
	flags.StringVar(&c.Author, "author", "", "a label for who said it")
	flags.StringArrayVar(&tags, "tag", nil, `the tags, in place of its own; "" for none`)
	flags.StringArrayVar(&sources, "source", nil, `the sources, in place of its own; "" for none`)
	flags.Var(share{&c.Importance}, "importance", "from 0 to 1")
	flags.Var(share{&c.Confidence}, "confidence", "of a semantic memory, from 0 to 1")
	flags.BoolVar(&pinned, "pinned", false, "pin it, or with --pinned=false let it go")
	flags.BoolVar(&c.Private, "private", false, "make it private, with its history and what was derived from it")
	return command
}

func (a *app) history() *cobra.Command {
	var page client.Page
	command := a.command("history ID", "List the versions of a memory, newest first", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			versions, err := rig.History(ctx, args[0], page)
			if err != nil {
				return err
			}
			return a.show(versions, func() {
				table(a, versions.Memories, "No memories.", "ID,STATE,WRITTEN,BY,RUN,TEXT", func(m client.Memory) []string {
					return []string{m.ID, m.State, clock(m.CreatedAt), m.Actor, m.Run, preview(m.Text)}
				})
				a.more(versions.NextCursor)
			})
		})
	pageFlags(command, &page, 20)
	return command
}

// removed returns a function that reports a removal under a verb such as "Forgot".
func (a *app) removed(verb string) func(client.Removal, error) error {
	return func(r client.Removal, err error) error {
		if err != nil {
			return err
		}
		return a.show(r, func() {
			a.say("%s %s%s.", verb, counted(r.Removed, "memory", "memories"), choose(r.Derived == 0, "", fmt.Sprintf(", and %d derived", r.Derived)))
			warn(r.Lost > 0, "A model's summary went too, which was the only record of "+counted(r.Lost, "other episode", "other episodes")+".")
			if r.Withheld > 0 {
				a.say("This token may not remove %d more.", r.Withheld)
			}
		})
	}
}

func (a *app) forget() *cobra.Command {
	return a.waitingCommand("forget ID", "Remove a memory, with its history and what was derived from it", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			return a.removed("Forgot")(rig.Forget(ctx, args[0]))
		})
}

func (a *app) undo() *cobra.Command {
	var dryRun bool
	command := a.waitingCommand("undo RUN", "Remove all that a run wrote, and bring back what that superseded", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			return a.removed(choose(dryRun, "Would remove", "Removed"))(rig.Undo(ctx, client.Undoing{Run: args[0], DryRun: dryRun}))
		})
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only count")
	return command
}

func (a *app) erase() *cobra.Command {
	var sure bool
	command := a.waitingCommand("erase NAME --yes", "Remove every memory of an entity or a space, for good", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			if !sure {
				return errors.New("this cannot be undone; export the memory first if you may want it, and add --yes")
			}
			return a.removed("Erased")(rig.Erase(ctx, args[0]))
		})
	command.Flags().BoolVar(&sure, "yes", false, "do it")
	return command
}

func (a *app) proposals() *cobra.Command {
	query := client.MemoryQuery{Proposed: true, Oldest: true}
	command := a.command("proposals NAME", "List the facts that a model extracted, and that wait for review", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			query.Entity = args[0]
			found, err := rig.Recall(ctx, query)
			if err != nil {
				return err
			}
			return a.show(found, func() {
				if len(found.Memories) == 0 {
					a.say("No proposals.")
				}
				for _, m := range found.Memories { // in full, since a person is to vouch for it
					a.say("%s, from %s\n%s", m.ID, counted(len(m.Sources), "episode", "episodes"), quoted(m.Text))
				}
				a.more(found.NextCursor)
			})
		})
	pageFlags(command, &query.Page, 20)
	return command
}

func (a *app) review(verdict string) *cobra.Command {
	accept := verdict == "accept"
	return a.command(verdict+" ID...", choose(accept, "Make proposed facts current", "Turn proposed facts down"), cobra.MinimumNArgs(1),
		func(ctx context.Context, rig *client.Client, ids []string) (err error) {
			for _, id := range ids {
				if accept {
					err = errors.Join(err, rig.Accept(ctx, id))
				} else {
					err = errors.Join(err, rig.Reject(ctx, id))
				}
			}
			return a.done(err, choose(accept, "Accepted.", "Rejected."))
		})
}
