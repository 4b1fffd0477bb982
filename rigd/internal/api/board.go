package api

import (
	"cmp"
	"context"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/unit"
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
}

func (a *API) posts(ctx context.Context, c caller, in *postsInput) (client.Posts, error) {
	wait, err := unit.ParseDuration(cmp.Or(in.Wait, "0"))
	if err != nil {
		return client.Posts{}, fault.Invalid.Errorf("wait: %w", err)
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
