//go:build linux

package fileplan

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/rig/rig/internal/fault"
)

// Verb names one of the package's operations.
type Verb string

// The verbs.
const (
	VerbDryRun   Verb = "dry-run"
	VerbApply    Verb = "apply"
	VerbRollback Verb = "rollback"
	VerbDiscard  Verb = "discard"
)

// Request is an operation as data, so that a process of another user can do it.
type Request struct {
	Verb Verb `json:"verb"`
	Plan Plan `json:"plan"`
}

// Result is the answer to a [Request].
type Result struct {
	Steps   []Step     `json:"steps,omitempty"`
	Preview string     `json:"preview,omitempty"`
	Fault   fault.Kind `json:"fault,omitempty"`
	Detail  string     `json:"detail,omitempty"`
}

// Err returns the operation's error.
func (r Result) Err() error {
	if r.Fault == "" {
		return nil
	}
	return r.Fault.Errorf("%s", r.Detail)
}

// Do carries out the request.
func (r Request) Do() (result Result) {
	var err error
	switch r.Verb {
	case VerbDryRun:
		result.Steps, result.Preview, err = DryRun(r.Plan)
	case VerbApply:
		err = Apply(r.Plan)
	case VerbRollback:
		err = Rollback(r.Plan)
	case VerbDiscard:
		err = Discard(r.Plan)
	default:
		err = fmt.Errorf("%q is not an operation on a file plan", r.Verb)
	}
	if err != nil {
		result.Fault, result.Detail = fault.KindOf(err), err.Error()
	}
	return result
}

// Serve reads one request, carries it out, and writes its result.
func Serve(in io.Reader, out io.Writer) error {
	var r Request
	if err := json.NewDecoder(in).Decode(&r); err != nil {
		return fmt.Errorf("cannot read the file plan: %w", err)
	}
	return json.NewEncoder(out).Encode(r.Do())
}
