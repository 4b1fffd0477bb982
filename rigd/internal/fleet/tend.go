package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/unit"
)

const (
	tendEvery    = 250 * time.Millisecond
	meetEvery    = 2 * time.Second
	prepareEvery = time.Minute
	// MaxSkew is the difference between two hosts' clocks at which it is reported. Leases do not
	// depend on clocks, but times of expiry and of redelivery are only this good.
	MaxSkew = time.Second
)

// Tend does what may wait on other hosts, and so must not hold up a pass: it heals
// gossip, reports on peers, rotates the secret and looks after rqlited. It needs a mesh.
func (f *Fleet) Tend(ctx context.Context) {
	var meetings sync.WaitGroup
	defer meetings.Wait()
	meetings.Go(func() {
		for pause := time.Duration(0); sleep(ctx, pause); pause = min(2*pause+tendEvery, meetEvery) {
			f.meet()
		}
	})
	peers, voters, prepared := peerWatch{}, voterWatch{}, time.Now()
	if node := f.Membership.Get().Replica; node != nil && node.Join != nil {
		voters.joinedAt = time.Now()
	}
	for failure := ""; sleep(ctx, tendEvery); {
		f.watchPeers(ctx, peers)
		err := f.rotate(ctx)
		if err == nil && time.Since(prepared) > prepareEvery {
			prepared, err = time.Now(), f.PrepareReplica()
		}
		// Even after an error: a rotation waits for the host's node, which may be out of the cluster until this has it join again.
		if f.Membership.Get().Replica != nil {
			err = cmp.Or(err, f.tendVoters(ctx, &voters))
		}
		if err == nil {
			failure = ""
		} else if err.Error() != failure && ctx.Err() == nil {
			failure = err.Error()
			f.Log.Info().Err(err).Msg("the fleet's upkeep has to wait")
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// meet calls on the hosts that gossip has lost, or never had.
func (f *Fleet) meet() {
	if f.Membership.Get().Fleet == "" {
		return
	}
	var missing []string
	for _, h := range f.Others() {
		if !f.Alive(h) {
			missing = append(missing, h.Address)
		}
	}
	f.Mesh.Meet(slices.Compact(missing))
}

// peerWatch holds what was last reported of each host, by id.
type peerWatch map[string]struct{ seen, lost, skewed bool }

// watchPeers leaves an event when a host is lost or back, or its clock is off. Only the steward does, so there is one.
func (f *Fleet) watchPeers(ctx context.Context, w peerWatch) {
	steward := f.Steward()
	for _, h := range f.Others() {
		p, was := f.Peer(h), w[h.ID]
		is := was
		if is.seen, is.lost = was.seen || p.Alive, was.seen && !p.Alive; p.Skew != nil {
			is.skewed = p.Skew.Abs() > MaxSkew || was.skewed && p.Skew.Abs() > MaxSkew/2
		}
		switch w[h.ID] = is; {
		case !steward:
		case is.lost && !was.lost:
			f.emit(ctx, event.FleetHostLost, "", reason{h.Name, f.Silence(h)})
		case was.lost && !is.lost:
			f.emit(ctx, event.FleetHostBack, "", reason{h.Name, "host " + h.Name + " answers again"})
		case is.skewed && !was.skewed:
			f.emit(ctx, event.FleetClockSkewed, "", reason{h.Name, DescribeSkew(h.Name, *p.Skew)})
		}
	}
}

// DescribeSkew puts a clock's error in words.
func DescribeSkew(host string, skew time.Duration) string {
	direction := " ahead of"
	if skew < 0 {
		direction = " behind"
	}
	return "the clock of " + host + " is " + unit.Duration(skew.Abs()) + direction + " this host's; run NTP on both"
}
