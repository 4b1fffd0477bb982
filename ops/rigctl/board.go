package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) board() *cobra.Command {
	command := a.readBoard("board [TOPIC]", cobra.MaximumNArgs(1))
	command.AddCommand(a.readBoard("read TOPIC", cobra.ExactArgs(1)),
		a.subscribing("subscribe", "Have each later post of a topic come as mail", (*client.Client).Subscribe),
		a.subscribing("unsubscribe", "End a subscription", (*client.Client).Unsubscribe),
		answer(a, "subscriptions [NAME]", "List subscriptions", cobra.MaximumNArgs(1),
			func(ctx context.Context, rig *client.Client, args []string) (client.Subscriptions, error) {
				return rig.Subscriptions(ctx, optional(args), client.Page{})
			}, func(page client.Subscriptions) {
				table(a, page.Subscriptions, "No subscriptions.", "NAME,TOPIC,BEHIND", func(s client.Subscription) []string {
					return []string{s.Entity, s.Topic, strconv.FormatInt(s.Behind, 10)}
				})
			}),
		a.command("post TOPIC TEXT...", `Post on a topic; "-" reads the text from standard input`, cobra.MinimumNArgs(2),
			func(ctx context.Context, rig *client.Client, args []string) error {
				body, err := textOf(args[1:])
				if err != nil {
					return err
				}
				return a.created(rig.Post(ctx, args[0], body))
			}))
	return command
}

func (a *app) subscribing(verb, short string, do func(*client.Client, context.Context, string, string) error) *cobra.Command {
	var entity string
	return entityFlag(a.command(verb+" TOPIC", short, cobra.ExactArgs(1), func(ctx context.Context, rig *client.Client, args []string) error {
		return a.done(do(rig, ctx, entity, args[0]), "")
	}), &entity)
}

func (a *app) readBoard(use string, args cobra.PositionalArgs) *cobra.Command {
	var page client.Page
	var follow bool
	command := a.command(use, "Print a topic's latest posts; without a topic, list the topics", args,
		func(ctx context.Context, rig *client.Client, args []string) error {
			if len(args) == 0 {
				return a.listTopics(ctx, rig, page)
			}
			posts, err := rig.Posts(ctx, args[0], client.PostQuery{Newest: true, Page: page})
			if err != nil {
				return err
			}
			if slices.Reverse(posts.Posts); follow {
				return a.followTopic(ctx, rig, args[0], posts)
			}
			return a.show(posts, func() {
				for _, p := range posts.Posts {
					a.printPost(p)
				}
				if a.more(posts.NextCursor); len(posts.Posts) == 0 {
					a.say("No posts.")
				}
			})
		})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing as posts arrive")
	pageFlags(command, &page, 50)
	return command
}

func (a *app) listTopics(ctx context.Context, rig *client.Client, page client.Page) error {
	topics, err := rig.Topics(ctx, page)
	if err != nil {
		return err
	}
	return a.show(topics, func() {
		table(a, topics.Topics, "No topics.", "TOPIC,POSTS,LATEST", func(t client.Topic) []string {
			return []string{t.Name, strconv.FormatInt(t.Posts, 10), ago(t.LastAt)}
		})
		a.more(topics.NextCursor)
	})
}

func (a *app) followTopic(ctx context.Context, rig *client.Client, topic string, page client.Posts) (err error) {
	rig.Patience = client.DefaultPatience
	for query := (client.PostQuery{Wait: time.Minute}); err == nil; page, err = rig.Posts(ctx, topic, query) {
		for _, p := range page.Posts {
			query.After = p.ID
			_ = a.show(p, func() { a.printPost(p) }) // a failure shows at the flush
		}
		if err := a.out.Flush(); err != nil {
			return err
		}
	}
	return err
}

func (a *app) printPost(p client.Post) {
	a.say("%s %s: %s", clock(p.At), p.From, strings.TrimLeft(quoted(p.Body), " "))
}
