package api

import (
	"cmp"
	"context"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/rigd/client"
)

type postsInput struct {
	Topic string `path:"topic"`
	After string `query:"after" doc:"Only the posts that follow the one with this id."`
	Wait  string `query:"wait" doc:"How long to wait for a post if there is none, up to 5m."`
	Ordering
}

type postInput struct {
	Topic string `path:"topic"`
	Body  client.NewPost
}

type subscriptionInput struct {
	Topic  string `path:"topic"`
	Entity string `query:"entity" doc:"Whose inbox. Default: the caller's."`
}

func (a *API) routeBoard() {
	handle(a, operation("GET /v1/board", "topics", "List the topics"),
		func(ctx context.Context, c caller, in *Paging) (client.Topics, error) {
			topics, next, err := a.Agora.Topics(ctx, c.Holder, in.page())
			return client.Topics{Topics: convert(topics, func(t agora.Topic) client.Topic { return client.Topic(t) }), Paging: client.Paging{NextCursor: next}}, err
		})
	handle(a, operation("GET /v1/board/{topic}", "posts", "Read a topic"), a.posts)
	handle(a, creating(operation("POST /v1/board/{topic}", "post", "Post on a topic")),
		func(ctx context.Context, c caller, in *postInput) (client.Created, error) {
			id, err := a.Agora.Post(ctx, c.Holder, in.Topic, in.Body.Body)
			return client.Created{ID: id}, err
		})

	handle(a, operation("GET /v1/subscriptions", "subscriptions", "List subscriptions to topics"),
		func(ctx context.Context, c caller, in *Filter) (out client.Subscriptions, err error) {
			all, err := a.Agora.Subscriptions(ctx, c.Holder, in.Entity)
			if err != nil {
				return out, err
			}
			out.Subscriptions, out.Paging, err = pageOf(convert(all, func(s agora.Subscription) client.Subscription {
				return client.Subscription{Topic: s.Topic, Entity: s.Subscriber, Behind: s.Behind}
			}), in.Paging, func(s client.Subscription) string { return s.Entity + " " + s.Topic })
			return out, err
		})
	handle(a, operation("POST /v1/subscriptions/{topic}", "subscribe", "Have each later post of a topic come as mail"),
		func(ctx context.Context, c caller, in *subscriptionInput) (client.Done, error) {
			return done(a.Agora.Subscribe(ctx, c.Holder, cmp.Or(in.Entity, c.Name), in.Topic))
		})
	handle(a, operation("DELETE /v1/subscriptions/{topic}", "unsubscribe", "End a subscription"),
		func(ctx context.Context, c caller, in *subscriptionInput) (client.Done, error) {
			return done(a.Agora.Unsubscribe(ctx, c.Holder, cmp.Or(in.Entity, c.Name), in.Topic))
		})
}

func (a *API) posts(ctx context.Context, c caller, in *postsInput) (client.Posts, error) {
	wait, err := parseWait(in.Wait)
	if err != nil {
		return client.Posts{}, err
	}
	posts, next, err := a.Agora.Posts(ctx, c.Holder, agora.Reading{Topic: in.Topic, After: in.After, Wait: wait, Page: in.page()})
	return client.Posts{Paging: client.Paging{NextCursor: next}, Posts: convert(posts, func(p agora.Post) client.Post {
		out := client.Post{ID: p.ID, Topic: p.Topic, From: p.From, Body: p.Body, At: p.At}
		if p.Event != nil {
			out.Event = new(wireEvent(*p.Event))
		}
		return out
	})}, err
}
