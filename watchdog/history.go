package watchdog

import (
	"math"
	"slices"
	"time"

	"github.com/rig/rig/configs"
)

// An instance's history is three rows of keptPoints: every sample, and the peaks of each minute and of each
// twelve. That is a day in 6 KiB, in memory only, and adding a sample allocates nothing once the rows are full.
const (
	keptPoints  = 120
	keptWedges  = 32
	historySpan = 24 * time.Hour
)

// stepOf returns the time that a point of a row stands for.
func stepOf(row int) time.Duration {
	return [...]time.Duration{time.Millisecond, time.Minute, historySpan / keptPoints}[row]
}

// Point is the highest use of the machine from its time until that of the next.
type Point struct {
	At         time.Time
	CPUPercent *float64
	RSSBytes   int64
	AfterGap   bool // nothing was sampled for a while before it, or it is the first of a run
}

// Wedge is a verdict, as a plot marks it.
type Wedge struct {
	At     time.Time
	Rule   configs.Rule
	Reason string
}

// point is a [Point] in 16 bytes.
type point struct {
	at       int64 // Unix milliseconds
	rssKiB   uint32
	cpu      uint16 // thousandths of a core
	hasCPU   bool
	afterGap bool
}

func (p point) unpack() Point {
	out := Point{At: time.UnixMilli(p.at).UTC(), RSSBytes: int64(p.rssKiB) << 10, AfterGap: p.afterGap}
	if p.hasCPU {
		out.CPUPercent = new(float64(p.cpu) / 10)
	}
	return out
}

type instanceKey struct {
	entity   string
	instance int
}

// history is what the runs of one instance have used, and where they wedged.
type history struct {
	rows   [3][]point // the finest first
	last   time.Time
	wedges []Wedge
}

// add takes a sample, which was due within some time of the one before.
func (h *history) add(s Sample, due time.Duration) {
	p := point{at: s.At.UnixMilli(), rssKiB: uint32(min(s.RSSBytes>>10, math.MaxUint32))}
	if p.hasCPU = s.CPUPercent != nil; p.hasCPU {
		p.cpu = uint16(min(math.Round(*s.CPUPercent*10), math.MaxUint16))
	}
	for i, row := range h.rows {
		for len(row) > 0 && row[len(row)-1].at > p.at { // the clock was set back
			row = row[:len(row)-1]
		}
		if n := len(row) - 1; n >= 0 && p.at-row[n].at < stepOf(i).Milliseconds() {
			row[n].rssKiB, row[n].cpu, row[n].hasCPU = max(row[n].rssKiB, p.rssKiB), max(row[n].cpu, p.cpu), row[n].hasCPU || p.hasCPU
		} else {
			p.afterGap = s.At.Sub(h.last) > max(due, stepOf(i)) || i == 0 && !p.hasCPU // only a run's first sample has none
			row = appendWithin(row, p, keptPoints)
		}
		h.rows[i] = row
	}
	h.last = s.At
}

// appendWithin drops the first item of a full list to make room.
func appendWithin[T any](list []T, item T, most int) []T {
	if len(list) == most {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}

// points returns each time as the finest row that reaches back to it has it.
func (h *history) points() (all []Point) {
	until := int64(math.MaxInt64)
	for _, row := range h.rows {
		for _, p := range slices.Backward(row) {
			if p.at < until {
				all, until = append(all, p.unpack()), p.at
			}
		}
	}
	slices.Reverse(all)
	return all
}

// historyOf returns that of a run's instance. The caller holds w.mu.
func (w *Watchdog) historyOf(run Run) *history {
	key := instanceKey{run.Spec().Name, run.Instance()}
	if w.histories[key] == nil {
		w.histories[key] = &history{last: time.Now()}
	}
	return w.histories[key]
}

// mark puts a verdict in the history of a run's instance. The caller holds w.mu.
func (w *Watchdog) mark(run Run, f finding) {
	h := w.historyOf(run)
	h.wedges = appendWithin(h.wedges, Wedge{time.Now().UTC().Truncate(time.Millisecond), f.rule, f.reason}, keptWedges)
}

// History returns what an instance has used on this host since rigd started, through all its runs, and its wedges. The oldest come first.
func (w *Watchdog) History(entity string, instance int) ([]Point, []Wedge) {
	w.mu.Lock()
	defer w.mu.Unlock()
	h := w.histories[instanceKey{entity, instance}]
	if h == nil {
		return nil, nil
	}
	return h.points(), slices.Clone(h.wedges)
}
