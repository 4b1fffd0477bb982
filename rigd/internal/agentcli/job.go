// Package agentcli drives one run of Claude Code or Codex. The driver is the
// agent's own process, under a keeper, and needs no rigd but for approvals.
//
// Its stdin is the prompt. Its stdout is the final answer, and is empty unless
// the run succeeded. Its stderr is a readable log. To descriptor 3 it appends a
// Report whenever one changes, so that a run that is killed leaves what it spent.
package agentcli

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/model"
)

// Argument makes rigd run Main on the next one, a Job as JSON, and exit with its result.
const Argument = "--drive-agent"

// Job describes one run.
type Job struct {
	Runtime    string   // "claude" or "codex"
	Program    []string // the executable and the user's own arguments; empty: the runtime's name, on PATH
	Model      string   // empty: the CLI's default
	Mode       configs.Autonomy
	Session    string  // to resume; empty for a fresh conversation
	MaxCostUSD float64 // what this run may still spend, where the CLI can enforce it; 0: no cap
	StallAfter time.Duration
}

// Tokens counts one run only, also when it resumes a session. Input excludes the cached ones.
type Tokens struct{ Input, CachedInput, CacheWrite, Output int64 }

// The classes of a run that has ended.
const (
	Succeeded   = "succeeded"
	Failed      = "failed"
	Stalled     = "stalled"
	RateLimited = "rate_limited"
	NeedsLogin  = "needs_login"
	OverBudget  = "over_budget"

	// Only the native runtime has these.
	Waiting     = "waiting"
	GaveUp      = "gave_up"
	Unavailable = "unavailable"
)

// Report is what is known of a run so far.
type Report struct {
	Class          string // empty while it runs
	Reason         string // one short line, without secrets
	Session, Model string
	ResumeFailed   bool      // the session could not be resumed, so nothing was done
	Tokens         *Tokens   // nil: unknown
	CostUSD        *float64  // nil: unknown
	RetryAt        time.Time `json:",omitzero"` // of a rate limit, if the CLI says; or the end of a wait for no subject

	Awaits   string         `json:",omitempty"` // the subject of a wait
	Circuits model.Circuits `json:",omitempty"`
}

// ReadReport returns the last whole line of what a driver wrote to descriptor 3.
func ReadReport(text []byte) (Report, bool) {
	end := bytes.LastIndexByte(text, '\n')
	if end < 0 {
		return Report{}, false
	}
	var report Report
	if json.Unmarshal(text[bytes.LastIndexByte(text[:end], '\n')+1:end], &report) != nil {
		return Report{}, false
	}
	return report, true
}
