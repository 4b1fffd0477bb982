package fleet

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/store"
)

// refusedPause is the time between tries of a host that was refused, in case the cause has been mended.
const refusedPause = 5 * time.Second

// Phase is how a host stands with the shared store.
type Phase string

// The phases.
const (
	Joining  Phase = "joining"
	Copying  Phase = "copying" // its embedded data into the fleet's store
	Ready    Phase = "ready"
	NoQuorum Phase = "no_quorum"
	Refused  Phase = "refused"
)

// Standing is a phase, and why.
type Standing struct {
	Phase         Phase
	Reason        string
	Copied, Total int64 // rows
}

// Standing returns how the host stands now.
func (f *Fleet) Standing() Standing { return *f.standing.Load() }

// Fence is the right of this host, and of its pinned runs, to write. It ends when the host
// is removed, and no other fleet's store grants it.
func (f *Fleet) Fence() store.Fence {
	if !f.Store.Remote() {
		return store.Fence{}
	}
	return store.Fence{Counter: memberCounter(f.id), Value: 1}
}

// withhold has everyone else's use of the shared store fail at once. Only a member that
// merely lacks quorum may still read a replica.
func (f *Fleet) withhold(s Standing) {
	if s.Reason = strings.ToValidUTF8(s.Reason, "\uFFFD"); s.Phase != Refused && f.Membership.Get().Fleet != "" {
		f.Shared.Suspend(errors.New(s.Reason))
	} else {
		f.Shared.Bar(errors.New(s.Reason))
	}
	f.standing.Store(&s)
}

// lose records why a pass could not reach the store, and returns the time until the next try.
func (f *Fleet) lose(ctx context.Context, err error) time.Duration {
	if !f.Store.Remote() || ctx.Err() != nil {
		f.note(ctx, err)
		return maxTick
	}
	before, pause := f.Standing(), outagePause
	s := Standing{Phase: NoQuorum, Reason: err.Error()}
	switch {
	case fault.KindOf(err) != fault.Unavailable && f.admitted: // admission finds out what has changed
		f.admitted = false
		return pause
	case fault.KindOf(err) != fault.Unavailable:
		s.Phase, pause = Refused, refusedPause
	case f.Membership.Get().Fleet == "":
		s.Phase = Joining
	}
	f.contactSince = time.Time{}
	if f.withhold(s); s.Phase != before.Phase && s.Phase != Joining {
		f.emit(ctx, event.HostStoreLost, "", reason{Reason: f.Standing().Reason})
	}
	f.assign()
	return pause
}

func (f *Fleet) regain(ctx context.Context) {
	if f.contactSince.IsZero() {
		f.contactSince = time.Now()
	}
	if before := f.Standing(); before.Phase != Ready {
		f.Shared.Resume()
		if f.standing.Store(&Standing{Phase: Ready}); before.Phase == NoQuorum || before.Phase == Refused {
			f.emit(ctx, event.HostStoreRecovered, "", reason{Reason: "the shared store answers again"})
		}
		f.assign() // for those who await it
	}
}
