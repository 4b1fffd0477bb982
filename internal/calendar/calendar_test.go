package calendar

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func mustParse(t *testing.T, expression, zone string) Cron {
	t.Helper()
	c, err := Parse(expression, zone)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestSlotsFollowTheRules(t *testing.T) {
	const layout = "2006-01-02T15:04Z07:00"
	const newYork, berlin, lordHowe = "America/New_York", "Europe/Berlin", "Australia/Lord_Howe"
	// Each series is a starting point and then the slots that follow it.
	for _, tc := range []struct{ name, expression, zone, series string }{
		{"gap", "30 2 * * *", newYork, "2024-03-09T02:30-05:00 2024-03-10T03:00-04:00 2024-03-11T02:30-04:00"},
		{"several in a gap", "0,30 2,3 * * *", newYork, "2024-03-10T00:00-05:00 2024-03-10T03:00-04:00 2024-03-10T03:30-04:00"},
		{"fold", "30 1 * * *", newYork, "2024-11-03T00:00-04:00 2024-11-03T01:30-04:00 2024-11-04T01:30-05:00"},
		{"from the second pass", "30 1 * * *", newYork, "2024-11-03T01:10-05:00 2024-11-04T01:30-05:00"},
		{"hourly gap", "30 * * * *", berlin, "2024-03-31T01:30+01:00 2024-03-31T03:30+02:00"},
		{"hourly fold", "30 0-23 * * *", berlin, "2024-10-27T02:00+02:00 2024-10-27T02:30+02:00 2024-10-27T02:30+01:00"},
		{"half-hour gap", "15 2 * * *", lordHowe, "2024-10-06T00:00+10:30 2024-10-06T02:30+11:00 2024-10-07T02:15+11:00"},
		{"half-hour fold", "45 1 * * *", lordHowe, "2024-04-07T00:00+11:00 2024-04-07T01:45+11:00 2024-04-08T01:45+10:30"},
		{"midnight gap", "@daily", "America/Santiago", "2024-09-07T00:00-04:00 2024-09-08T01:00-03:00 2024-09-09T00:00-03:00"},
		{"midnight fold", "@daily", "America/Havana", "2024-11-02T00:00-04:00 2024-11-03T00:00-04:00 2024-11-04T00:00-05:00"},
		{"missing day", "0 9 * * *", "Pacific/Apia", "2011-12-29T09:00-10:00 2011-12-31T00:00+14:00 2011-12-31T09:00+14:00"},
		{"29 February", "0 0 29 feb *", berlin, "2092-03-01T00:00+01:00 2096-02-29T00:00+01:00 2104-02-29T00:00+01:00"},
		{"end of a leap year", "0 12 * * *", berlin, "2040-12-30T12:00+01:00 2040-12-31T12:00+01:00 2041-01-01T12:00+01:00"},
		{"either day", "0 0 10 * FRI", "", "2024-09-01T00:00Z 2024-09-06T00:00Z 2024-09-10T00:00Z 2024-09-13T00:00Z"},
		{"a step restricts", "0 0 */10 * fri", "", "2024-09-01T00:00Z 2024-09-06T00:00Z 2024-09-11T00:00Z"},
		{"7 is Sunday", " 0 0 * * 6-7 ", "", "2024-09-02T00:00Z 2024-09-07T00:00Z 2024-09-08T00:00Z 2024-09-14T00:00Z"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, series := mustParse(t, tc.expression, tc.zone), strings.Fields(tc.series)
			at, err := time.Parse(layout, series[0])
			if err != nil {
				t.Fatal(err)
			}
			for _, want := range series[1:] {
				if at = c.Next(at); at.Format(layout) != want {
					t.Fatalf("got %s, want %s", at.Format(layout), want)
				}
			}
		})
	}
	if got := (Cron{}).Next(time.Now()); !got.IsZero() {
		t.Errorf("the zero Cron fires at %s", got)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, tc := range [][3]string{
		{"0 0 30 2 *", "", "never fire"},
		{", * * * *", "", "never fire"},
		{"@every 5m", "", "interval"},
		{"@reboot", "", "@daily"},
		{"TZ=UTC 0 0 * * *", "", "set the zone separately"},
		{"CRON_TZ=UTC @daily", "", "set the zone separately"},
		{"0 0 0 * * *", "", "seconds"},
		{"", "", "0 of 5"},
		{"60 * * * *", "", "59"},
		{"@daily", "Local", "disagree"},
		{"@daily", "Mars/Olympus", "IANA"},
	} {
		if _, err := Parse(tc[0], tc[1]); err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("Parse(%q, %q) = %v, want %q", tc[0], tc[1], err, tc[2])
		}
	}
}

// fields holds the values of each cron field; nil is "*".
type fields [fieldCount][]int

func (f fields) String() string {
	var words []string
	for _, values := range f {
		word := "*"
		for _, v := range values {
			word = strings.TrimPrefix(word+","+strconv.Itoa(v), "*,")
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func (f fields) match(wall time.Time) bool {
	has := func(i, v int) bool { return f[i] == nil || slices.Contains(f[i], v) }
	date, weekday := has(2, wall.Day()), has(4, int(wall.Weekday()))
	day := date && weekday || f[2] != nil && f[4] != nil && (date || weekday)
	return day && has(0, wall.Minute()) && has(1, wall.Hour()) && has(3, int(wall.Month()))
}

// oracle watches the zone's clock minute by minute.
func (f fields) oracle(from, to time.Time) (slots []time.Time) {
	wall := func(t time.Time) time.Time {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
	}
	seen := wall(from)
	for t := from.Add(time.Minute); t.Before(to); t = t.Add(time.Minute) {
		now := wall(t)
		due := f[1] == nil && f.match(now)
		for f[1] != nil && seen.Before(now) {
			seen = seen.Add(time.Minute)
			due = due || f.match(seen)
		}
		if due {
			slots = append(slots, t)
		}
	}
	return slots
}

func TestNextAgreesWithAnOracleAroundClockChanges(t *testing.T) {
	zones := []string{"America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "America/Havana", "Pacific/Apia", "Antarctica/Troll"}
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 0))
		zone := zones[r.IntN(len(zones))]
		_, change := time.Date(2010+r.IntN(3)+30*r.IntN(2), time.Month(1+r.IntN(12)), 1, 0, 0, 0, 0, mustParse(t, "@daily", zone).zone).ZoneBounds()
		if change.IsZero() {
			continue
		}
		f := fields{{r.IntN(60), 15 * r.IntN(4)}, {(change.Hour() + 22 + r.IntN(4)) % 24, r.IntN(24)}, {change.Day()}, {int(change.Month())}, {r.IntN(7)}}
		for i := range f {
			if r.IntN(3) == 0 {
				f[i] = nil
			}
		}
		c, from, to := mustParse(t, f.String(), zone), change.Add(-30*time.Hour), change.Add(30*time.Hour)
		previous := from
		for _, want := range f.oracle(from, to) {
			between := previous.Add(time.Duration(r.Int64N(int64(want.Sub(previous)))))
			for _, after := range []time.Time{previous, between, want.Add(-time.Nanosecond)} {
				if got := c.Next(after); !got.Equal(want) {
					t.Fatalf("seed %d: %q in %s after %s: got %s, want %s", seed, f, zone, after, got, want)
				}
			}
			previous = want
		}
		if got := c.Next(previous); got.Before(to) {
			t.Fatalf("seed %d: %q in %s has an extra slot at %s", seed, f, zone, got)
		}
	}
}
