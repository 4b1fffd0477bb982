package agora_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
)

// at sets the clock to a time in UTC, and does what has fallen due.
func (f *fixture) at(clock string) {
	f.t.Helper()
	f.after(got(time.Parse(time.DateTime, clock)).must(f).Sub(f.now()))
}

func (f *fixture) schedule(clock string, schedules ...configs.Schedule) {
	f.t.Helper()
	for _, s := range schedules {
		f.must(s.Check())
	}
	f.ann.Schedules = schedules
	f.at(clock)
}

// fired returns the slots that a schedule has given work for, as days and times in UTC.
func (f *fixture) fired(name string) (slots []string) {
	for _, reason := range f.column(`SELECT data ->> 'reason' FROM events WHERE type = 'schedule.fired' AND data ->> 'name' = ? ORDER BY seq`, name) {
		slots = append(slots, got(time.Parse(time.RFC3339, strings.TrimPrefix(reason, name+": for "))).must(f).Format("02T15:04"))
	}
	return slots
}

func (f *fixture) standing() agora.Schedule {
	f.t.Helper()
	return got(f.Schedules(f.t.Context(), entity("ann"), "")).must(f)[0]
}

const hourly = "0 * * * *"

func TestRacingHostsGiveASlotItsWorkOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.schedule("2030-01-01 00:30:00", configs.Schedule{Name: "mail", Cron: hourly, Overlap: "allow"}, configs.Schedule{Name: "task", Cron: hourly, Overlap: "allow", Queue: "q"})
		for range 3 {
			f.ahead += time.Hour
			f.race(6, "", func(a *agora.Agora) error { return a.NewDuties(zerolog.New(f)).Pass(t.Context()) })
		}
		f.same("[01T01:00 01T02:00 01T03:00] [mail mail mail] [task task task]", f.fired("mail"), bodies(f.mailOf("ann")), f.column(`SELECT title FROM tasks`))
	})
}

func TestMissedSlotsFollowTheirRule(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.schedule("2030-01-01 00:30:00",
			configs.Schedule{Name: "once", Cron: hourly, Overlap: "allow"}, configs.Schedule{Name: "skip", Cron: hourly, Overlap: "allow", Missed: "skip"},
			configs.Schedule{Name: "all", Cron: hourly, Missed: "all"}, configs.Schedule{Name: "interval", Every: configs.Duration(time.Hour), Overlap: "allow"},
			configs.Schedule{Name: "one-off", At: "2030-01-01T02:15:00+01:00"})
		for range 4 {
			f.at("2030-01-01 03:10:00")
		}
		f.at("2030-01-01 04:00:10")
		f.same("[01T03:00 01T04:00] [01T04:00] [01T01:00 01T02:00 01T03:00 01T04:00] [01T02:30 01T03:30] [01T01:15]",
			f.fired("once"), f.fired("skip"), f.fired("all"), f.fired("interval"), f.fired("one-off"))

		// A one-off time that leaves its spec for a moment is not used again.
		kept := f.ann.Schedules[4]
		f.schedule("2030-01-01 04:01:00")
		f.schedule("2030-01-01 04:02:00", kept)
		f.same("[01T01:15]", f.fired("one-off"))
	})
}

func TestASlotIsSkippedWhileEarlierWorkIsUnfinished(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.schedule("2030-01-01 00:30:00", configs.Schedule{Name: "s", Cron: hourly})
		f.after(time.Hour)
		f.after(time.Hour)
		f.after(time.Hour)
		waiting := f.standing()
		f.same("2 "+f.mailOf("ann")[0].ID, waiting.Skipped, waiting.Awaits)
		f.after(time.Hour)
		f.same("[01T01:00 01T04:00] 1", f.fired("s"), f.count(event.ScheduleSkipped))
	})
}

func TestDaylightSavingNeitherLosesNorDoublesASlot(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		for name, start := range map[string]string{"gap": "2030-03-30 23:00:30", "fold": "2030-10-26 23:00:30"} {
			f.schedule(start, configs.Schedule{Name: name, Cron: "30 2 * * *", Timezone: "Europe/Berlin", Overlap: "allow"})
			for range 8 {
				f.after(30 * time.Minute)
			}
		}
		f.same("[31T01:00] [27T00:30]", f.fired("gap"), f.fired("fold"))
	})
}

func TestAClockThatJumpsRepeatsNoSlotAndStallsNoSchedule(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.schedule("2030-01-01 00:30:00", configs.Schedule{Name: "s", Cron: hourly, Overlap: "allow"})
		for _, clock := range []string{
			"2030-01-01 01:00:10", "2030-01-01 00:20:00", "2030-01-01 01:00:20", // back a little
			"2070-05-09 09:30:00", "2030-01-01 01:30:00", "2030-01-01 02:00:10", // wildly forward, and corrected
		} {
			f.at(clock)
		}
		f.same("[01T01:00 09T09:00 01T02:00]", f.fired("s"))
	})
}

func TestAPrecheckSkipsASlotAndOneThatKeepsFailingBacksOffAndReportsOnce(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		status, calls := error(exit(1)), 0
		f.exec = func(*configs.Entity) error { calls++; return status }
		f.schedule("2030-01-01 00:00:30", configs.Schedule{Name: "s", Cron: "* * * * *", Precheck: configs.Command{"check"}})
		f.after(time.Minute)
		f.same("[] 1 0", f.fired("s"), calls, f.standing().Failures)
		status, calls = exit(2), 0
		for range 20 {
			f.after(time.Minute + time.Second)
		}
		f.same("5 5 1 false", calls, f.standing().Failures, f.count(event.ScheduleFailing), f.standing().PausedUntil.IsZero())
		status = nil
		f.after(time.Hour)
		f.same("1 0 1", len(f.fired("s")), f.standing().Failures, f.count(event.ScheduleRecovered))
	})
}

func TestWorkThatKeepsFailingBacksOffAndAFullInboxLosesNoSlot(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.limits.MaxAttempts, f.limits.RedeliverAfter = 1, configs.Duration(time.Second)
		f.schedule("2030-01-01 00:00:30", configs.Schedule{Name: "s", Cron: "* * * * *"})
		for range 12 {
			f.after(time.Minute + time.Second)
			got(f.Receive(t.Context(), entity("ann"), agora.Pickup{Inbox: "ann"})).must(f)
		}
		f.same("[01T00:01 01T00:02 01T00:03 01T00:08] 1", f.fired("s"), f.count(event.ScheduleFailing))

		f.limits.MaxMessages = 4 // which its dead letters take up
		f.schedule("2030-01-02 00:00:00", configs.Schedule{Name: "one-off", At: "2030-01-02T00:00:00Z"})
		f.same("[] 1", f.fired("one-off"), f.standing().Failures)
		f.limits.MaxMessages++
		f.after(2 * time.Minute)
		f.same("[02T00:00]", f.fired("one-off"))
	})
}

func TestAnEntityCanSetItsOwnSchedulesButNotThoseOfItsSpec(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, ann := f.as("ann")
		f.schedule("2030-01-01 00:30:00", configs.Schedule{Name: "yearly", Cron: "@yearly"})
		f.refused(f.SetSchedule(ctx, ann, "ann", configs.Schedule{Name: "yearly", Cron: hourly}), fault.Conflict, "in the spec")
		f.refused(f.SetSchedule(ctx, ann, "bob", configs.Schedule{Name: "s", Cron: hourly}), fault.Denied)
		f.refused(f.SetSchedule(ctx, ann, "ann", configs.Schedule{Name: "s", Cron: "61 * * * *"}), fault.Invalid)
		f.must(f.SetSchedule(ctx, ann, "ann", configs.Schedule{Name: "s", Cron: hourly, Body: "look again"}))
		f.same("5 2030-01-01 05:00:00 +0000 UTC", len(f.standing().Next), f.standing().Next[4].UTC())
		f.Agora = f.another()
		f.after(time.Hour)
		f.same("[look again]", bodies(f.mailOf("ann")))
		f.must(f.RemoveSchedule(t.Context(), ann, "ann", "s"))
		f.after(time.Hour)
		f.same("[]", bodies(f.mailOf("ann")))
	})
}

func TestAWebhookDeliveryGivesWorkOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		hook := configs.Schedule{Name: "push", Body: "Review:", Webhook: new(configs.Webhook)}
		f.same("1", f.race(10, fault.Conflict, func(a *agora.Agora) error {
			_, repeated, err := a.Hook(t.Context(), &f.ann, hook, "delivery 1", "{}")
			if repeated && err == nil {
				err = fault.Conflict.Errorf("repeated")
			}
			return err
		}))
		f.same("[Review:\n\n{}]", bodies(f.mailOf("ann")))
	})
}
