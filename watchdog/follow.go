package watchdog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

const (
	// looksPerProof is how often the shared store is read within the life of the shortest proof that comes from it.
	looksPerProof = 4
	minLookPause  = 100 * time.Millisecond
	retryPause    = time.Second
)

// TrackRecord is how an entity's work of one source has gone.
type TrackRecord struct {
	Entity string
	Source string // "mail", "schedule/NAME" or "challenge/CAPABILITY"

	ID   string    // of the last message or task that succeeded
	At   time.Time // zero: none has
	Took time.Duration

	Failed  string    // the id of one that has failed since
	Waiting time.Time // since when the oldest mail has waited, or when the last challenge was sent
}

// Work is what capabilities need of the entities' mail and tasks.
type Work interface {
	TrackRecords(ctx context.Context, entities []string) ([]TrackRecord, error)
	// Challenge mails one if it is due.
	Challenge(context.Context, *configs.Entity, configs.Capability) error
}

// sourceOf names the outcomes that prove a capability, or is empty.
func sourceOf(c configs.Capability) string {
	switch {
	case c.Challenge != nil:
		return "challenge/" + c.Name
	case c.Schedule != "":
		return "schedule/" + c.Schedule
	}
	return c.Work
}

// Follow does all that takes the shared store, until ctx ends: it reads the outcomes of work, sends
// challenges, and passes on the proofs of entities that can move. Without such capabilities it costs the store nothing.
func (c *Capabilities) Follow(ctx context.Context, shared *store.Store, work Work) {
	repeat(ctx, c.follow, func() time.Duration {
		followed, pause := c.pick(func(p *proof) bool { return p.spec != nil && (p.spec.Movable() || sourceOf(p.declared) != "") })
		var worked, movable []subject
		for _, s := range followed {
			if pause = min(pause, s.declared.Within.Duration()/looksPerProof); sourceOf(s.declared) == "" {
				movable = append(movable, s)
			} else if worked = append(worked, s); s.declared.Challenge != nil {
				pause = min(pause, s.declared.Challenge.Every.Duration()/2)
			}
		}
		if errors.Join(c.readWork(ctx, work, worked), c.handOver(ctx, shared, movable)) != nil {
			pause = min(pause, retryPause)
		}
		return max(pause, minLookPause)
	})
}

func (c *Capabilities) readWork(ctx context.Context, work Work, subjects []subject) error {
	if len(subjects) == 0 {
		return nil
	}
	now := time.Now()
	outcomes, err := work.TrackRecords(ctx, entitiesOf(subjects))
	if err != nil {
		return err // what was read before goes stale by itself
	}
	bySource := map[key]TrackRecord{}
	for _, o := range outcomes {
		bySource[key{o.Entity, o.Source}] = o
	}
	for _, s := range subjects {
		o := bySource[key{s.entity, sourceOf(s.declared)}]
		c.mu.Lock()
		paused, seen := c.paused(s.proof), s.interpret(o, now)
		c.mu.Unlock()
		if challenge := s.declared.Challenge; challenge != nil && !paused && now.Sub(o.Waiting).Abs() >= challenge.Every.Duration() {
			if err := work.Challenge(ctx, s.spec, s.declared); err != nil {
				seen.Failure = printable(fmt.Errorf("cannot send a challenge: %w", err))
			}
		}
		c.mu.Lock()
		if c.proofs[s.key] == s.proof && sourceOf(s.proof.declared) == sourceOf(s.declared) {
			s.readAt = now
			c.update(ctx, s.proof, seen)
		}
		c.mu.Unlock()
	}
	return nil
}

// interpret returns what an outcome, as it was at now, means for the capability. It needs c.mu.
func (s subject) interpret(o TrackRecord, now time.Time) Observation {
	seen, within := Observation{ProvenAt: s.ProvenAt, Evidence: s.Evidence}, s.declared.Within.Duration()
	proves := func(evidence string) {
		if at := dated(o.At, now); evidence != s.Evidence && !at.IsZero() {
			seen.ProvenAt, seen.Evidence = at, evidence
		}
	}
	fails := func(format string, args ...any) { seen.Failure, seen.voids = fmt.Errorf(format, args...), true }
	switch took := unit.Duration(o.Took); {
	case s.declared.Challenge != nil:
		if proves("challenge " + o.ID + " was answered in " + took); o.Waiting.After(o.At) && !seen.ProvenAt.IsZero() && !s.fresh(now) {
			seen.Failure = errors.New("it does not answer its challenges")
		}
	case s.declared.Schedule != "":
		if proves("the schedule's work " + o.ID + " was completed in " + took); o.Failed != "" {
			fails("the schedule's work %s failed", o.Failed)
		}
	default:
		if o.Took <= within {
			proves("message " + o.ID + " was handled in " + took)
		}
		switch {
		case !o.Waiting.IsZero() && now.Sub(o.Waiting) > within:
			fails("mail has waited since %s, and the deadline is %s", o.Waiting.UTC().Format(time.RFC3339), s.declared.Within)
		case o.Failed != "":
			fails("message %s expired or became a dead letter, and none has been handled since", o.Failed)
		default:
			seen.Idle = "no mail is overdue"
		}
	}
	return seen
}

// handOver takes up the proofs that other hosts left for entities that have just arrived, and leaves this host's. A proof is taken
// up only then, so that an instance which works on one host does not go on covering for one that does not on another.
func (c *Capabilities) handOver(ctx context.Context, shared *store.Store, subjects []subject) error {
	c.mu.Lock()
	var arriving []subject
	for _, s := range subjects {
		if s.arriving {
			arriving = append(arriving, s)
		}
	}
	c.mu.Unlock()
	if len(arriving) > 0 {
		left, err := store.Select(ctx, shared, store.Current, store.SQL(`SELECT `+rowColumns+` FROM proofs WHERE`).Join(store.Among("entity", entitiesOf(arriving))), (*row).columns)
		if err != nil {
			return err
		}
		c.takeUp(arriving, left)
	}
	return c.leave(ctx, shared, subjects)
}

func (c *Capabilities) takeUp(arriving []subject, left []row) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range left {
		// What the agent has said here is the later word.
		if p := c.proofs[r.key]; p != nil && p.arriving && p.source == r.source && p.ProvenAt.IsZero() && !p.voids {
			before, failure := p.row(), p.Failure
			if p.restore(r, time.Now()); p.Failure == nil {
				p.Failure = failure
			}
			c.save(p, before, journal.Entry{})
			p.unshared = false
		}
	}
	for _, s := range arriving {
		s.arriving = false
	}
}

func (c *Capabilities) leave(ctx context.Context, shared *store.Store, subjects []subject) error {
	c.mu.Lock()
	left := map[*proof]row{}
	var statements []store.Statement
	for _, s := range subjects {
		if s.unshared {
			left[s.proof], statements = s.row(), append(statements, s.row().save())
		}
	}
	c.mu.Unlock()
	if len(statements) == 0 {
		return nil
	} else if err := shared.CommitRepeatable(ctx, statements...); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for p, r := range left {
		p.unshared = p.row() != r
	}
	return nil
}

func entitiesOf(subjects []subject) (names []string) {
	for _, s := range subjects {
		names = append(names, s.entity)
	}
	return names
}
