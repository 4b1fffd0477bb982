package watchdog

import (
	"fmt"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/internal/unit"
)

// keptSamples is how many samples a verdict shows.
const keptSamples = 12

// reading is what is known of a run at one tick.
type reading struct {
	at       time.Time
	tree     proc.Tree
	progress time.Time // the last sign that counts; zero if there was none
}

// Sample is a run's use of the machine at one tick.
type Sample struct {
	At         time.Time `json:"at"`
	CPUPercent *float64  `json:"cpu_percent"` // nil in the first, which has nothing to be compared with
	RSSBytes   int64     `json:"rss_bytes"`
	Processes  int       `json:"processes"`
}

// finding is a rule that holds.
type finding struct {
	rule   configs.Rule
	reason string
	worst  proc.Process
}

// judge applies the sampled rules to one run. It is pure: readings in, findings out.
type judge struct {
	graceFrom time.Time // the run's start
	watched   time.Time // since when, without a gap; nothing earlier is held against the run

	last    reading
	samples []Sample

	busyFrom   reading // zero unless the tree has been busy, without progress, since this reading
	heavySince time.Time
	frozen     map[proc.ID]time.Time
}

// restart forgets the evidence, after a time in which the watchdog was not looking
// and the agent's beats could not be heard.
func (j *judge) restart(now time.Time) {
	*j = judge{graceFrom: j.graceFrom, watched: now, samples: j.samples}
}

func (j *judge) observe(r reading, rules configs.Wedge) []finding {
	before := j.last
	sample := Sample{At: r.at.UTC(), RSSBytes: r.tree.RSS, Processes: len(r.tree.Processes)}
	if !before.at.IsZero() {
		sample.CPUPercent = new(cpuPercent(before, r))
	}
	j.last, j.samples = r, append(j.samples[max(0, len(j.samples)+1-keptSamples):], sample)

	from := latest(j.watched, j.graceFrom.Add(rules.Grace.Duration()))
	if r.at.Before(from) || len(r.tree.Processes) == 0 {
		return nil
	}
	if before.at.Before(from) {
		before = r
	}
	return slices.Concat(j.checkFrozen(r, rules), j.checkRSS(r, rules), j.checkCPU(before, r, rules), checkSilent(r, from, rules))
}

func cpuPercent(from, to reading) float64 {
	// The total can fall, when a process whose parent ignores SIGCHLD takes its time along.
	used := max(0, to.tree.CPU-from.tree.CPU)
	return float64(int(1000*used.Seconds()/max(to.at.Sub(from.at).Seconds(), 1e-3))) / 10
}

// checkCPU asks that the average since the tree became busy be above the limit,
// and no sample below half of it. So a spinner that a loaded host deschedules is
// still caught, and a short burst on many cores is not mistaken for one.
func (j *judge) checkCPU(before, r reading, rules configs.Wedge) []finding {
	if rules.CPU == nil || !before.at.Before(r.at) {
		j.busyFrom = reading{}
		return nil
	}
	if j.busyFrom.at.IsZero() {
		j.busyFrom = before
	}
	limit, average := float64(rules.CPU.Above), cpuPercent(j.busyFrom, r)
	if average <= limit || cpuPercent(before, r) < limit/2 || r.progress.After(j.busyFrom.at) {
		j.busyFrom = reading{}
		return nil
	}
	if lasted := r.at.Sub(j.busyFrom.at); lasted >= rules.CPU.For.Duration() {
		return []finding{{configs.CPU, fmt.Sprintf("%.0f%% CPU for %s with no progress (the limit is %s)",
			average, unit.Duration(lasted), rules.CPU.Above), busiest(j.busyFrom.tree, r.tree)}}
	}
	return nil
}

func busiest(before, now proc.Tree) proc.Process {
	spent := map[proc.ID]time.Duration{}
	for _, p := range before.Processes {
		spent[p.ID] = p.CPU + p.ChildCPU
	}
	return slices.MaxFunc(now.Processes, func(a, b proc.Process) int {
		return int(((a.CPU + a.ChildCPU - spent[a.ID]) - (b.CPU + b.ChildCPU - spent[b.ID])).Milliseconds())
	})
}

func (j *judge) checkRSS(r reading, rules configs.Wedge) []finding {
	if rules.RSS == nil || r.tree.RSS <= int64(rules.RSS.Above) {
		j.heavySince = time.Time{}
		return nil
	}
	if j.heavySince.IsZero() {
		j.heavySince = r.at
	}
	if lasted := r.at.Sub(j.heavySince); lasted >= rules.RSS.For.Duration() {
		heaviest := slices.MaxFunc(r.tree.Processes, func(a, b proc.Process) int { return int((a.RSS - b.RSS) >> 10) })
		return []finding{{configs.RSS, fmt.Sprintf("%s resident for %s (the limit is %s)",
			unit.Bytes(r.tree.RSS), unit.Duration(lasted), rules.RSS.Above), heaviest}}
	}
	return nil
}

func (j *judge) checkFrozen(r reading, rules configs.Wedge) (found []finding) {
	before := j.frozen
	j.frozen = nil
	for _, p := range r.tree.Processes {
		if !p.Stopped() || rules.FrozenFor == 0 {
			continue
		}
		since, was := before[p.ID]
		if !was {
			since = r.at
		}
		if j.frozen == nil {
			j.frozen = map[proc.ID]time.Time{}
		}
		if j.frozen[p.ID] = since; found == nil && r.at.Sub(since) >= rules.FrozenFor.Duration() {
			found = []finding{{configs.Frozen, fmt.Sprintf("pid %d stopped by a signal for %s", p.PID, unit.Duration(r.at.Sub(since))), p}}
		}
	}
	return found
}

func checkSilent(r reading, from time.Time, rules configs.Wedge) []finding {
	if lasted := r.at.Sub(latest(from, r.progress)); rules.SilentFor > 0 && lasted >= rules.SilentFor.Duration() {
		return []finding{{configs.Silent, "no progress for " + unit.Duration(lasted), r.tree.Processes[0]}}
	}
	return nil
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
