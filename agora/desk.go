package agora

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

const (
	maxHeld = 1000 // on one desk; the oldest are forgotten
	// afterglow is how long finished work still counts as a cause, since many agents acknowledge first and answer then.
	afterglow = time.Minute
	// deskFresh is how long a desk is trusted that another host may have changed.
	deskFresh = time.Second
	// rereadWait keeps such a read from adding much to a request while quorum is being lost.
	rereadWait = 250 * time.Millisecond
)

// work is a message that was delivered, or a task that was claimed.
type work struct {
	id, trace string
	hops      int
	until     time.Time // when it stops being a cause; zero for a task that is still claimed
	grants    []grant.Grant
}

func (w work) isClaim() bool { return w.id != "" && w.until.IsZero() }

// desk is what one holder is working on. Its slice is never changed, only replaced.
type desk struct {
	held []work
	last work // finished, and nothing has been asked for since

	read  time.Time // from the store; zero if never
	edits int
}

// desks caches what the store knows of each holder, so that a request costs no read to learn its cause.
type desks struct {
	mu       sync.Mutex
	byHolder map[string]desk
}

func (d *desks) edit(holder string, change func(*desk)) desk {
	d.mu.Lock()
	defer d.mu.Unlock()
	k := d.byHolder[holder]
	change(&k)
	d.byHolder[holder] = k
	return k
}

func (d *desks) forget(holder string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.byHolder, holder)
}

// take puts work on a desk. Asking for work, even in vain, ends the afterglow.
func (d *desks) take(holder string, now time.Time, news ...work) {
	d.edit(holder, func(k *desk) {
		if k.last = (work{}); len(news) == 0 {
			return
		}
		held := slices.DeleteFunc(slices.Clone(k.held), func(w work) bool { return !w.isClaim() && !w.until.After(now) })
		if len(held)+len(news) > maxHeld {
			held = slices.DeleteFunc(held, func(w work) bool { return !w.isClaim() })
		}
		k.held, k.edits = slices.Concat(held, news), k.edits+1
	})
}

func (d *desks) finish(holder string, now time.Time, ids ...string) {
	d.edit(holder, func(k *desk) {
		k.held = slices.DeleteFunc(slices.Clone(k.held), func(w work) bool {
			done := slices.Contains(ids, w.id)
			if done && (w.hops >= k.last.hops || !k.last.until.After(now)) {
				k.last = work{id: w.id, trace: w.trace, hops: w.hops, until: now.Add(afterglow)}
			}
			return done
		})
		k.edits++
	})
}

// deskOf returns a holder's desk. Without the store it is as last known.
func (a *Agora) deskOf(ctx context.Context, holder string, isRun, isNew bool) desk {
	var reread, stale bool
	before := a.desks.edit(holder, func(k *desk) {
		if isNew && k.read.IsZero() {
			k.read = a.now()
		}
		elsewhere := !isRun && a.store.Remote() || slices.ContainsFunc(k.held, work.isClaim)
		reread = !k.read.IsZero() && elsewhere && a.now().Sub(k.read).Abs() >= deskFresh
		if stale = k.read.IsZero() || reread; reread {
			k.read = a.now() // so that one request reads for all
		}
	})
	if !stale {
		return before
	} else if reread && a.store.Remote() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, rereadWait)
		defer cancel()
	}
	held, err := store.Select(ctx, a.store, store.Current, store.SQL(`
		SELECT id, trace, hops, NULL, grants FROM tasks WHERE holder = ? AND expires_at > ?
		UNION ALL SELECT id, trace, hops, visible_at, NULL FROM messages WHERE holder = ? AND visible_at > ? LIMIT ?`, holder, a.now(), holder, a.now(), maxHeld),
		func(w *work) []any { return []any{&w.id, &w.trace, &w.hops, &w.until, store.JSON(&w.grants)} })
	return a.desks.edit(holder, func(k *desk) {
		if err == nil && k.edits == before.edits {
			k.held, k.read = held, a.now()
		} else if err == nil && k.read.IsZero() { // it has taken or finished something meanwhile, so keep both
			k.held, k.read = slices.Concat(held, k.held), a.now()
		}
	})
}

// cause returns the work that a request most likely comes from: the one that it names
// by id or by trace, or else the one with the longest chain. It is zero for an empty desk.
func (k desk) cause(now time.Time, id, trace string) (best work) {
	rank := func(w work) int {
		return slices.Index([]bool{w.id == id, w.trace == trace, true}, true)
	}
	for _, w := range append([]work{k.last}, k.held...) {
		if (w.isClaim() || w.until.After(now)) && (best.id == "" || cmp.Or(rank(best)-rank(w), w.hops-best.hops) >= 0) {
			best = w
		}
	}
	return best
}

// task returns the id of the task that was claimed last, or "".
func (k desk) task() string {
	for _, w := range slices.Backward(k.held) {
		if w.isClaim() {
			return w.id
		}
	}
	return ""
}
