package rank

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	day = 24 * time.Hour
	// afterwards is how long after an event people still report it as news.
	afterwards = 7 * day
	months     = "january|february|march|april|may|june|july|august|september|october|november|december"
)

// The terms of a memory's own date. No word can be mistaken for one. Days are those of UTC.
func dayTerm(t time.Time) string   { return t.UTC().Format("on 2006-01-02") }
func monthTerm(t time.Time) string { return t.UTC().Format("in 2006-01") }

// tellsTime reports whether a term, which is a stem, places something in time.
func tellsTime(term string) bool {
	switch term {
	case "yesterday", "today", "tomorrow", "tonight", "ago", "last", "next", "recent", "sinc", "week", "weekend", "month", "year",
		"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday":
		return true
	}
	return len(term) == 4 && term >= "1900" && term <= "2099"
}

// period is the time that a question names. Each field is zero if it is not named.
type period struct {
	year  int
	month time.Month
	day   int
}

var datePatterns = sync.OnceValue(func() []*regexp.Regexp {
	const day, month, year = `(?P<day>\d\d?)(?:st|nd|rd|th)?`, `(?P<month>` + months + `)`, `(?P<year>(?:19|20)\d\d)`
	var patterns []*regexp.Regexp
	for _, pattern := range []string{
		year + `-(?P<month>\d\d)(?:-(?P<day>\d\d))?`,
		day + ` (?:of )?` + month + `(?:,? ?` + year + `)?`,
		month + ` ` + day + `(?:,? ?` + year + `)?`,
		month + `,? (?:of )?` + year,
		`(?:in|during|of|last|since) ` + month, // alone, it could be a verb or a name
		`(?:in|during|of) ` + year,
	} {
		patterns = append(patterns, regexp.MustCompile(`\b`+pattern+`\b`))
	}
	return patterns
})

// periodIn returns the most exact date in a text of lower case.
func periodIn(text string, now time.Time) period {
	for _, pattern := range datePatterns() {
		match := pattern.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		number := func(name string) (n int) {
			if i := pattern.SubexpIndex(name); i > 0 {
				if before, _, named := strings.Cut(months, match[i]); named && match[i] != "" {
					return strings.Count(before, "|") + 1
				}
				n, _ = strconv.Atoi(match[i]) // an empty group is zero
			}
			return n
		}
		if p := (period{number("year"), time.Month(number("month")), number("day")}); p.month <= time.December && p.day <= 31 {
			return p
		}
	}
	switch {
	case strings.Contains(text, "yesterday"):
		return dayOf(now.Add(-day))
	case strings.Contains(text, "today"):
		return dayOf(now)
	case strings.Contains(text, "last month"):
		year, month, _ := now.AddDate(0, 0, -now.Day()).Date()
		return period{year: year, month: month}
	}
	return period{}
}

func dayOf(t time.Time) period { return period{t.Year(), t.Month(), t.Day()} }

// start returns when the period begins, in the given year unless it names one.
func (p period) start(year int) time.Time {
	return time.Date(cmp.Or(p.year, year), max(p.month, 1), max(p.day, 1), 0, 0, 0, 0, time.UTC)
}

func (p period) terms() []string {
	switch {
	case p.year == 0 || p.month == 0:
		return nil
	case p.day == 0:
		return []string{monthTerm(p.start(0))}
	}
	return []string{dayTerm(p.start(0))}
}

// covers reports whether t is in the period, or soon enough after it to tell of it.
func (p period) covers(t time.Time) bool {
	from := p.start(t.UTC().Year())
	until := from.AddDate(1, 0, 0)
	if p.day != 0 {
		until = from.Add(day)
	} else if p.month != 0 {
		until = from.AddDate(0, 1, 0)
	}
	return p != period{} && !t.Before(from) && t.Before(until.Add(afterwards))
}
