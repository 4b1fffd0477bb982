package watchdog

import (
	"slices"
	"testing"
	"time"
)

const tick = 5 * time.Second

// fill adds a quiet sample for each tick of a time, and returns its end.
func fill(h *history, from time.Time, lasting time.Duration) time.Time {
	for at := from; at.Before(from.Add(lasting)); at = at.Add(tick) {
		h.add(Sample{At: at, CPUPercent: new(1.5), RSSBytes: 1 << 20}, tick+lateness)
	}
	return from.Add(lasting)
}

func inOrder(points []Point) bool {
	return slices.IsSortedFunc(points, func(a, b Point) int { return a.At.Compare(b.At) })
}

func TestHistoryKeepsADayInBoundsAndLosesNoPeak(t *testing.T) {
	h := &history{}
	spike := fill(h, time.Unix(1e9, 0), 30*time.Hour+35*time.Second)
	h.add(Sample{At: spike, CPUPercent: new(799.9), RSSBytes: 3 << 30}, tick+lateness)
	end := spike.Add(tick)
	for _, later := range []time.Duration{time.Minute, time.Hour, 20 * time.Hour} { // in each row in turn
		end = fill(h, end, later)
		points := h.points()
		i := slices.IndexFunc(points, func(p Point) bool { return *p.CPUPercent == 799.9 && p.RSSBytes == 3<<30 })
		if i < 0 || points[i].At.After(spike) || !points[i+1].At.After(spike) {
			t.Errorf("%s on, the spike is lost or misplaced (point %d)", later, i)
		}
		if span := end.Sub(points[0].At); len(points) > 3*keptPoints || span < historySpan-stepOf(2) || span > historySpan || !inOrder(points) {
			t.Errorf("%d points span %s, or are out of order", len(points), span)
		}
	}
	if n := testing.AllocsPerRun(200, func() { end = end.Add(tick); h.add(Sample{At: end}, tick) }); n > 0 {
		t.Errorf("a sample takes %v allocations", n)
	}
}

func TestHistoryShowsWhatWasNotSampledAsUnknown(t *testing.T) {
	h := &history{last: time.Unix(1e9, 0)}
	back := fill(h, h.last, time.Minute).Add(time.Hour)
	h.add(Sample{At: back, RSSBytes: 1 << 20}, tick+lateness)
	for _, later := range []time.Duration{0, 5 * time.Hour} {
		fill(h, back.Add(tick), later)
		gaps := slices.DeleteFunc(h.points(), func(p Point) bool { return !p.AfterGap })
		if len(gaps) != 1 || !gaps[0].At.Equal(back) || (gaps[0].CPUPercent == nil) != (later == 0) {
			t.Errorf("%s on, the points after a gap are %+v", later, gaps)
		}
	}
}

func TestHistoryStaysInOrderWhenTheClockIsSetBack(t *testing.T) {
	h := &history{}
	end := fill(h, fill(h, time.Unix(1e9, 0), 3*time.Hour).Add(-time.Hour), time.Minute)
	if points := h.points(); !inOrder(points) || !points[len(points)-1].At.Equal(end.Add(-tick)) || end.Sub(points[0].At) < 2*time.Hour {
		t.Errorf("the points are %+v", points)
	}
}
