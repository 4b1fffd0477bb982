package client

import (
	"context"
	"time"
)

// NewPost is a post to make.
type NewPost struct {
	Body string `json:"body"`
}

// Post is one entry on a topic.
type Post struct {
	ID    string    `json:"id"`
	Topic string    `json:"topic"`
	From  string    `json:"from"`
	Body  string    `json:"body"`
	At    time.Time `json:"at"`
	Event *Event    `json:"event,omitempty" doc:"Set on the posts of the bridge."`
}

// Posts is a page of a topic.
type Posts struct {
	Posts []Post `json:"posts"`
	Paging
}

// PostQuery selects posts.
type PostQuery struct {
	After  string        // only the posts that follow the one with this id
	Wait   time.Duration // for a post, if there is none
	Newest bool          // list the newest first
	Page
}

// Topic sums up a topic.
type Topic struct {
	Name   string    `json:"name"`
	Posts  int64     `json:"posts"`
	LastAt time.Time `json:"last_at"`
}

// Topics is a page of topics.
type Topics struct {
	Topics []Topic `json:"topics"`
	Paging
}

// Post adds to a topic and returns the post's id.
func (c *Client) Post(ctx context.Context, topic, body string) (string, error) {
	created, err := call[Created](ctx, c, post(NewPost{body}, "board", topic))
	return created.ID, err
}

// Posts reads a topic, oldest first unless the query says otherwise.
func (c *Client) Posts(ctx context.Context, topic string, q PostQuery) (Posts, error) {
	return call[Posts](ctx, c, get(q.query().with("after", q.After).wait(q.Wait).newest(q.Newest), "board", topic))
}

// Topics lists the topics that the caller may read.
func (c *Client) Topics(ctx context.Context, page Page) (Topics, error) {
	return call[Topics](ctx, c, get(page.query(), "board"))
}

// Subscription has the posts of a topic mailed to an entity or a person.
type Subscription struct {
	Topic  string `json:"topic"`
	Entity string `json:"entity"`
	Behind int64  `json:"behind" doc:"Posts that wait to be mailed, as they do while the inbox is full."`
}

// Subscriptions is a page of subscriptions.
type Subscriptions struct {
	Subscriptions []Subscription `json:"subscriptions"`
	Paging
}

// Subscribe has each later post of a topic mailed to an entity or a person, by default the caller.
func (c *Client) Subscribe(ctx context.Context, entity, topic string) error {
	r := post(nil, "subscriptions", topic)
	r.query, r.repeatable = query{}.with("entity", entity), true
	_, err := call[Done](ctx, c, r)
	return err
}

// Unsubscribe ends a subscription, if there is one.
func (c *Client) Unsubscribe(ctx context.Context, entity, topic string) error {
	r := remove("subscriptions", topic)
	r.query = query{}.with("entity", entity)
	_, err := call[Done](ctx, c, r)
	return err
}

// Subscriptions lists those of one name, or all that the caller may see.
func (c *Client) Subscriptions(ctx context.Context, entity string, page Page) (Subscriptions, error) {
	return call[Subscriptions](ctx, c, get(page.query().with("entity", entity), "subscriptions"))
}
