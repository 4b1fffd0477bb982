package agentcli

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/rig/rig/internal/redact"
	"github.com/rig/rig/internal/term"
)

const (
	maxLogLine = 300
	maxLogText = 8 << 10
	// secretRoom is read beyond a cut, so that a secret that lies across it is still known.
	secretRoom = 8 << 10
	// leastSecret keeps a value such as "1" from being struck out everywhere.
	leastSecret = 8
)

// log writes the stream for people, without secrets or control characters. It is safe for concurrent use.
type log struct {
	to      io.Writer
	secrets []string
}

func newLog(to io.Writer, environ []string) *log {
	l, secret := &log{to: to}, regexp.MustCompile(`(?i)(key|token|secret|password)$`)
	for _, assignment := range environ {
		if name, value, _ := strings.Cut(assignment, "="); len(value) >= leastSecret && secret.MatchString(name) {
			l.secrets = append(l.secrets, value)
		}
	}
	return l
}

// note writes one short line.
func (l *log) note(label, text string) {
	fmt.Fprintln(l.to, strings.TrimSpace("["+l.line(label)+"] "+l.line(text)))
}

// say writes the model's own words. They are indented, so that they cannot pass for a note.
func (l *log) say(text string) {
	if text = strings.TrimSpace(text); text != "" {
		fmt.Fprintln(l.to, "[text]", strings.ReplaceAll(term.Text(l.clean(text, maxLogText)), "\n", "\n  "))
	}
}

func (l *log) line(text string) string {
	return term.Line(strings.Join(strings.Fields(l.clean(text, maxLogLine)), " "))
}

func (l *log) clean(text string, limit int) string {
	text, _ = redact.Text(text[:min(len(text), limit+secretRoom)], l.secrets)
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}
