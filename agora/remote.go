package agora

import (
	"context"
	"slices"
	"time"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// PollEvery is how long a reader waits for mail from another host when the hint is lost.
const PollEvery = 3 * time.Second

// Hint tells other hosts where there is something new to read. Losing one costs only time.
type Hint struct {
	Inboxes  []string `json:"inboxes,omitempty"`
	Topics   []string `json:"topics,omitempty"`
	Queues   []string `json:"queues,omitempty"`
	Subjects []string `json:"subjects,omitempty"` // the ids of tasks and approvals, "locks" and "duties"
}

// SendHints has send called with each hint. Call it before any other method. send must not block.
func (a *Agora) SendHints(send func(Hint)) { a.hint = send }

// Listen has heed called with the hints of every host, this one too. Call it before any other method. heed must not block.
func (a *Agora) Listen(heed func(Hint)) { a.listener = heed }

// Heed wakes this host's readers for a hint from another.
func (a *Agora) Heed(h Hint) {
	a.inboxes.wake(h.Inboxes...)
	a.topics.wake(h.Topics...)
	a.queues.wake(h.Queues...)
	if a.subjects.wake(h.Subjects...); a.listener != nil {
		a.listener(h)
	}
}

// announce wakes the readers on every host.
func (a *Agora) announce(h Hint) {
	a.Heed(h)
	public := func(names []string) []string {
		return slices.Compact(slices.DeleteFunc(slices.Sorted(slices.Values(names)), ident.IsSelfCheck))
	}
	if h = (Hint{public(h.Inboxes), public(h.Topics), public(h.Queues), public(h.Subjects)}); a.hint != nil && !h.empty() {
		a.hint(h)
	}
}

func (h Hint) empty() bool { return len(h.Inboxes)+len(h.Topics)+len(h.Queues)+len(h.Subjects) == 0 }

// Poller is the safety net under hints. It asks once for all of a host's readers,
// so its cost does not grow with their number.
type Poller struct {
	Agora    *Agora
	lastPost int64
}

// Run makes a pass every [PollEvery], until ctx ends.
func (p *Poller) Run(ctx context.Context) {
	for sleep(ctx, PollEvery, nil) == nil {
		_ = p.Pass(ctx) // it has woken the readers, who report the failure to their callers
	}
}

// Pass wakes the readers that have something to read, or an error to meet.
func (p *Poller) Pass(ctx context.Context) error {
	a := p.Agora
	waiting := Hint{Inboxes: a.inboxes.watched(), Topics: a.topics.watched(), Queues: a.queues.watched()}
	if waiting.empty() {
		return nil
	}
	type news struct {
		kind, name string
		post       int64
	}
	all, err := store.Select(ctx, a.store, store.Current, store.SQL(`
		SELECT 'inbox', name, 0 FROM inboxes WHERE open > 0 AND EXISTS (
			SELECT 1 FROM messages WHERE recipient = name AND state = 'open' AND attempt < max_attempts AND visible_at <= ?)
		UNION ALL SELECT 'queue', name, 0 FROM queues WHERE state = 'open'
		UNION ALL SELECT 'topic', topic, max(seq) FROM posts NOT INDEXED WHERE seq > ? GROUP BY topic`, a.now(), p.lastPost),
		func(n *news) []any { return []any{&n.kind, &n.name, &n.post} })
	if err != nil {
		a.Heed(waiting)
	}
	for _, n := range all {
		p.lastPost = max(p.lastPost, n.post)
		map[string]*signals{"inbox": &a.inboxes, "queue": &a.queues, "topic": &a.topics}[n.kind].wake(n.name)
	}
	return err
}
