// Package calendar turns a cron expression and a time zone into instants. The
// cron library reads the fields and searches a clock that never changes (UTC).
// What happens when a zone's clock does change is decided here:
//
//   - Fixed hours that the clock skips fire once, at the first instant after the gap.
//   - Fixed hours that the clock repeats fire once, in the first pass.
//   - A schedule for every hour follows real time: both passes, and nothing for a gap.
package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a host may have no zone files

	cron "github.com/netresearch/go-cron"
)

const (
	fieldCount   = 5
	horizonYears = 9 // 29 February can be eight years away
	maxShift     = 48 * time.Hour
	allHours     = 1<<24 - 1
	descriptors  = "@hourly @daily @midnight @weekly @monthly @yearly @annually"
	form         = `write minute, hour, day of month, month and day of week, as in "30 9 * * mon-fri"`
)

// Cron is a schedule in a time zone. The zero value never fires.
type Cron struct {
	wall *cron.SpecSchedule // in UTC, which stands for the zone's wall clock
	zone *time.Location
}

// Parse reads five cron fields, or a word such as "@daily", in an IANA zone ("" is
// UTC). When both day fields are restricted, a day that matches either one fires.
func Parse(expression, zone string) (Cron, error) {
	wall, err := parseFields(strings.Fields(expression))
	if err != nil {
		return Cron{}, fmt.Errorf("cannot use the schedule %.80q: %w", expression, err)
	}
	if strings.EqualFold(zone, "Local") || zone == "localtime" {
		return Cron{}, fmt.Errorf("cannot use the time zone %q: hosts could disagree about it; give an IANA name, as in Europe/Berlin", zone)
	}
	location, err := time.LoadLocation(zone)
	if err != nil {
		return Cron{}, fmt.Errorf("cannot use the time zone %.80q: it is unknown; give an IANA name, as in Europe/Berlin", zone)
	}
	return Cron{wall, location}, nil
}

func parseFields(fields []string) (*cron.SpecSchedule, error) {
	text := strings.Join(fields, " ")
	switch {
	case strings.HasPrefix(text, "TZ="), strings.HasPrefix(text, "CRON_TZ="):
		return nil, errors.New("it names a time zone; remove the prefix and set the zone separately")
	case strings.HasPrefix(text, "@every"):
		return nil, errors.New(`@every is an interval, not a calendar time; use an interval, or a step as in "*/5 * * * *"`)
	case strings.HasPrefix(text, "@"):
		if !slices.Contains(strings.Fields(descriptors), text) {
			return nil, fmt.Errorf("the word is unknown; use five fields or one of %s", descriptors)
		}
	case len(fields) > fieldCount:
		return nil, fmt.Errorf("it has %d fields, and seconds and years are not supported; %s", len(fields), form)
	case len(fields) < fieldCount:
		return nil, fmt.Errorf("it has %d of %d fields; %s", len(fields), fieldCount, form)
	}
	parser := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom)
	schedule, err := parser.Parse(text)
	if err != nil && strings.Contains(err.Error(), "option") { // one of the library's, which Rig does not offer
		return nil, fmt.Errorf("it uses L, W, H or #, which are not supported; %s", form)
	} else if err != nil {
		return nil, fmt.Errorf("%w; %s", err, form)
	}
	wall, ok := schedule.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("it is not a calendar time; %s", form)
	}
	wall.Location, wall.MaxSearchYears = time.UTC, horizonYears
	if wall.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("it would never fire; choose a time, and a day that occurs in one of its months")
	}
	return wall, nil
}

// Next returns the first slot strictly after the given time, in the schedule's
// zone, or the zero time if there is none within nine years.
func (c Cron) Next(after time.Time) time.Time {
	if c.wall == nil {
		return time.Time{}
	}
	fixedHours := c.wall.Hour&allHours != allHours
	horizon := after.AddDate(horizonYears, 0, 0)
	// Each pass covers a span in which the zone's offset is constant. The walk
	// starts early, to learn whether after lies in the second pass of a fold.
	start := after.Add(-maxShift).In(c.zone)
	var reached time.Time // every wall time before this has been shown or skipped
	for start.Before(horizon) {
		_, seconds := start.Zone()
		offset := time.Duration(seconds) * time.Second
		end := spanEnd(start, horizon).In(c.zone)
		from := later(start, after.Add(time.Nanosecond)).Add(offset)
		if fixedHours {
			if start.After(after) {
				from = reached // earlier than the span's own wall time after a gap
			}
			from = later(from, reached)
		}
		wall := c.wall.Next(from.Add(-time.Nanosecond))
		if wall.IsZero() {
			break
		}
		if slot := later(wall.Add(-offset), start); slot.Before(end) {
			return slot.In(c.zone)
		}
		start, reached = end, later(reached, end.Add(offset))
	}
	return time.Time{}
}

// spanEnd returns a time after start up to which the zone's offset stays the same.
func spanEnd(start, horizon time.Time) time.Time {
	_, end := start.ZoneBounds()
	switch {
	case end.IsZero(), end.After(horizon):
		return horizon
	case !end.After(start):
		// Where a zone continues by rule, ZoneBounds ends a leap year a day early.
		return start.Add(time.Hour)
	}
	return end
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
