package keeper

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/internal/proc"
)

const maxSweepPause = time.Second

// sweep kills what is left of a run whose keeper is no longer heard, and returns
// when nothing is. It reports false if ctx ends first.
//
// Without its subreaper the tree has no root, so the run is known by its traces:
// the processes last seen in it, its session, its RIG_RUN, and their descendants.
func (k *Keeper) sweep(ctx context.Context, witnessed bool) bool {
	k.Tree() // a keeper that only lost its connection still knows the whole tree
	status := k.Status()
	t := traces{
		marker: "RIG_RUN=" + k.Run, agent: proc.ID{PID: status.AgentPID, Start: status.AgentStart},
		since: status.KeeperStart, ownSession: witnessed,
	}
	t.known = map[proc.ID]bool{k.id(): true, t.agent: true}
	k.mu.Lock()
	for _, p := range k.seen {
		t.known[p.ID] = true
	}
	k.mu.Unlock()
	for pause := time.Millisecond; ; pause = min(2*pause, maxSweepPause) {
		left := t.find(proc.All())
		if len(left) == 0 {
			return true
		}
		for _, p := range left {
			_ = p.Signal(unix.SIGKILL) // one that cannot be killed keeps the run from ending
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
}

type traces struct {
	marker string
	agent  proc.ID
	since  int64 // nothing that started earlier can be of the run
	known  map[proc.ID]bool
	// ownSession is set once the session that bears the agent's pid is certainly the
	// run's. If it ended while rigd was away, another may have taken the number.
	ownSession bool
}

// find returns the living processes of the run among all.
func (t *traces) find(all []proc.Process) (found []proc.Process) {
	ours, self, sessionReused := map[int]bool{}, os.Getpid(), false
	for _, p := range all {
		sessionReused = sessionReused || p.PID == t.agent.PID && p.ID != t.agent
		if p.Start >= t.since && !t.known[p.ID] && p.PID != self && p.HasEnv(t.marker) {
			t.known[p.ID] = true
		}
	}
	for grew := true; grew; {
		grew = false
		for _, p := range all {
			inSession := p.Session == t.agent.PID && t.agent.PID != 0 && !sessionReused
			if ours[p.PID] || p.PID == self || !t.known[p.ID] && !ours[p.Parent] && (!inSession || !t.ownSession) {
				continue
			}
			ours[p.PID], t.known[p.ID], t.ownSession, grew = true, true, t.ownSession || inSession, true
			if !p.Dead() {
				found = append(found, p)
			}
		}
	}
	return found
}
