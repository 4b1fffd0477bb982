package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

func (a *app) recall() *cobra.Command {
	var query client.MemoryQuery
	command := a.command("search NAME [WORDS...]", "List the memories that match best; without words, the newest", cobra.MinimumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			query.Entity, query.Text = args[0], strings.Join(args[1:], " ")
			found, err := rig.Recall(ctx, query)
			if err != nil {
				return err
			}
			return a.show(found, func() {
				if query.Explain && found.Mode != "" && len(found.Memories) > 0 {
					a.explain(found.Memories)
				} else {
					a.memories(found.Memories, query.Entity)
				}
				a.more(found.NextCursor)
				a.stale(found.Freshness)
				warnOf(found.Method)
			})
		})
	command.Aliases = []string{"list", "recall"}
	flags := command.Flags()
	flags.StringVar(&query.Tier, "tier", "", "only this tier: working, episodic, semantic or summary")
	flags.StringVar(&query.Key, "key", "", "only entries with this key")
	flags.StringVar(&query.Conversation, "conversation", "", "only this conversation")
	flags.StringVar(&query.Author, "author", "", "only this author's")
	flags.StringVar(&query.Tag, "tag", "", "only those with this tag")
	flags.StringVar(&query.Run, "run", "", "only what this run wrote")
	flags.StringVar(&query.Source, "source", "", "only those that cite this")
	flags.Var((*moment)(&query.Since), "since", "only what happened since then")
	flags.Var((*moment)(&query.Until), "until", "only what happened before then")
	flags.Var((*moment)(&query.AsOf), "as-of", "what was current then")
	flags.BoolVar(&query.Oldest, "oldest", false, "without words, list the oldest first")
	flags.BoolVar(&query.Own, "own", false, "leave out the entity's spaces")
	flags.BoolVar(&query.Explain, "explain", false, "account for each score")
	flags.BoolVar(&query.Peek, "peek", false, "do not count this as a use")
	flags.BoolVar(&query.Stale, "stale", false, "without quorum, read a local replica")
	pageFlags(command, &query.Page, 20)
	return command
}

// memories prints a list, in which those of another than entity say whose they are.
func (a *app) memories(list []client.Memory, entity string) {
	table(a, list, "No memories.", "ID,TIER,KEY,AT,TEXT", func(m client.Memory) []string {
		tier := m.Tier + choose(m.Entity == entity, "", " of "+m.Entity) + choose(m.Pinned, ", pinned", "") + choose(m.Private, ", private", "")
		return []string{m.ID, tier, m.Key, clock(m.At), preview(m.Text)}
	})
}

func (a *app) explain(list []client.Memory) {
	for _, m := range list {
		if a.say("%s  %s  %s", m.ID, ifKnown(m.Score, fraction), preview(m.Text)); m.Explanation == nil {
			continue
		}
		for _, s := range m.Explanation.Parts {
			a.say("    + %5.2f  %s: %s", s.Value, s.Name, term.Line(s.Detail))
		}
		for _, s := range m.Explanation.Factors {
			a.say("    × %5.2f  %s: %s", s.Value, s.Name, term.Line(s.Detail))
		}
	}
}

func warnOf(m client.Method) { warn(m.Notice != "", "Recall was "+m.Mode+": "+m.Notice) }

func (a *app) promptContext() *cobra.Command {
	var query client.ContextQuery
	var most size
	command := a.command("context NAME [WORDS...]", "Print the memory to put in a prompt that is about these words", cobra.MinimumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			query.Entity, query.Text, query.MaxBytes = args[0], strings.Join(args[1:], " "), int(most)
			made, err := rig.Context(ctx, query)
			if err != nil {
				return err
			}
			return a.show(made, func() {
				if warnOf(made.Method); made.Text != "" {
					a.say("%s", made.Text)
				}
			})
		})
	command.Flags().Var(&most, "max-bytes", "the size of the text (default 16KiB)")
	command.Flags().BoolVar(&query.Peek, "peek", false, "do not count this as a use")
	return command
}
