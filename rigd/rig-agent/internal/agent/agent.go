// Package agent does the work of one job: by a loop of model and tools, or by a workflow.
//
// Both are plain sequential code over a transcript. They keep no other state and read no clock
// outside a step, so running one again from the top is how it is resumed, and how it is replayed.
package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/agentcli"
	"github.com/rig/rig/rigd/internal/nativejob"
	"github.com/rig/rig/rigd/rig-agent/internal/tools"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

// format is that of transcripts. Raise it when recorded steps would be found under other keys, or mean something else.
const format = 1

// start is the first step: all that the work depends on, so that a change of spec does not change work that is under way.
type start struct {
	Format int          `json:"format"`
	At     time.Time    `json:"at"`
	Loop   configs.Loop `json:"loop"`

	System string `json:"system,omitempty"`
	Prompt string `json:"prompt,omitempty"`

	Workflow string          `json:"workflow,omitempty"`
	Text     string          `json:"text,omitempty"`
	Inputs   json.RawMessage `json:"inputs,omitempty"`
}

// agent works on one transcript.
type agent struct {
	start
	job   *nativejob.Job
	rig   *client.Client // nil in a replay or a rehearsal
	steps *transcript.Transcript
	tools *tools.Box
	meter *meter

	// What has been used since the start, or since the work was asked for again.
	turns  int
	tokens int64
}

// fail gives up. If the work is asked for again, it goes on from here with fresh bounds.
func (a *agent) fail(ctx context.Context, key, format string, args ...any) error {
	a.turns, a.tokens = 0, 0
	return a.steps.Fail(ctx, key, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

// Run does a job, and returns its answer. It keeps report up to date with what is spent, and calls changed after each change.
func Run(ctx context.Context, job *nativejob.Job, rig *client.Client, log io.Writer, report *agentcli.Report, changed func()) (string, error) {
	m := newMeter(job, rig, report, changed)
	if job.Eval != nil {
		return evaluate(ctx, job, m, log)
	}
	steps, err := transcript.Open(ctx, rig, job.ID)
	if err != nil {
		return "", err
	}
	box := tools.Open(job, rig, steps, log)
	defer box.Close()
	steps.AskedAgain = job.Fresh
	steps.Observe = func(key string, _ json.RawMessage, taken bool) {
		if taken {
			fmt.Fprintln(log, job.ID, key)
		}
	}
	if steps.Resumed() {
		m.settleLeftovers(ctx)
	}
	return (&agent{job: job, rig: rig, steps: steps, tools: box, meter: m}).work(ctx)
}

func (a *agent) work(ctx context.Context) (_ string, err error) {
	a.start, err = transcript.Step(ctx, a.steps, "start", func() (start, error) {
		s := start{Format: format, At: time.Now().UTC().Truncate(time.Second), Loop: a.job.Spec.Native.Loop}
		if a.job.Workflow != "" {
			return a.startWorkflow(ctx, s)
		}
		return a.startLoop(ctx, s)
	})
	switch {
	case err != nil:
		return "", err
	case a.Format != format:
		return "", transcript.GiveUp("its transcript has the format %d, and this version reads %d", a.Format, format)
	case a.Workflow != "":
		return a.runWorkflow(ctx)
	}
	return a.loop(ctx)
}

// Replay goes through a transcript as its runs did, with no model, tool or daemon, and returns the answer.
// The error is [transcript.ErrEnd] if the work was not finished.
func Replay(ctx context.Context, recorded client.Transcript, observe func(key string, data json.RawMessage)) (string, error) {
	job, steps := &nativejob.Job{}, transcript.Replay(recorded)
	steps.Observe = func(key string, data json.RawMessage, _ bool) { observe(key, data) }
	return (&agent{job: job, steps: steps, tools: tools.Open(job, nil, steps, io.Discard)}).work(ctx)
}
