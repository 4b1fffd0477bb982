package fleet

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
)

const (
	haltsVersion = watched + "halts"
	// haltWait bounds the wait for the shared store, both of an order and of a host that starts.
	haltWait = time.Second
	// rumourEvery is how often a host without quorum compares orders with another.
	rumourEvery = time.Second
)

// halts is a host's copy of the orders.
type halts struct {
	mu     sync.Mutex
	known  halt.Orders
	stored halt.Orders // in the shared store, as last read
}

// Halts returns the orders that this host knows.
func (f *Fleet) Halts() halt.Orders {
	f.halts.mu.Lock()
	defer f.halts.mu.Unlock()
	return f.halts.known
}

// learn merges orders into the host's own, and reports whether any was news.
func (f *Fleet) learn(orders halt.Orders) bool {
	f.halts.mu.Lock()
	defer f.halts.mu.Unlock()
	news := orders.Beyond(f.halts.known)
	for _, o := range news {
		f.Recorder.Record(journal.Entry{Statements: []store.Statement{o.Save()}})
	}
	f.halts.known = f.halts.known.With(news...)
	return len(news) > 0
}

// obey puts orders in force, and returns once they are on this host's disk, or cannot be.
func (f *Fleet) obey(ctx context.Context, orders halt.Orders) {
	if f.learn(orders) && f.attached.Load() {
		f.assign()
		f.Wake()
	}
	f.Recorder.Flush(ctx)
}

// Halt gives an order to this host, to every other that answers, and to the shared store if it can. It returns the silences of the others.
func (f *Fleet) Halt(ctx context.Context, target string, halted bool, why string) (silent []string) {
	o := halt.Order{Target: target, Stamp: max(time.Now().UnixMilli(), f.Halts()[target].Stamp+1), Halted: halted, Actor: journal.OriginOf(ctx).Actor, Reason: why}
	what, entity := event.FleetResumed, target
	if halted {
		what = event.FleetHalted
	}
	if target == grant.Everything {
		entity = ""
	}
	f.emit(ctx, what, entity, reason{Reason: o.String()})
	f.obey(ctx, halt.Orders{target: o})
	var storing sync.WaitGroup
	defer storing.Wait()
	storing.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, haltWait)
		defer cancel()
		_ = f.Sync(ctx) // or else the first pass with quorum stores it
	})
	return f.tellAll(ctx)
}

func (f *Fleet) tellAll(ctx context.Context) (silent []string) {
	var mu sync.Mutex
	_ = f.eachOther(func(h Host) error {
		if err := f.compare(ctx, h); err != nil {
			mu.Lock()
			defer mu.Unlock()
			silent = append(silent, err.Error())
		}
		return nil
	})
	slices.Sort(silent)
	return silent
}

// compare gives another host this one's orders, and takes its own.
func (f *Fleet) compare(ctx context.Context, h Host) error {
	return f.Ask(ctx, h, func(ctx context.Context) error {
		theirs, err := post[halt.Orders](ctx, f.Mesh.Client(), h.Address, "/halts", f.Halts())
		f.obey(ctx, theirs)
		return err
	})
}

// HearHalts gives a host that starts a moment to learn of orders, before it starts any agent.
func (f *Fleet) HearHalts(ctx context.Context) {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithTimeout(ctx, haltWait)
	defer cancel()
	if f.Membership.Get().Fleet == "" || len(f.Others()) == 0 {
		return
	}
	asking.Go(func() {
		if len(f.tellAll(ctx)) == 0 {
			cancel() // no order was given but through one of them
		}
	})
	if orders, err := halt.Read(ctx, f.Store); err == nil {
		f.learn(orders)
	}
}

// SpreadHalts carries orders to the hosts that missed them while there is no quorum, until ctx ends.
func (f *Fleet) SpreadHalts(ctx context.Context) {
	ticker := time.NewTicker(rumourEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if others := slices.DeleteFunc(f.Others(), func(h Host) bool { return !f.Alive(h) }); len(others) > 0 && f.Shared.Outage() != nil && f.Membership.Get().Fleet != "" {
			_ = f.compare(ctx, others[rand.IntN(len(others))]) // another will answer
		}
	}
}

func (f *Fleet) readHalts(ctx context.Context) error {
	stored, err := halt.Read(ctx, f.Store)
	if err == nil {
		f.learn(stored)
		f.halts.stored = stored
	}
	return err
}

// publishHalts gives the shared store, and the ledger, the orders that it lacks.
func (f *Fleet) publishHalts(ctx context.Context) (wrote bool, err error) {
	var statements []store.Statement
	for _, o := range f.Halts().Beyond(f.halts.stored) {
		kind := map[bool]event.Type{true: event.FleetHalted, false: event.FleetResumed}[o.Halted]
		statements = append(statements, o.Save(), ledger.AddEach(journal.WithOrigin(ctx, journal.Origin{Actor: o.Actor}), string(kind),
			store.SQL(`?, '', ? WHERE changes() > 0`, o.Target, ledger.Digest(o))))
	}
	if statements == nil {
		return false, nil
	}
	err = f.Store.Commit(ctx, append(statements, store.Increment(haltsVersion))...)
	return err == nil, err
}

// narrowHalts makes the orders that a host was given while it was alone fit for a fleet that it joins, where
// "the whole fleet" means more. What was halted here stays so, entity by entity, and nothing else is ordered.
func (f *Fleet) narrowHalts(ctx context.Context) error {
	f.Recorder.Flush(ctx)
	f.halts.mu.Lock()
	defer f.halts.mu.Unlock()
	narrowed, statements := halt.Orders{}, []store.Statement{halt.Clear()}
	for name := range f.View().Specs {
		if o, halted := f.halts.known.Of(name); halted {
			o.Target = name
			narrowed[name], statements = o, append(statements, o.Save())
		}
	}
	err := f.Host.Commit(ctx, statements...)
	if err == nil {
		f.halts.known = narrowed
	}
	return err
}

// ownHalts returns the statements that give a fleet's store the orders whose entries came with this host's ledger.
func (f *Fleet) ownHalts() (statements []store.Statement) {
	for _, o := range f.Halts() {
		statements = append(statements, o.Save(), store.Increment(haltsVersion))
	}
	return statements
}
