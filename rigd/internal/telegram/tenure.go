package telegram

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/watchdog"
)

// The bot passes on as a lease does: to a host that has watched the poller's beat stand still for a whole term, on
// its own clock. The beat stands still while polls fail too, so a host that cannot reach Telegram gives way to one that can.

// looksPerTerm is how often the poller writes its beat, and each other host reads it.
const looksPerTerm = 4

// poller is the host that has the bot. Its epoch is zero if none ever had.
type poller struct {
	host, name        string
	term, beat, epoch int64
}

// candidate is a host that has the bot in its configuration.
type candidate struct {
	*Relay
	setup
	watched poller
	since   time.Time // watched has not changed
}

// tenure is the time for which a host has the bot under one epoch.
type tenure struct {
	*Relay
	setup
	fence   store.Fence
	answers map[string]chan answer // by person
}

func (c *candidate) run(ctx context.Context) {
	for pause := backoff(0); ctx.Err() == nil; {
		began := time.Now()
		t, err := c.take(ctx)
		if t != nil {
			err = t.serve(ctx)
		}
		if err == nil || errors.As(err, new(store.GuardError)) { // another host has it
			sleep(ctx, c.term/looksPerTerm)
			continue
		}
		if c.failed(ctx, err); time.Since(began) > maxPause || c.Store.Outage() != nil { // which costs nothing to ask again
			pause = 0
		}
		c.watched = poller{} // a beat that could not be written, or read, has not stood still
		pause.wait(ctx)
	}
}

// take returns a tenure, or nil while another host has the bot.
func (c *candidate) take(ctx context.Context) (*tenure, error) {
	t := &tenure{Relay: c.Relay, setup: c.setup}
	if !c.Store.Remote() {
		return t, nil // there is nobody to tell, and a full disk must not silence the bot
	}
	counter := fmt.Sprintf("telegram/%d", c.bot.ID)
	p, _, err := store.First(ctx, c.Store, store.Current, store.SQL(`SELECT host, name, term, beat, (SELECT n FROM counters WHERE name = ?)
		FROM (SELECT ? AS bot) LEFT JOIN telegram_pollers USING (bot)`, counter, c.bot.ID),
		func(p *poller) []any { return []any{&p.host, &p.name, &p.term, &p.beat, &p.epoch} })
	if err != nil || p.epoch > 0 && p.host != c.HostID && !c.outwaited(p) {
		return nil, err
	}
	t.fence = store.Fence{Counter: counter, Value: p.epoch + 1}
	if err := c.Store.Commit(ctx, append(store.Advance(counter, p.epoch, t.fence.Value),
		store.Guard("silent", `coalesce((SELECT beat FROM telegram_pollers WHERE bot = ?), 0) = ?`, c.bot.ID, p.beat),
		store.SQL(`INSERT OR REPLACE INTO telegram_pollers VALUES (?, ?, ?, ?, ?)`, c.bot.ID, c.HostID, c.host, c.term, p.beat))...); err != nil {
		return nil, err
	}
	c.Log.Info().Int64("epoch", t.fence.Value).Msg("this host polls the Telegram bot")
	return t, nil
}

// outwaited watches another host's beat, and reports whether it has stood still for its term.
func (c *candidate) outwaited(p poller) bool {
	// A host that has failed is excused only by another's success, or hosts that all fail would take turns at looking idle.
	if succeeding := p.epoch == c.watched.epoch && p.beat != c.watched.beat; succeeding || c.Observe().Failure == nil {
		c.observed(watchdog.Observation{Idle: "host " + p.name + " polls the bot"})
	}
	if p != c.watched {
		c.watched, c.since = p, time.Now()
	}
	return time.Since(c.since) >= time.Duration(p.term)*time.Millisecond
}

// serve returns when ctx ends, the bot has passed on, or the store fails. What a failed
// write did is then found out by the next tenure, whose epoch keeps that write from coming late.
func (t *tenure) serve(ctx context.Context) error {
	if t.Store.Remote() {
		ctx = t.Store.Fenced(ctx, t.fence)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var loops sync.WaitGroup
	var prompters []*prompter
	t.answers = map[string]chan answer{}
	for _, p := range t.people {
		waiting := make(chan answer, maxAnswers)
		t.answers[p.Name] = waiting
		loops.Go(func() { (&courier{tenure: t, person: p}).carryAnswers(ctx, waiting) })
		if p.Role != grant.Watcher {
			next := &prompter{courier: courier{tenure: t, person: p}, pending: make(chan []string, 1)}
			prompters = append(prompters, next)
			loops.Go(func() { next.run(ctx) })
			loops.Go(func() { (&courier{tenure: t, person: p}).carryMail(ctx) })
		}
	}
	if len(prompters) > 0 {
		loops.Go(func() { end(t.watchApprovals(ctx, prompters)) })
	}
	if t.Store.Remote() {
		loops.Go(func() { end(t.renew(ctx)) })
	}
	end(t.poll(ctx))
	loops.Wait()
	return context.Cause(ctx)
}

func (t *tenure) renew(ctx context.Context) (err error) {
	for err == nil && sleep(ctx, t.term/looksPerTerm) {
		if failure := t.Observe().Failure; failure != nil && !contested(failure) {
			err = t.held(ctx)
		} else {
			err = t.Store.CommitRepeatable(ctx, store.SQL(`UPDATE telegram_pollers SET beat = beat + 1 WHERE bot = ?`, t.bot.ID))
		}
	}
	return err
}

// held returns an error unless the bot is still this tenure's.
func (t *tenure) held(ctx context.Context) error {
	if !t.Store.Remote() {
		return nil
	}
	epoch, err := t.Store.Counter(ctx, t.fence.Counter)
	if err == nil && epoch != t.fence.Value {
		return store.GuardError{Name: "polling"}
	}
	return err
}
