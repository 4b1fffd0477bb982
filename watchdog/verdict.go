package watchdog

import (
	"context"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v3/load"
	"github.com/shirou/gopsutil/v3/mem"
	"github.com/shirou/gopsutil/v3/process"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/proc"
)

const evidenceLines = 20

// verdict is the data of a wedge event: the rule, and its evidence.
type verdict struct {
	Instance    int            `json:"instance"`
	Rule        configs.Rule   `json:"rule"`
	Action      configs.Action `json:"action"`
	Reason      string         `json:"reason"`
	Samples     []Sample       `json:"samples"`
	Worst       *suspect       `json:"worst_process"`
	Host        hostLoad       `json:"host"`
	Output      []string       `json:"output"`
	ProbeOutput string         `json:"probe_output,omitempty"`
}

// suspect describes a process. Its arguments are left out, since agents put keys in them.
type suspect struct {
	PID        int     `json:"pid"`
	Name       string  `json:"name"`
	Executable string  `json:"executable,omitempty"`
	State      string  `json:"state"`
	CPUSeconds float64 `json:"cpu_seconds"`
	RSSBytes   int64   `json:"rss_bytes"`
	Threads    int     `json:"threads"`
	OpenFiles  *int32  `json:"open_files"`
}

// hostLoad helps to tell a wedged agent from a starved one.
type hostLoad struct {
	Load1          *float64 `json:"load1"`
	AvailableBytes *uint64  `json:"available_bytes"`
}

// conclude takes the findings of the rules that were checked. Each is reported
// when it starts to hold, and again only after it has stopped holding.
func (w *Watchdog) conclude(ctx context.Context, v *watch, findings []finding, checked []configs.Rule, probeOutput string) {
	spec := v.run.Spec()
	for _, rule := range checked {
		i := slices.IndexFunc(findings, func(f finding) bool { return f.rule == rule })
		w.mu.Lock()
		_, known := v.reported[rule]
		if delete(v.reported, rule); i >= 0 {
			if v.reported == nil {
				v.reported = map[configs.Rule]string{}
			}
			v.reported[rule] = findings[i].reason
		}
		w.mu.Unlock()
		if i < 0 {
			continue
		}
		if !known {
			w.report(ctx, v, findings[i], probeOutput)
		}
		if spec.Wedge.Restarts(rule) {
			v.run.Condemn(findings[i].reason)
			return
		}
	}
}

func (w *Watchdog) report(ctx context.Context, v *watch, f finding, probeOutput string) {
	spec := v.run.Spec()
	data := verdict{
		Instance: v.run.Instance(), Rule: f.rule, Action: configs.ReportAction, Reason: f.reason,
		Worst: describe(ctx, f.worst), Host: readLoad(ctx), Output: v.run.LastOutput(evidenceLines), ProbeOutput: probeOutput,
	}
	if spec.Wedge.Restarts(f.rule) {
		data.Action = configs.RestartAction
	}
	w.mu.Lock()
	data.Samples = slices.Clone(v.judge.samples)
	w.wedges[wedgeKey{spec.Name, f.rule}]++
	w.mark(v.run, f)
	w.mu.Unlock()
	e := journal.New(ctx, event.EntityWedged, spec.Name, data)
	e.Run = v.run.ID()
	w.recorder.Emit(e)
}

func describe(ctx context.Context, p proc.Process) *suspect {
	if p.PID == 0 {
		return nil
	}
	s := &suspect{PID: p.PID, Name: p.Name, State: string(p.State), CPUSeconds: p.CPU.Seconds(), RSSBytes: p.RSS, Threads: p.Threads}
	detail := process.Process{Pid: int32(p.PID)}
	s.Executable, _ = detail.ExeWithContext(ctx) // left out if it cannot be read
	if files, err := detail.NumFDsWithContext(ctx); err == nil {
		s.OpenFiles = &files
	}
	return s
}

func readLoad(ctx context.Context) (h hostLoad) {
	if average, err := load.AvgWithContext(ctx); err == nil {
		h.Load1 = &average.Load1
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		h.AvailableBytes = &memory.Available
	}
	return h
}

// LastWedges returns the latest verdict on each entity that has had one since rigd started. One that still holds is dated now.
func (w *Watchdog) LastWedges() map[string]Wedge {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := map[string]Wedge{}
	for key, h := range w.histories {
		if n := len(h.wedges); n > 0 && h.wedges[n-1].At.After(last[key.entity].At) {
			last[key.entity] = h.wedges[n-1]
		}
	}
	for _, v := range w.watches {
		for rule, reason := range v.reported {
			last[v.run.Spec().Name] = Wedge{time.Now(), rule, reason}
		}
	}
	return last
}
