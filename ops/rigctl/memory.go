package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

func (a *app) memory() *cobra.Command {
	return group("memory", "Read and write the memory of an entity, or of a space as space:NAME",
		a.remember(), a.handoff(), a.recall(), a.promptContext(), a.getMemory(), a.spool(),
		a.correct(), a.history(), a.forget(), a.undo(), a.erase(), a.proposals(), a.review("accept"), a.review("reject"),
		a.usage(), a.dryRun(), a.consolidate(), a.importMemories(), a.export())
}

func (a *app) remember() *cobra.Command {
	var m client.NewMemory
	var at moment
	command := a.command("add NAME TEXT...", `Store a memory, and print its id; "-" reads the text from standard input`, cobra.MinimumNArgs(2),
		func(ctx context.Context, rig *client.Client, args []string) (err error) {
			if m.Text, err = textOf(args[1:]); err != nil {
				return err
			}
			m.Entity, m.At = args[0], time.Time(at)
			return a.stored(rig.Store(ctx, m))
		})
	flags := command.Flags()
	flags.StringVar(&m.Tier, "tier", "", "working, episodic (the default) or semantic")
	flags.StringVar(&m.Key, "key", "", "supersede the working or semantic entry that has this key")
	flags.StringVar(&m.Expect, "expect", "", `only if the entry with the key has this id, or with "none" if there is none`)
	flags.StringVar(&m.Author, "author", "", "a label for who said it")
	flags.StringVar(&m.Conversation, "conversation", "", "the conversation that it belongs to")
	flags.Var(&at, "at", "when it happened (default now)")
	flags.StringArrayVar(&m.Tags, "tag", nil, "a tag; repeat it for more")
	flags.StringArrayVar(&m.Sources, "source", nil, "a memory's id or another reference that it comes from; repeat it for more")
	flags.Var(share{&m.Importance}, "importance", "from 0 to 1; what matters more is evicted later (default 0.5)")
	flags.Var(share{&m.Confidence}, "confidence", "of a semantic memory, from 0 to 1 (default 0.8)")
	flags.BoolVar(&m.Pinned, "pinned", false, "never evict it, and put it in every context")
	flags.BoolVar(&m.Private, "private", false, "show it to the entity and the owner alone")
	return command
}

// stored prints a new memory's id, and on standard error what else became of it.
func (a *app) stored(s client.Stored, err error) error {
	if err != nil {
		return err
	}
	return a.show(s, func() {
		a.say("%s", s.ID)
		warn(s.Known, "That fact was known already.")
		warn(s.Redacted > 0, "Redacted "+counted(s.Redacted, "secret", "secrets")+".")
		warn(s.Exposed > 0, counted(s.Exposed, "memory", "memories")+" in a space or of another entity cite it, and stay open; forget it to remove those that you may.")
		warn(s.Spooled, "There is no quorum, so the memory waits in this host's spool.")
	})
}

func warn(applies bool, message string) {
	if applies {
		fmt.Fprintln(os.Stderr, term.Text(message))
	}
}

func (a *app) handoff() *cobra.Command {
	return a.command("handoff NAME [TEXT...]", "Leave the note for the next run; without text, print it", cobra.MinimumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			if text, err := textOf(args[1:]); err != nil {
				return err
			} else if len(args) > 1 {
				return a.stored(rig.Store(ctx, client.NewMemory{Entity: args[0], Tier: client.Working, Key: client.HandoffKey, Text: text}))
			}
			found, err := rig.Recall(ctx, client.MemoryQuery{Entity: args[0], Tier: client.Working, Key: client.HandoffKey})
			if err != nil {
				return err
			}
			return a.show(found, func() {
				if warn(len(found.Memories) == 0, "There is no note."); len(found.Memories) > 0 {
					a.say("%s", found.Memories[0].Text)
				}
			})
		})
}

func (a *app) spool() *cobra.Command {
	var page client.Page
	command := a.command("spool NAME", "List the memories that wait on this host for quorum, or were set aside", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			spool, err := rig.Spool(ctx, args[0], page)
			if err != nil {
				return err
			}
			return a.show(spool, func() {
				table(a, spool.Memories, "No memories.", "ID,AT,TEXT,STATE", func(m client.SpooledMemory) []string {
					return []string{m.ID, clock(m.At), preview(m.Text), choose(m.Refusal == "", "waiting", "set aside: "+m.Refusal)}
				})
				a.more(spool.NextCursor)
			})
		})
	pageFlags(command, &page, 20)
	return command
}

func (a *app) getMemory() *cobra.Command {
	return a.command("get ID", "Print a memory in full", cobra.ExactArgs(1), func(ctx context.Context, rig *client.Client, args []string) error {
		m, err := rig.Memory(ctx, args[0])
		if err != nil {
			return err
		}
		return a.show(m, func() {
			for _, field := range [][2]string{
				{"entity", m.Entity}, {"tier", m.Tier}, {"key", m.Key}, {"state", m.State}, {"supersedes", m.Supersedes}, {"at", clock(m.At)},
				{"written by", m.Actor}, {"run", m.Run}, {"author", m.Author}, {"conversation", m.Conversation},
				{"tags", strings.Join(m.Tags, ", ")}, {"sources", strings.Join(m.Sources, ", ")},
				{"importance", ifKnown(m.Importance, fraction)}, {"confidence", choose(m.Confidence == nil, "", ifKnown(m.Confidence, fraction))},
				{"uses", strconv.FormatInt(m.Uses, 10)}, {"pinned", choose(m.Pinned, "yes", "")}, {"private", choose(m.Private, "yes", "")},
			} {
				if field[1] != "" {
					a.say("%s: %s", field[0], term.Line(field[1]))
				}
			}
			a.say("\n%s", m.Text)
		})
	})
}

func fraction(x float64) string { return strconv.FormatFloat(x, 'f', 2, 64) }
