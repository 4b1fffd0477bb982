package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/rig-agent/internal/tools"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

const (
	maxItems = 200 // of one foreach
	// maxOutputs is what a run's answer can hold, with room to spare.
	maxOutputs = 512 << 10
)

// startWorkflow checks all that can be checked before the first step, so that a run does not stop half way for a tool that it never had.
func (a *agent) startWorkflow(ctx context.Context, s start) (start, error) {
	r, err := a.job.Spec.Routine(a.job.Workflow)
	var w configs.Workflow
	if err == nil {
		w, err = r.Workflow()
	}
	var inputs configs.Data
	if err == nil {
		inputs, err = w.CheckInputs(string(a.job.Inputs))
	}
	for _, step := range w.Steps {
		if problem := a.checkStep(ctx, step); err == nil && problem != nil {
			err = fmt.Errorf("step %s: %w", step.ID, problem)
		}
	}
	if s.Workflow, s.Text, s.Inputs = r.Name, r.Text, []byte(inputs); err != nil {
		return s, cmp.Or(context.Cause(ctx), transcript.GiveUp("%s was not started: %v", a.job.Workflow, err))
	}
	return s, nil
}

func (a *agent) checkStep(ctx context.Context, step configs.Step) error {
	if step.Entity != "" {
		_, err := a.tools.Find(ctx, tools.Delegate)
		return err
	} else if step.Tool == "" {
		return nil
	}
	tool, err := a.tools.Find(ctx, step.Tool)
	if err != nil {
		return err
	}
	return tool.Takes(step.With.Object())
}

func (a *agent) runWorkflow(ctx context.Context) (string, error) {
	w, err := configs.Routine{Kind: configs.KindWorkflow, Name: a.Workflow, Text: a.Text}.Workflow()
	if err != nil {
		return "", transcript.GiveUp("%v", err)
	}
	outputs := map[string]formula.Value{}
	scope := formula.Scope{"inputs": formula.Decode(a.Inputs), "steps": outputs, "started": a.At.Format(time.RFC3339)}
	for i, step := range w.Steps {
		if err := a.mark(ctx, w, i); err != nil {
			return "", err
		} else if outputs[step.ID], err = a.takeStep(ctx, step, scope); err != nil {
			return "", err
		}
	}
	result, err := formula.Fill(w.Outputs.Value(), scope)
	text, encodeErr := formula.Encode(result)
	if err = cmp.Or(err, encodeErr); err == nil && len(text) > maxOutputs {
		err = fmt.Errorf("they are larger than %s", configs.Bytes(maxOutputs))
	}
	if err != nil {
		return "", transcript.GiveUp("every step was taken, but the outputs cannot be made: %v", err)
	}
	return string(text), nil
}

// mark saves the step that has been reached as the task's own checkpoint, for all who read the queue.
func (a *agent) mark(ctx context.Context, w configs.Workflow, i int) error {
	key := w.Steps[i].ID + "/reached"
	_, err := transcript.Step(ctx, a.steps, key, func() (int, error) {
		if a.rig == nil {
			return i + 1, nil
		}
		checkpoint := fmt.Appendf(nil, `{"version": %d, "step": %q, "number": %d, "of": %d}`, w.Version, w.Steps[i].ID, i+1, len(w.Steps)) // an id is plain
		_, err := a.rig.RenewClaim(ctx, a.job.ID, client.Renewal{Claim: a.job.Claim, Checkpoint: checkpoint})
		return i + 1, err
	})
	return err
}

// takeStep returns a step's output. A fault in its expressions would be the same in every attempt.
func (a *agent) takeStep(ctx context.Context, step configs.Step, scope formula.Scope) (formula.Value, error) {
	if step.ForEach == "" {
		return a.takeOnce(ctx, step, step.ID, scope)
	}
	value, err := formula.Fill(formula.Whole(step.ForEach), scope)
	items, isList := value.([]formula.Value)
	if text, _ := formula.Encode(value); !isList { // as a range or a split gives it
		items, isList = formula.Decode(text).([]formula.Value)
	}
	if err == nil && (!isList || len(items) > maxItems) {
		err = fmt.Errorf("it is not a list of at most %d items", maxItems)
	}
	if err != nil {
		return nil, transcript.GiveUp("step %s: foreach: %v", step.ID, err)
	}
	outputs, scope := make([]formula.Value, len(items)), maps.Clone(scope)
	for i := 0; i < len(items) && err == nil; i++ {
		scope["item"], scope["index"] = items[i], i
		outputs[i], err = a.takeOnce(ctx, step, fmt.Sprintf("%s[%d]", step.ID, i), scope)
	}
	return outputs, err
}

// takeOnce takes a step, or one item of it, with its retries.
func (a *agent) takeOnce(ctx context.Context, step configs.Step, key string, scope formula.Scope) (formula.Value, error) {
	try, err := a.prepare(step, key, scope)
	if err != nil {
		return nil, transcript.GiveUp("step %s: %v", key, err)
	} else if try == nil {
		return nil, nil
	}
	for n := 0; ; n++ {
		attempt, retried := fmt.Sprintf("%s/try-%d", key, n+1), n%(step.Retries+1)
		result, err := try(ctx, attempt)
		switch {
		case result.Cut() && (strings.Contains(a.Text, "steps."+step.ID) || strings.Contains(a.Text, "steps[")): // a part could pass for the whole
			return nil, transcript.GiveUp("step %s was taken, but its output is used later, and is larger than loop.max_result (%s)", key, a.Loop.MaxResult)
		case err != nil || result.Error == "":
			return result.Value(), err
		case retried == step.Retries || result.Denied:
			err = a.fail(ctx, attempt, "step %s failed: %s", key, cut(result.Error, 400))
		default:
			err = a.pause(ctx, attempt, step.Backoff.Duration()<<retried)
		}
		if err != nil {
			return nil, err
		}
	}
}

// pause parks the work between two attempts. A rehearsal does not wait.
func (a *agent) pause(ctx context.Context, key string, d time.Duration) error {
	until, err := transcript.Step(ctx, a.steps, key+"/pause", func() (time.Time, error) { return time.Now().Add(d).Truncate(time.Millisecond), nil })
	if err == nil && a.rig != nil && time.Now().Before(until) {
		return transcript.AwaitTime(until, key+" failed, and is tried again")
	}
	return err
}
