// Package watchdog finds runs that are alive but no longer working, and keeps the
// proofs behind the capability gauges.
//
// What always holds: evidence belongs to one run and goes with it; time in which
// the watchdog was not looking is never held against a run; a gauge is worked out
// when it is read, from the age of the last proof, so nothing has to stay alive
// for it to fall.
package watchdog

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/proc"
)

const (
	// firstLookDelay lets runs that start together be met together, and their start go first.
	firstLookDelay = 100 * time.Millisecond
	// lateness is how far past its interval a tick may come before the wait counts as a gap.
	lateness = 2 * time.Second
	// stuckAfter is how far past its interval a tick may come before the loop counts as stuck.
	stuckAfter = 30 * time.Second
)

// Run is what the watchdog needs of a run.
type Run interface {
	ID() string
	Instance() int
	Spec() *configs.Entity
	StartedAt() time.Time
	Tree() (proc.Tree, bool)
	LastProgress(configs.Progress) time.Time
	LastOutput(lines int) []string
	PassedProbe()
	Condemn(why string)
}

// Executor runs a probe's command as the entity would.
type Executor interface {
	Exec(ctx context.Context, spec *configs.Entity, instance int, command configs.Command) (output string, err error)
}

// Watchdog samples runs and gives verdicts on them.
type Watchdog struct {
	recorder *journal.Recorder
	interval atomic.Int64
	ticked   atomic.Pointer[time.Time]
	look     chan struct{}

	mu        sync.Mutex
	watches   map[string]*watch // by run
	wedges    map[wedgeKey]int
	histories map[instanceKey]*history
}

type wedgeKey struct {
	entity string
	rule   configs.Rule
}

// watch is the watchdog's view of one run.
type watch struct {
	run       Run
	judge     judge
	probe     *configs.WedgeProbe // as it was when its prober started
	stopProbe context.CancelFunc
	reported  map[configs.Rule]string // the rules that hold now, with their reasons
}

// New returns a watchdog that samples every interval once it runs.
func New(recorder *journal.Recorder, interval time.Duration) *Watchdog {
	w := &Watchdog{
		recorder: recorder, look: make(chan struct{}, 1), watches: map[string]*watch{}, wedges: map[wedgeKey]int{}, histories: map[instanceKey]*history{},
	}
	w.interval.Store(int64(interval))
	w.ticked.Store(new(time.Now()))
	return w
}

// SetInterval changes the time between samples.
func (w *Watchdog) SetInterval(interval time.Duration) {
	if w.interval.Swap(int64(interval)) != int64(interval) {
		w.ticked.Store(new(time.Now()))
	}
	w.Look()
}

// Look has the watchdog meet new runs without waiting for its next tick.
func (w *Watchdog) Look() {
	select {
	case w.look <- struct{}{}:
	default:
	}
}

// Turning returns an error if the loop has stopped ticking.
func (w *Watchdog) Turning(now time.Time) error {
	if last := *w.ticked.Load(); now.Sub(last) > time.Duration(w.interval.Load())+stuckAfter {
		return fmt.Errorf("the watchdog has not ticked since %s", last.Format(time.RFC3339))
	}
	return nil
}

// Run watches the runs until ctx ends.
func (w *Watchdog) Run(ctx context.Context, runs func() []Run, executor Executor) {
	var probers sync.WaitGroup
	defer probers.Wait()
	start := func(v *watch) {
		probing, stop := context.WithCancel(ctx)
		v.stopProbe = stop
		probe := *v.probe
		probers.Go(func() { w.probeRun(probing, v, probe, executor) })
	}
	for all := false; ; {
		w.pass(ctx, runs(), all, start)
		timer := time.NewTimer(time.Until(w.ticked.Load().Add(time.Duration(w.interval.Load()))))
		select {
		case <-ctx.Done():
			return
		case <-w.look:
			time.Sleep(firstLookDelay)
		case <-timer.C:
		}
		timer.Stop()
		all = time.Since(*w.ticked.Load()) >= time.Duration(w.interval.Load())
	}
}

// pass follows the set of runs, and samples them all or only the new ones.
func (w *Watchdog) pass(ctx context.Context, runs []Run, all bool, startProber func(*watch)) {
	now := time.Now()
	due := time.Duration(w.interval.Load()) + lateness
	gap := now.Sub(*w.ticked.Load()) > due
	if all {
		w.ticked.Store(&now)
	}
	for _, v := range w.follow(runs, now, startProber) {
		if !all && len(v.judge.samples) > 0 {
			continue
		}
		rules := v.run.Spec().Wedge
		tree, ok := v.run.Tree()
		if !ok {
			continue // its keeper is gone, and its supervisor knows
		}
		r := reading{at: time.Now(), tree: tree}
		if rules.CPU != nil || rules.SilentFor > 0 {
			for _, sign := range rules.Progress {
				r.progress = latest(r.progress, v.run.LastProgress(sign))
			}
		}
		w.mu.Lock()
		if gap || r.at.Sub(now) > lateness { // rigd may also be frozen in the middle of a pass
			v.judge.restart(r.at)
		}
		findings := v.judge.observe(r, rules)
		w.historyOf(v.run).add(v.judge.samples[len(v.judge.samples)-1], due)
		w.mu.Unlock()
		w.conclude(ctx, v, findings, []configs.Rule{configs.Frozen, configs.RSS, configs.CPU, configs.Silent}, "")
	}
}

// follow makes the watches match the runs, and their probers their specs.
func (w *Watchdog) follow(runs []Run, now time.Time, startProber func(*watch)) []*watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	watches, current := make([]*watch, len(runs)), make(map[string]*watch, len(runs))
	for i, run := range runs {
		v := w.watches[run.ID()]
		if v == nil {
			v = &watch{run: run, judge: judge{graceFrom: run.StartedAt(), watched: now}, stopProbe: func() {}}
		}
		if probe := run.Spec().Wedge.Probe; probe != v.probe && !sameProbe(probe, v.probe) {
			v.stopProbe()
			delete(v.reported, configs.Probed)
			if v.probe = probe; probe != nil {
				startProber(v)
			}
		}
		watches[i], current[run.ID()] = v, v
	}
	for id, v := range w.watches {
		if current[id] == nil {
			v.stopProbe()
		}
	}
	w.watches = current
	maps.DeleteFunc(w.histories, func(_ instanceKey, h *history) bool { return now.Sub(h.last) > historySpan })
	return watches
}

// Vitals is what the watchdog last saw of a run.
type Vitals struct {
	Sample
	Wedged string // the reason of a rule that holds and only reports
}

// Vitals returns a run's last sample, if it has had one.
func (w *Watchdog) Vitals(run string) (Vitals, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	v := w.watches[run]
	if v == nil || len(v.judge.samples) == 0 {
		return Vitals{}, false
	}
	vitals := Vitals{Sample: v.judge.samples[len(v.judge.samples)-1]}
	for _, reason := range v.reported {
		vitals.Wedged = max(vitals.Wedged, reason) // any one, but always the same
	}
	return vitals, true
}

// Wedges returns how many verdicts a rule has given on an entity since rigd started.
func (w *Watchdog) Wedges(entity string, rule configs.Rule) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wedges[wedgeKey{entity, rule}]
}
