package unit

import (
	"strings"
	"time"
)

// ParseTime reads RFC 3339, and the same as databases and Python write it: with a space, or an offset without a colon.
func ParseTime(text string) (t time.Time, err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		if t, err = time.Parse(layout, strings.Replace(strings.TrimSpace(text), " ", "T", 1)); err == nil {
			break
		}
	}
	return t, err
}
