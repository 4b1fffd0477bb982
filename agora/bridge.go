package agora

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	bridgeBatch = 500
	// bridgePause lets a burst of commits share one pass.
	bridgePause = 50 * time.Millisecond
	// bridgeSlack is how long the stored cursor may trail over events that no rule
	// selects. Storing it after each would double the writes.
	bridgeSlack = 10 * time.Second
)

// Bridge posts the selected events of one journal on their topics.
//
// The posts and the cursor that passes their events are one batch, which is
// guarded on where the cursor stood. So a crash can neither lose nor double a
// post, and neither can two bridges on the same journal. A bridged post leaves no
// event of its own, so no rule can make the bridge feed itself.
//
// Of a journal that several hosts write to, each bridges its own events by its own
// rules. So no host has to be elected, and none has to poll for the others' commits.
type Bridge struct {
	agora  *Agora
	source *store.Store
	host   string // empty: the events of every host
	rules  func() []configs.BridgeRule

	cursor   string // its name; empty until it is loaded
	stored   int64
	storedAt time.Time
	read     int64 // every event up to here is posted or not selected
}

// NewBridge returns a host's bridge from the journal in source. It calls rules at each pass.
func (a *Agora) NewBridge(source *store.Store, host string, rules func() []configs.BridgeRule) *Bridge {
	if !source.Remote() {
		host = "" // they are all this host's, under whatever names it has had
	}
	return &Bridge{agora: a, source: source, host: host, rules: rules}
}

// BridgeCursor names the counter that says how far the journal in source has been bridged.
func BridgeCursor(ctx context.Context, source *store.Store) (string, error) {
	id, err := journal.Identity(ctx, source)
	return "bridge/" + id + "/", err
}

// Run makes a pass after each commit to the source, until ctx ends.
func (b *Bridge) Run(ctx context.Context, log zerolog.Logger) {
	for failing := false; ; {
		committed := b.source.Committed()
		more, err := b.Pass(ctx)
		if err != nil && !failing && ctx.Err() == nil && b.agora.store.Outage() == nil {
			log.Warn().Err(err).Str("journal", b.source.Name()).Msg("cannot bridge events; retrying")
		}
		switch failing = err != nil; {
		case failing:
			_ = sleep(ctx, retryPause, nil)
		case !more:
			_ = sleep(ctx, bridgeSlack, committed)
			_ = sleep(ctx, bridgePause, nil)
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// Pass bridges one batch of events, and reports whether more may be waiting.
func (b *Bridge) Pass(ctx context.Context) (more bool, err error) {
	if b.cursor == "" {
		cursor, err := BridgeCursor(ctx, b.source)
		if err != nil {
			return false, err
		}
		if b.stored, err = b.agora.store.Counter(ctx, cursor+b.host); err != nil {
			return false, err
		}
		b.cursor, b.read = cursor+b.host, b.stored
	}
	events, err := journal.After(ctx, b.source, b.host, b.read, bridgeBatch)
	if err != nil {
		return false, err
	}
	posts, reached := b.postsFor(events), b.read
	if len(events) > 0 {
		reached = events[len(events)-1].Seq
	}
	if len(posts) > 0 || reached > b.stored && b.agora.now().Sub(b.storedAt) >= bridgeSlack {
		if err := b.commit(ctx, posts, reached); err != nil {
			b.cursor = "" // wherever the cursor is now, the store knows best
			if store.Tripped(err, "counter") {
				return true, nil
			}
			return false, err
		}
	}
	b.read = reached
	return len(events) == bridgeBatch, nil
}

func (b *Bridge) commit(ctx context.Context, posts []Post, reached int64) error {
	statements := store.Advance(b.cursor, b.stored, reached)
	var topics []string
	for _, p := range posts {
		statements, topics = append(statements, p.insert()), append(topics, p.Topic)
	}
	if err := b.agora.store.Commit(ctx, statements...); err != nil {
		return err
	}
	b.stored, b.storedAt = reached, b.agora.now()
	b.agora.announce(Hint{Topics: topics})
	return nil
}

func (b *Bridge) postsFor(events []journal.Event) (posts []Post) {
	if len(events) == 0 {
		return nil
	}
	routes := map[event.Type][]string{}
	for _, rule := range b.rules() {
		for _, pattern := range rule.Events {
			types, _ := event.Matching(pattern) // checked with the configuration
			for _, t := range types {
				if !slices.Contains(routes[t], rule.Topic) {
					routes[t] = append(routes[t], rule.Topic)
				}
			}
		}
	}
	for _, e := range events {
		topics := routes[e.Type]
		if e.Type == event.HostPing {
			topics = []string{ident.SelfCheck(e.Host)}
		}
		for _, topic := range topics {
			posts = append(posts, Post{
				ID: ident.New(), Topic: topic, From: journal.Daemon, Body: summary(e), At: b.agora.now(), Event: &e, link: link{e.Trace, 1},
			})
		}
	}
	return posts
}

// summary puts an event in one line, as in "entity.wedged scout: no progress for 10m".
func summary(e journal.Event) string {
	text := strings.TrimSpace(string(e.Type) + " " + e.Entity)
	if reason := e.Reason(); reason != "" {
		text += ": " + strings.ReplaceAll(reason, "\x00", "")
	}
	return text
}
