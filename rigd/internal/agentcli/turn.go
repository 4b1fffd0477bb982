package agentcli

import (
	"encoding/json"
	"errors"
	"time"
)

// A dialect is what differs between the CLIs. It writes what it learns to a turn.
type dialect interface {
	// command returns the whole argument list. rig is the daemon's URL, or empty.
	command(rig string) []string
	begin(to *input, prompt string)
	// event reads a line of output, and reports whether it was an event, known or not.
	event(line []byte) bool
	// refresh learns what the events do not tell.
	refresh()
	// interrupt asks for a last result, and reports whether one can be expected.
	interrupt() bool
	// close is called once, when the CLI has gone and the class is set.
	close()
}

// An outcome is a class and its reason.
type outcome struct{ class, reason string }

// A call is a tool's work that has begun and not ended.
type call struct {
	began  time.Time
	remote bool // it has no process of its own, as an MCP call or a wait for a background command
}

// turn is the state of a run. Only the goroutine that watches the run touches it.
type turn struct {
	Report
	log *log

	result     outcome // the CLI's own word on how it ended; empty while it works
	answer     string
	background bool // subagents still work, so the result is not the last
	returning  bool // they have just ended, which usually begins another turn
	refusal    outcome
	refusals   int // in a row
	refusedAt  time.Time
	calls      map[string]call
	approvals  *approvals // nil until one is needed
	complaint  string     // the best guess at an error among the lines that were no events
}

const (
	// A first 429 often passes, and a first 401 makes the CLI renew its login.
	maxRefusals = 3
	// refusalPatience ends a CLI that sleeps between retries and does not say for how long.
	refusalPatience = time.Minute
)

// end sets the class. The first cause stands, since ending the CLI makes it report others.
func (t *turn) end(class, reason string) {
	if t.Class == "" {
		t.Class, t.Reason = class, reason
	}
}

// refused notes an attempt that the model's provider turned down. Any failure but a limit or a login is the CLI's to retry.
func (t *turn) refused(class, reason string) {
	if class == Failed || t.finished() {
		t.served()
		return
	}
	if t.refusals == 0 {
		t.refusedAt = time.Now()
	}
	t.refusal = outcome{class, reason}
	if t.refusals++; t.refusals >= maxRefusals {
		t.end(class, reason)
	}
}

// served notes that the model answers again.
func (t *turn) served() { t.refusal, t.refusals = outcome{}, 0 }

func (t *turn) called(id string, remote bool) {
	if t.calls == nil {
		t.calls = map[string]call{}
	}
	t.calls[id] = call{time.Now(), remote}
}

func (t *turn) finished() bool { return t.result.class != "" && !t.background }

func (t *turn) spentNothing() { t.Tokens, t.CostUSD = &Tokens{}, new(0.0) }

// decode reads as much of an event as has the expected types: an unknown event may use a known name for something else.
func decode[T any](line []byte) (event T, ok bool) {
	err := json.Unmarshal(line, &event)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return event, (err == nil || mistyped) && line[0] == '{'
}

func (t Tokens) plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.CachedInput + u.CachedInput, t.CacheWrite + u.CacheWrite, t.Output + u.Output}
}
