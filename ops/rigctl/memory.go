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
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

func (a *app) memory() *cobra.Command {
	return group("memory", "Read and write an entity's memory", a.remember(), a.recall(), a.getMemory(), a.usage(), a.spool(),
		a.command("forget ID", "Remove a memory", cobra.ExactArgs(1), func(ctx context.Context, rig *client.Client, args []string) error {
			return a.done(rig.Forget(ctx, args[0]), "Forgotten.")
		}))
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
			stored, err := rig.Store(ctx, m)
			if err != nil {
				return err
			}
			return a.show(stored, func() {
				if a.say("%s", stored.ID); stored.Spooled {
					fmt.Fprintln(os.Stderr, "There is no quorum, so the memory waits in this host's spool.")
				}
			})
		})
	flags := command.Flags()
	flags.StringVar(&m.Tier, "tier", "", "working, episodic (the default) or semantic")
	flags.StringVar(&m.Key, "key", "", "replace the working or semantic entry that has this key")
	flags.StringVar(&m.Author, "author", "", "a label for who said it")
	flags.StringVar(&m.Conversation, "conversation", "", "the conversation that it belongs to")
	flags.Var(&at, "at", "when it happened (default now)")
	flags.StringArrayVar(&m.Tags, "tag", nil, "a tag; repeat it for more")
	flags.BoolVar(&m.Pinned, "pinned", false, "never evict it")
	flags.BoolVar(&m.Private, "private", false, "show it to the entity and the owner alone")
	return command
}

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
				table(a, found.Memories, "No memories.", "ID,TIER,KEY,AT,TEXT", func(m client.Memory) []string {
					return []string{m.ID, m.Tier + choose(m.Pinned, ", pinned", ""), m.Key, clock(m.At), preview(m.Text)}
				})
				a.more(found.NextCursor)
				a.stale(found.Freshness)
			})
		})
	command.Aliases = []string{"list", "recall"}
	command.Flags().StringVar(&query.Tier, "tier", "", "only this tier")
	command.Flags().StringVar(&query.Key, "key", "", "only entries with this key")
	command.Flags().BoolVar(&query.Stale, "stale", false, "without quorum, read a local replica")
	pageFlags(command, &query.Page, 20)
	return command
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
				{"entity", m.Entity}, {"tier", m.Tier}, {"key", m.Key}, {"at", clock(m.At)}, {"written by", m.Actor}, {"run", m.Run},
				{"author", m.Author}, {"conversation", m.Conversation}, {"tags", strings.Join(m.Tags, ", ")},
				{"pinned", choose(m.Pinned, "yes", "")}, {"private", choose(m.Private, "yes", "")},
			} {
				if field[1] != "" {
					a.say("%s: %s", field[0], term.Line(field[1]))
				}
			}
			a.say("\n%s", m.Text)
		})
	})
}

func (a *app) usage() *cobra.Command {
	return a.command("usage NAME", "Show what each tier holds, beside its budget", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			usage, err := rig.Usage(ctx, args[0])
			if err != nil {
				return err
			}
			return a.show(usage, func() {
				table(a, []string{client.Working, client.Episodic, client.Semantic}, "", "TIER,BYTES,ENTRIES,PINNED,EVICTED,MAX AGE", func(tier string) []string {
					u := usage.Tiers[tier]
					return []string{
						tier, unit.Bytes(u.Bytes) + " of " + unit.Bytes(u.MaxBytes), fmt.Sprintf("%d of %d", u.Count, u.MaxCount),
						strconv.FormatInt(u.PinnedCount, 10), strconv.FormatInt(u.Evicted, 10),
						ifKnown(u.MaxAge, func(d client.Duration) string { return unit.Duration(time.Duration(d)) }),
					}
				})
			})
		})
}
