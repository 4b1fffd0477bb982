// Package unit reads and writes durations and sizes as people type them, so that
// the configuration, the API and the command line agree.
package unit

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	day         = 24 * time.Hour
	maxDuration = 100 * 365 * day
	maxBytes    = 1 << 50
	number      = `(\d+(?:\.\d*)?|\.\d+)`
)

var (
	durationTerm = regexp.MustCompile(`^` + number + `\s*([a-zA-Zµ]*)\s*`)
	sizeForm     = regexp.MustCompile(`^` + number + `\s*([a-zA-Z]*)$`)
)

// ParseDuration reads a duration such as "90d", "1h30m" or "2 minutes". A bare
// number other than zero is refused, because its unit would be a guess.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	if n, err := strconv.ParseFloat(rest, 64); err == nil && n == 0 {
		return 0, nil
	} else if err == nil && n > 0 && durationTerm.MatchString(rest) {
		return 0, fmt.Errorf("%.40s is ambiguous as a duration; add a unit, as in %.40[1]ss or %.40[1]sm", rest)
	}
	var total float64
	for first := true; first || rest != ""; first = false {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil || durationUnit(term[2]) == 0 {
			return 0, fmt.Errorf("%.40q is not a duration; write a number and a unit (ms, s, m, h, d or w), as in 30s, 1h30m or 90d", text)
		}
		n, _ := strconv.ParseFloat(term[1], 64) // the pattern admits only numbers
		total += n * float64(durationUnit(term[2]))
		rest = rest[len(term[0]):]
	}
	if total > float64(maxDuration) {
		return 0, fmt.Errorf("%.40q is too long; the limit is 100 years", text)
	}
	return time.Duration(total + 0.5), nil
}

func durationUnit(word string) time.Duration {
	if word == "M" {
		return 0 // months to some, minutes to others
	}
	switch strings.ToLower(word) {
	case "ns":
		return time.Nanosecond
	case "us", "µs":
		return time.Microsecond
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return 7 * day
	}
	return 0
}

// Duration writes d to the precision that a person wants: "250ms", "1.5s", "2m5s", "3d4h".
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return max(d, 0).Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d < time.Hour-time.Second:
		return strings.Replace(d.Round(time.Second).String(), "m0s", "m", 1)
	case d < day-time.Minute:
		return strings.Replace(strings.TrimSuffix(d.Round(time.Minute).String(), "0s"), "h0m", "h", 1)
	}
	d = d.Round(time.Hour)
	return strings.Replace(fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour), "d0h", "d", 1)
}

// ParseBytes reads a size such as "512MB" (powers of 1000), "1.5GiB" (powers of
// 1024) or "4096".
func ParseBytes(text string) (int64, error) {
	// The form is checked first because humanize drops commas, and would read "1,5GB" as 15GB.
	if trimmed := strings.TrimSpace(text); sizeForm.MatchString(trimmed) {
		if n, err := humanize.ParseBytes(trimmed); err == nil && n <= maxBytes {
			return int64(n), nil
		} else if err == nil || strings.Contains(err.Error(), "too large") {
			return 0, fmt.Errorf("%.40q is too large; the limit is 1PiB", text)
		}
	}
	return 0, fmt.Errorf("%.40q is not a size; write a number, with a point for decimals, and a unit, as in 512MB or 1.5GiB", text)
}

// Bytes writes a size in powers of 1024, as in "1.5GiB".
func Bytes(n int64) string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(max(n, 0))))
}
