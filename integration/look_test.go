package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/rigd/client"
)

// instance returns the status of an entity's first instance.
func (h *host) instance(name string) client.Instance {
	h.t.Helper()
	return got(h.rig.Status(h.t.Context(), name, client.Page{})).must(h.t).Entities[0]
}

func (h *host) awaitState(name, state string) (i client.Instance) {
	h.t.Helper()
	eventually(h.t, name+" is "+state, func() bool { i = h.instance(name); return i.State == state })
	return i
}

func (h *host) pid(name string) int {
	h.t.Helper()
	return *h.awaitState(name, "running").PID
}

// awaitReplacement waits until another run than the one with this pid is up.
func (h *host) awaitReplacement(name string, pid int) (next int) {
	h.t.Helper()
	eventually(h.t, name+" is replaced", func() bool { next = h.pid(name); return next != pid })
	return next
}

// keeps fails the test unless the entity still has this pid, and was never wedged.
func (h *host) keeps(name string, pid int) {
	h.t.Helper()
	if i := h.instance(name); i.PID == nil || *i.PID != pid || i.State != "running" || len(h.events("entity.wedged", name)) > 0 {
		h.t.Errorf("%s should be undisturbed as pid %d, and is %s: %s", name, pid, i.State, i.Reason)
	}
}

// runs returns an entity's runs, oldest first.
func (h *host) runs(name string) []client.Run {
	h.t.Helper()
	runs := got(h.rig.Runs(h.t.Context(), name, client.Page{Limit: 1000})).must(h.t).Runs
	slices.Reverse(runs)
	return runs
}

func (h *host) awaitEnd(name string) (first client.Run) {
	h.t.Helper()
	eventually(h.t, "the first run of "+name+" has ended", func() bool {
		if runs := h.runs(name); len(runs) > 0 {
			first = runs[0]
		}
		return first.EndedAt != nil
	})
	return first
}

func (h *host) events(kind, entity string) (all []client.Event) {
	h.t.Helper()
	for query := (client.EventQuery{Type: kind, Entity: entity}); ; {
		page := got(h.rig.Events(h.t.Context(), query)).must(h.t)
		if all, query.Cursor = append(all, page.Events...), page.NextCursor; query.Cursor == "" {
			return all
		}
	}
}

func (h *host) awaitEvents(kind, entity string, n int) (all []client.Event) {
	h.t.Helper()
	eventually(h.t, fmt.Sprintf("there are %d of %s %s", n, kind, entity), func() bool { all = h.events(kind, entity); return len(all) >= n })
	return all
}

// output returns the lines that an entity wrote.
func (h *host) output(name string) (lines []string) {
	h.t.Helper()
	check(h.t, h.rig.Logs(h.t.Context(), name, client.LogQuery{}, func(line client.LogLine) error {
		if line.Stream != "rig" {
			lines = append(lines, line.Text)
		}
		return nil
	}))
	return lines
}

func (h *host) awaitOutput(name, line string) {
	h.t.Helper()
	eventually(h.t, name+" prints "+line, func() bool { return slices.Contains(h.output(name), line) })
}

// metric returns the value of the series that has this name and these labels, or "" if there is none.
func (h *host) metric(name string, labels ...string) string {
	return valueIn(h.send("", "GET /metrics", "").body, name, labels...)
}

// scrapeWith returns a page that has a series of the store's, which a scrape leaves out when the store is slow.
func (h *host) scrapeWith(name string, labels ...string) (page string) {
	h.t.Helper()
	eventually(h.t, fmt.Sprint("a scrape has ", name, labels), func() bool {
		page = h.send("", "GET /metrics", "").body
		return valueIn(page, name, labels...) != ""
	})
	return page
}

// storedMetric returns the value of such a series.
func (h *host) storedMetric(name string, labels ...string) string {
	h.t.Helper()
	return valueIn(h.scrapeWith(name, labels...), name, labels...)
}

func valueIn(page, name string, labels ...string) string {
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, name+"{") && !slices.ContainsFunc(labels, func(l string) bool { return !strings.Contains(line, l) }) {
			return strings.TrimSpace(line[strings.LastIndex(line, " "):])
		}
	}
	return ""
}

func (h *host) gauge(name, entity, capability string) string {
	return h.metric("rig_capability_"+name, fmt.Sprintf("entity=%q", entity), fmt.Sprintf("capability=%q", capability), fmt.Sprintf("host=%q", h.name))
}

func (h *host) awaitGauge(entity, capability, value string) {
	h.t.Helper()
	eventually(h.t, fmt.Sprintf("the gauge of %s %s reads %s", entity, capability, value), func() bool { return h.gauge("up", entity, capability) == value })
}

func (h *host) token(request client.NewToken) client.Token {
	h.t.Helper()
	return got(h.rig.CreateToken(h.t.Context(), request)).must(h.t)
}

// as returns a client with an entity's token.
func (h *host) as(entity string) *client.Client {
	h.t.Helper()
	return h.client(h.token(client.NewToken{Entity: entity}).Token)
}

// process returns the process whose pid an agent wrote to a file.
func (h *host) process(file string) proc.ID {
	h.t.Helper()
	return identify(h.t, got(strconv.Atoi(h.awaitLine(file))).must(h.t)).ID
}

func identify(t *testing.T, pid int) proc.Process {
	t.Helper()
	p, ok := proc.Read(pid)
	if !ok || p.Dead() {
		t.Fatalf("pid %d is not alive", pid)
	}
	return p
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %.300s", err, text)
	}
	return value
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// refused fails the test unless a call was refused with this status, in words that hold the parts.
func refused(t *testing.T, err error, status int, parts ...string) {
	t.Helper()
	if client.StatusOf(err) != status {
		t.Fatalf("want status %d, got %d: %v", status, client.StatusOf(err), err)
	}
	contains(t, err.Error(), parts...)
}
