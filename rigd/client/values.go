package client

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/rig/rig/internal/unit"
)

// Duration is a length of time, which JSON holds as text such as "30s" or "90d".
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := unit.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Page asks for part of a list.
type Page struct {
	Cursor string // the NextCursor of the page before
	Limit  int    // zero: the list's default
}

// Paging is part of every list.
type Paging struct {
	NextCursor string `json:"next_cursor,omitempty" doc:"Pass it as cursor for the next page. Absent on the last."`
}

// Coverage is part of a list that is put together from several hosts.
type Coverage struct {
	Silent []string `json:"silent,omitempty" doc:"The hosts that did not answer, whose items are missing."`
}

// Freshness is part of a list that can be read without quorum.
type Freshness struct {
	Stale bool `json:"stale,omitempty" doc:"There is no quorum, so recent changes may be missing."`
}

// Created names what a call made.
type Created struct {
	ID string `json:"id"`
}

// Done is the answer to a call that has nothing to report.
type Done struct {
	OK bool `json:"ok"`
}

// query holds the parameters that are set.
type query url.Values

func (p Page) query() query {
	return query{}.with("cursor", p.Cursor).nonzero("limit", int64(p.Limit))
}

func (q query) with(name, value string) query {
	if value != "" {
		q[name] = []string{value}
	}
	return q
}

func (q query) number(name string, value *int) query {
	if value == nil {
		return q
	}
	return q.with(name, strconv.Itoa(*value))
}

func (q query) flag(name, value string, set bool) query {
	if !set {
		return q
	}
	return q.with(name, value)
}

func (q query) on(name string, set bool) query { return q.flag(name, "true", set) }

func (q query) nonzero(name string, n int64) query {
	return q.flag(name, strconv.FormatInt(n, 10), n != 0)
}

func (q query) wait(d time.Duration) query { return q.flag("wait", d.String(), d > 0) }

func (q query) newest(set bool) query { return q.flag("order", "newest", set) }

func (q query) time(name string, t time.Time) query {
	return q.flag(name, t.Format(time.RFC3339Nano), !t.IsZero())
}

// route joins segments into a path. A name can never become a segment of another meaning.
func route(segments ...string) string {
	path := "/v1"
	for _, s := range segments {
		if s == "" {
			s = " "
		}
		path += "/" + strings.ReplaceAll(url.PathEscape(s), ".", "%2E")
	}
	return path
}

func get(q query, segments ...string) request {
	return request{method: http.MethodGet, path: route(segments...), query: q}
}

func post(body any, segments ...string) request {
	return request{method: http.MethodPost, path: route(segments...), body: body}
}

func remove(segments ...string) request {
	return request{method: http.MethodDelete, path: route(segments...)}
}
