package agora

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Post is one entry on a topic.
type Post struct {
	ID    string
	Topic string
	From  string
	Body  string
	At    time.Time
	Event *journal.Event // set by the bridge alone

	link
}

const postColumns = `id, topic, sender, trace, hops, at, event, body`

func (p *Post) columns() []any {
	return []any{&p.ID, &p.Topic, &p.From, &p.trace, &p.hops, &p.At, store.JSON(&p.Event), &p.Body}
}

func (p Post) insert() store.Statement {
	var e any
	bytes := len(p.Body)
	if p.Event != nil {
		e, bytes = store.JSON(p.Event), bytes+len(p.Event.Data)
	}
	return store.SQL(`INSERT INTO posts (`+postColumns+`, bytes) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		p.ID, p.Topic, p.From, p.trace, p.hops, p.At, e, p.Body, bytes)
}

func checkTopic(caller grant.Holder, verb grant.Verb, topic string) error {
	if !ident.IsSelfCheck(topic) {
		if err := ident.CheckName(topic); err != nil {
			return err
		}
	}
	return caller.Require(verb, topic)
}

// Post adds to a topic, which exists from its first post, and returns the post's id.
func (a *Agora) Post(ctx context.Context, caller grant.Holder, topic, body string) (string, error) {
	if err := cmp.Or(checkTopic(caller, grant.TopicPost, topic), checkGiven("body", body, maxBody)); err != nil {
		return "", err
	}
	defer a.announce(Hint{Topics: []string{topic}})
	return store.Once(ctx, a.store, func() (string, []store.Statement, error) {
		p := Post{ID: ident.New(), Topic: topic, From: caller.Name, Body: body, At: a.now(), link: a.nextLink(ctx, work{})}
		return p.ID, []store.Statement{p.insert(), journal.New(ctx, event.TopicPosted, entityOf(caller), struct {
			ID    string `json:"id"`
			Topic string `json:"topic"`
		}{p.ID, topic}).Statement()}, a.checkHops(ctx, caller, p.link)
	})
}

// Reading asks for a topic's posts.
type Reading struct {
	Topic string
	After string        // only the posts that follow the one with this id; all, if it has been pruned
	Wait  time.Duration // for a post, if there is none
	Page  store.Page
}

// Posts returns a page of a topic, and the cursor of the next.
func (a *Agora) Posts(ctx context.Context, caller grant.Holder, r Reading) (posts []Post, next string, err error) {
	if err := cmp.Or(checkTopic(caller, grant.TopicRead, r.Topic), checkWait(r.Wait), ident.CheckText("after", r.After, maxID)); err != nil {
		return nil, "", err
	}
	list := store.Listing[Post]{
		Table: "posts", Where: store.SQL(`topic = ? AND seq > coalesce((SELECT seq FROM posts WHERE id = ?), 0)`, r.Topic, r.After),
		Bytes: "bytes", Columns: postColumns, Scan: (*Post).columns,
	}
	err = a.waitFor(ctx, &a.topics, r.Topic, r.Wait, func() (_ bool, never time.Time, err error) {
		posts, next, err = list.Page(ctx, a.store, r.Page)
		return len(posts) > 0, never, err
	})
	for _, p := range posts {
		if p.Event != nil {
			*p.Event = p.Event.SeenBy(caller)
		}
	}
	return posts, next, err
}

// Topic sums up a topic.
type Topic struct {
	Name   string
	Posts  int64
	LastAt time.Time
}

// Topics returns a page of the topics that the caller may read, by name.
func (a *Agora) Topics(ctx context.Context, caller grant.Holder, page store.Page) (topics []Topic, next string, err error) {
	if page.Cursor != "" && ident.CheckName(page.Cursor) != nil {
		return nil, "", store.BadCursor(page.Cursor)
	}
	topics, err = store.Select(ctx, a.store, store.Current,
		store.SQL(`SELECT topic, count(*), max(at) FROM posts WHERE topic > ? AND topic NOT GLOB '@*' GROUP BY topic ORDER BY topic`, page.Cursor),
		func(t *Topic) []any { return []any{&t.Name, &t.Posts, &t.LastAt} })
	topics = slices.DeleteFunc(topics, func(t Topic) bool { return !caller.Has(grant.TopicRead, t.Name) })
	if len(topics) > page.Rows() {
		topics, next = topics[:page.Rows()], topics[page.Rows()-1].Name
	}
	return topics, next, err
}
