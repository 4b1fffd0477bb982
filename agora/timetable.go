package agora

import (
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/calendar"
	"github.com/rig/rig/internal/unit"
)

// timetable says when a schedule's slots are. That of a webhook has none.
type timetable struct {
	cron  calendar.Cron
	every time.Duration
	at    time.Time
}

// timetableOf reads a schedule that has been checked.
func timetableOf(s configs.Schedule) timetable {
	t := timetable{every: s.Every.Duration()}
	if s.Cron != "" {
		t.cron, _ = calendar.Parse(s.Cron, s.Timezone)
	} else if s.At != "" {
		t.at, _ = unit.ParseTime(s.At)
		t.at = t.at.Truncate(time.Millisecond) // as the store has it
	}
	return t
}

// after returns the slot that follows one, or zero.
func (t timetable) after(slot time.Time) time.Time {
	switch {
	case t.every > 0:
		return slot.Add(t.every)
	case !t.at.IsZero():
		return time.Time{}
	}
	return t.cron.Next(slot)
}

// first returns the first slot of a schedule that starts now. last is the latest slot that it has used.
func (t timetable) first(now, last time.Time) time.Time {
	if !t.at.IsZero() && !t.at.Equal(last) {
		return t.at
	}
	return t.after(now)
}

// due returns the latest slots from next up to now, at most keep of them and oldest first, and how many come before those.
func (t timetable) due(next, now time.Time, keep int) (slots []time.Time, earlier int64) {
	if t.every > 0 {
		earlier = max(0, int64(now.Sub(next)/t.every)+1-int64(keep))
		next = next.Add(time.Duration(earlier) * t.every)
	} else if yearAgo := t.after(now.Add(-maxAhead)); next.Before(yearAgo) && !yearAgo.After(now) { // a clock may jump by decades
		next, earlier = yearAgo, 1
	}
	for ; !next.IsZero() && !next.After(now); next = t.after(next) {
		if slots = append(slots, next); len(slots) > keep {
			slots, earlier = slots[1:], earlier+1
		}
	}
	return slots, earlier
}

// gap is the time from a slot to the next, and an hour if there is none.
func (t timetable) gap(slot time.Time) time.Duration {
	if next := t.after(slot); !next.IsZero() {
		return next.Sub(slot)
	}
	return time.Hour
}
