package alert

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

// maxListed is how many alerts of each sort a notice's text has, so that it fits a phone.
const maxListed = 10

// Notice is one message to a receiver: alerts and recoveries, or a report.
type Notice struct {
	From     string         `json:"from"`
	At       time.Time      `json:"at"`
	Firing   []client.Alert `json:"firing,omitempty"`
	Resolved []client.Alert `json:"resolved,omitempty"`
	Report   *client.Report `json:"report,omitempty"`
	Test     bool           `json:"test,omitempty"`
}

func (n Notice) empty() bool { return len(n.Firing)+len(n.Resolved) == 0 && n.Report == nil && !n.Test }

// Title is one line that holds no text of an agent's.
func (n Notice) Title() string {
	var parts []string
	if n.Test {
		parts = append(parts, "this is a test")
	}
	if n.Report != nil {
		parts = append(parts, "report")
	}
	if len(n.Firing) > 0 {
		parts = append(parts, fmt.Sprintf("%d firing", len(n.Firing)))
	}
	if len(n.Resolved) > 0 {
		parts = append(parts, fmt.Sprintf("%d recovered", len(n.Resolved)))
	}
	return "Rig on " + n.From + ": " + strings.Join(parts, ", ")
}

// Text is the notice for people. Each alert is one line, which nothing in it can break.
func (n Notice) Text() string {
	lines := []string{n.Title()}
	list := func(alerts []client.Alert, line func(client.Alert) string) {
		for _, a := range alerts[:min(len(alerts), maxListed)] {
			lines = append(lines, term.Line(line(a)))
		}
		if len(alerts) > maxListed {
			lines = append(lines, fmt.Sprintf("and %d more", len(alerts)-maxListed))
		}
	}
	list(n.Firing, func(a client.Alert) string {
		return fmt.Sprintf("FIRING [%s] for %s: %s", a.ID, unit.Duration(max(n.At.Sub(a.Since), 0)), a.Summary)
	})
	list(n.Resolved, func(a client.Alert) string { return fmt.Sprintf("RECOVERED [%s], it was: %s", a.ID, a.Summary) })
	if n.Report != nil {
		lines = append(lines, strings.TrimRight(n.Report.Text(), "\n"))
	}
	return strings.Join(lines, "\n") + "\n"
}

// JSON is the notice for programs, on one line, with its title and its text.
func (n Notice) JSON() []byte {
	text, _ := json.Marshal(struct { // plain data always marshals
		Title string `json:"title"`
		Text  string `json:"text"`
		Notice
	}{n.Title(), n.Text(), n})
	return append(text, '\n')
}
