package agora

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	maxSubscriptions = 100 // of one name
	// stalledPause is how long posts wait for a subscriber that has no room, or no longer the grant.
	stalledPause  = 5 * time.Second
	mailersAtOnce = 32
)

// Subscription has the posts of a topic mailed to an entity or a person.
type Subscription struct {
	Topic, Subscriber string
	Behind            int64 // posts that wait to be mailed

	mailed string
}

// unmailed is SQL for the posts that a row of subscriptions has yet to pass on.
const unmailed = `FROM posts WHERE posts.topic = subscriptions.topic AND seq > coalesce((SELECT seq FROM posts WHERE id = mailed), 0)`

// Subscribe starts a subscription with the next post. It does nothing if there is one.
func (a *Agora) Subscribe(ctx context.Context, caller grant.Holder, subscriber, topic string) error {
	_, err := a.inbox(caller, subscriber)
	if err = cmp.Or(err, ident.CheckName(topic), caller.Require(grant.TopicRead, topic), a.mayRead(subscriber, topic)); err != nil {
		return err
	}
	return refusals{"few": fault.Conflict.Errorf("%s has %d subscriptions, which is the limit; end one", subscriber, maxSubscriptions)}.of(
		a.store.CommitRepeatable(ctx,
			store.SQL(`INSERT INTO subscriptions VALUES (?, ?, coalesce((SELECT id FROM posts WHERE topic = ? ORDER BY seq DESC LIMIT 1), ''), NULL)
				ON CONFLICT DO NOTHING`, topic, subscriber, topic),
			ifChanged(journal.New(ctx, event.TopicSubscribed, subscriber, note{Name: topic})),
			store.Guard("few", `(SELECT count(*) FROM subscriptions WHERE subscriber = ?) <= ?`, subscriber, maxSubscriptions)))
}

// mayRead checks a subscriber's own grant. A person who has an inbox may read every topic.
func (a *Agora) mayRead(subscriber, topic string) error {
	if holder, err := a.host.Holder(subscriber, grant.Entity); err == nil {
		return holder.Require(grant.TopicRead, topic)
	}
	return nil
}

// Unsubscribe ends a subscription, if there is one.
func (a *Agora) Unsubscribe(ctx context.Context, caller grant.Holder, subscriber, topic string) error {
	if err := cmp.Or(ident.CheckName(subscriber), ident.CheckName(topic), caller.Require(grant.Inbox, subscriber)); err != nil {
		return err
	}
	return a.store.CommitRepeatable(ctx, store.SQL(`DELETE FROM subscriptions WHERE topic = ? AND subscriber = ?`, topic, subscriber),
		ifChanged(journal.New(ctx, event.TopicUnsubscribed, subscriber, note{Name: topic})))
}

// Subscriptions returns those of one name, or all that the caller may see.
func (a *Agora) Subscriptions(ctx context.Context, caller grant.Holder, subscriber string) ([]Subscription, error) {
	where, err := scope(caller, grant.Inbox, "subscriber", subscriber)
	if err != nil {
		return nil, err
	}
	return store.Select(ctx, a.store, store.Current,
		store.SQL(`SELECT topic, subscriber, (SELECT count(*) `+unmailed+`) FROM subscriptions WHERE`).Join(where).Append(`ORDER BY subscriber, topic`),
		func(s *Subscription) []any { return []any{&s.Topic, &s.Subscriber, &s.Behind} })
}

// mailPosts passes new posts on. A full inbox holds up neither the poster nor other subscribers: its posts wait on the topic.
func (a *Agora) mailPosts(ctx context.Context, now time.Time) error {
	due, err := store.Select(ctx, a.store, store.Current,
		store.SQL(`SELECT topic, subscriber, mailed FROM subscriptions WHERE`).Join(first("subscriptions", `due_at IS NOT NULL`, "due_at", now)),
		func(s *Subscription) []any { return []any{&s.Topic, &s.Subscriber, &s.mailed} })
	for some := range slices.Chunk(due, mailersAtOnce) { // together, so that they share commits
		results := make(chan error)
		for _, s := range some {
			go func() { results <- a.mailPostsTo(ctx, s) }()
		}
		for range some {
			err = errors.Join(err, <-results)
		}
	}
	return err
}

func (a *Agora) mailPostsTo(ctx context.Context, s Subscription) error {
	const batchBytes = 256 << 10
	row := store.SQL(`WHERE topic = ? AND subscriber = ? AND mailed = ?`, s.Topic, s.Subscriber, s.mailed)
	stall := store.SQL(`UPDATE subscriptions SET due_at = ?`, a.now().Add(stalledPause)).Join(row)
	limits, err := a.host.Inbox(s.Subscriber)
	if cmp.Or(err, a.mayRead(s.Subscriber, s.Topic)) != nil {
		return a.store.CommitRepeatable(ctx, stall)
	}
	// The first post is always read, and the others as far as they fit both the batch and the inbox.
	posts, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT `+postColumns+` FROM posts WHERE seq IN (
		SELECT seq FROM (SELECT seq, count(*) OVER earlier AS n, sum(bytes) OVER earlier AS total FROM (
			SELECT seq, bytes FROM posts WHERE topic = ? AND seq > coalesce((SELECT seq FROM posts WHERE id = ?), 0) ORDER BY seq LIMIT ?)
			WINDOW earlier AS (ORDER BY seq)) LEFT JOIN inboxes ON name = ?
		WHERE n = 1 OR n <= ? - coalesce(open + dead, 0) AND total <= min(?, ? - coalesce(bytes, 0))) ORDER BY seq`,
		s.Topic, s.mailed, atOnce, s.Subscriber, limits.MaxMessages, batchBytes, limits.MaxBytes), (*Post).columns)
	if err != nil {
		return err
	}
	var mail []store.Statement
	for _, p := range posts {
		if s.mailed = p.ID; p.From != s.Subscriber {
			mail = append(mail, a.deliver(ctx, Message{
				Letter: Letter{To: s.Subscriber, Kind: "request", Body: p.Body},
				ID:     ident.New(), From: p.From, About: "topic/" + s.Topic, Trace: p.trace, Hops: p.hops,
			}, limits)...)
		}
	}
	defer a.announce(Hint{Inboxes: []string{s.Subscriber}})
	err = a.store.Commit(ctx, slices.Concat([]store.Statement{
		store.SQL(`UPDATE subscriptions SET mailed = ?`, s.mailed).Join(row), store.Changed("behind"),
		store.SQL(`UPDATE subscriptions SET due_at = (SELECT 0 `+unmailed+`) WHERE topic = ? AND subscriber = ?`, s.Topic, s.Subscriber),
	}, mail, []store.Statement{hasRoom(s.Subscriber, limits)})...)
	switch {
	case store.Tripped(err, "room"):
		return a.store.CommitRepeatable(ctx, stall)
	case store.Tripped(err, "behind"): // another host was first
		return nil
	}
	return err
}
