package entities

import (
	"cmp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/keeper"
	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/proc"
)

// label is what rigd has a keeper remember for it, so that the next rigd can take the run up.
type label struct {
	Entity    string `json:"entity"`
	Instance  int    `json:"instance"`
	Digest    string `json:"digest"`
	TokenHash string `json:"token_hash"`
	Epoch     int64  `json:"epoch,omitempty"`
	Job       bool   `json:"job,omitempty"`
	Restarts  int    `json:"restarts,omitempty"` // of its instance, with the one that began it
}

// Run is one life of an instance's process tree. All that is known of its
// progress lives here and goes with it, so a replacement starts with none.
type Run struct {
	host   *Host
	keeper *keeper.Keeper
	label  label
	plan   *atomic.Pointer[plan] // its supervisor's; nil for a probe

	adopted      bool
	verdicts     chan string
	lastBeat     atomic.Pointer[time.Time]
	passedProbe  atomic.Bool
	ordered      string // the cause and reason that this rigd gave for stopping it
	dropReported bool
	until        time.Duration // the deadline that this rigd last gave its keeper
}

func (h *Host) newRun(k *keeper.Keeper, l label) *Run {
	return &Run{host: h, keeper: k, label: l, verdicts: make(chan string, 1)}
}

// ID returns the run's id.
func (r *Run) ID() string { return r.keeper.Run }

// Adopted reports whether an earlier rigd started the run.
func (r *Run) Adopted() bool { return r.adopted }

// Entity returns the name of the run's entity.
func (r *Run) Entity() string { return r.label.Entity }

// Instance returns the number of the run's instance.
func (r *Run) Instance() int { return r.label.Instance }

// Spec returns the current spec of a supervised run's entity.
func (r *Run) Spec() *configs.Entity { return &r.plan.Load().spec }

// PID returns the pid of the agent's own process.
func (r *Run) PID() int { return r.keeper.Status().AgentPID }

// StartedAt returns when the agent started, with a monotonic reading.
func (r *Run) StartedAt() time.Time { return fromUptime(r.keeper.Status().Started) }

func fromUptime(uptime time.Duration) time.Time {
	if uptime == 0 {
		return time.Time{}
	}
	return time.Now().Add(uptime - proc.Uptime())
}

// Tree reads the run's processes.
func (r *Run) Tree() (proc.Tree, bool) { return r.keeper.Tree() }

// Beat notes that the run has reported progress.
func (r *Run) Beat() { r.lastBeat.Store(new(time.Now())) }

// LastProgress returns when the run last gave a sign of progress, or the zero time.
func (r *Run) LastProgress(sign configs.Progress) time.Time {
	switch sign {
	case configs.Output:
		return fromUptime(r.keeper.Status().LastOutput)
	case configs.Notify:
		return fromUptime(r.keeper.Status().LastNotify)
	default:
		return *cmp.Or(r.lastBeat.Load(), new(time.Time))
	}
}

// Condemn has the run ended and replaced, after its cooldown. It does nothing to
// a run that is already stopping or gone.
func (r *Run) Condemn(why string) {
	select {
	case r.verdicts <- "wedged: " + why:
	default:
	}
}

func (r *Run) stop(cause lifecycle.Cause, why string) {
	r.ordered = string(cause) + ": " + strings.TrimPrefix(why, string(cause)+": ")
	grace := r.Spec().StopGrace.Duration()
	if cause == lifecycle.ByLease {
		grace = 0 // another host may be running it already
	}
	r.keeper.Stop(r.ordered, grace)
}

// parseOrder is the reverse of what stop gives a keeper to remember.
func parseOrder(order string) (lifecycle.Cause, string) {
	cause, why, _ := strings.Cut(order, ": ")
	if lifecycle.Cause(cause) == lifecycle.Wedged {
		why = order
	}
	return lifecycle.Cause(cause), why
}

func (r *Run) record() Record {
	status := r.keeper.Status()
	record := Record{
		ID: r.ID(), Entity: r.Entity(), Instance: r.Instance(),
		StartedAt: time.UnixMilli(status.StartedAt), DroppedBytes: status.Dropped,
	}
	if status.AgentPID != 0 {
		record.PID = &status.AgentPID
	}
	return record
}

// outcome describes a run that is done, and says whether it ended through no fault of its own.
func (r *Run) outcome() (record Record, blameless bool) {
	status, record := r.keeper.Status(), r.record()
	switch r.keeper.Fate() {
	case keeper.Rebooted:
		return record.end(lifecycle.Lost, lostToReboot, time.Now()), true
	case keeper.Orphaned:
		cause, _ := parseOrder(cmp.Or(status.Cause, r.ordered))
		return record.end(lifecycle.Lost, "its keeper died, so its exit status is unknown", time.Now()), cause != "" && !cause.Faulty()
	case keeper.Recorded:
	}
	at, wait := time.UnixMilli(status.EndedAt), unix.WaitStatus(status.WaitStatus)
	if status.StartError != "" {
		return record.end(lifecycle.FailedToStart, status.StartError, at), false
	}
	if wait.Signaled() {
		record.Signal = wire.SignalName(wait.Signal())
	} else {
		record.ExitCode = new(wait.ExitStatus())
	}
	if status.Cause == "" && status.AnswerError != "" {
		return record.end(lifecycle.Lost, "cannot keep its answer: "+status.AnswerError, at), false
	} else if status.Cause == "" {
		return record.end(lifecycle.Exited, wire.DescribeExit(wait), at), false
	}
	cause, why := parseOrder(status.Cause)
	return record.end(cause, why, at), !cause.Faulty()
}

// Runs returns the runs that are up and not being stopped.
func (h *Host) Runs() (runs []*Run) {
	for _, s := range h.snapshot() {
		if v := s.view(); v.state.Phase == lifecycle.Running {
			runs = append(runs, v.run)
		}
	}
	return runs
}

// RunByToken returns the live run whose token has this hash, or nil.
func (h *Host) RunByToken(hash string) *Run {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.tokens[hash]
}

func (h *Host) addToken(r *Run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tokens[r.label.TokenHash] = r; r.label.Job {
		h.jobs[r.ID()] = trackedJob{slot: slot{r.Entity(), r.Instance()}, epoch: r.Epoch()}
	}
}

func (h *Host) dropToken(r *Run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.tokens, r.label.TokenHash)
}
