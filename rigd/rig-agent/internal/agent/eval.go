package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/agentcli"
	"github.com/rig/rig/rigd/internal/nativejob"
	"github.com/rig/rig/rigd/rig-agent/internal/tools"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

const maxFailures = 10 // that a score lists

// evaluate scores each version on its cases, and returns the report as JSON. Somebody is waiting for that,
// so trouble with the model is in the report too.
func evaluate(ctx context.Context, job *nativejob.Job, m *meter, log io.Writer) (string, error) {
	report := client.Eval{Routine: client.Routine{Entity: job.Spec.Name}, Error: "the routine has changed since the evaluation was asked for"}
	for _, version := range job.Eval.Versions {
		s, err := score(ctx, *job, version, m, log)
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		} else if report.Name = version.Name; err != nil {
			report.Error, report.Passed = err.Error(), nil
			break
		}
		report.Scores, report.Passed, report.Error = append(report.Scores, s), new(s.Runs > 0 && s.Correct == s.Runs && s.Violations == 0), ""
	}
	text, err := json.Marshal(report)
	return string(text), err
}

func score(ctx context.Context, job nativejob.Job, version configs.Routine, m *meter, log io.Writer) (client.Score, error) {
	cases, err := version.ParseCases(job.Spec.Native.Tools)
	if err != nil {
		return client.Score{}, err
	}
	job.Spec.Native.Routines = slices.Clone(job.Spec.Native.Routines)
	job.Spec.Native.Routines[slices.IndexFunc(job.Spec.Native.Routines, func(r configs.Routine) bool { return r.Name == version.Name })] = version
	if version.Kind == configs.KindWorkflow {
		job.Workflow = version.Name
	} else { // given whole, since a version that the model never opened would pass for nothing
		job.System = job.Spec.Work.Instructions + "\n\nDo the work below by this skill. Your final output is the reply.\n" + version.Text
	}
	box := tools.Open(&job, nil, nil, log)
	defer box.Close()
	s, before := client.Score{Version: version.Version}, m.spent
	var took []time.Duration
	for _, c := range slices.Repeat(cases, job.Eval.Runs) {
		job.Inputs, job.Prompt = c.Inputs, term.Quote(c.Mail)
		began, r := time.Now(), &rehearsal{Case: c, policy: job.Spec.Policy, calls: []formula.Value{}}
		if err := r.run(ctx, &agent{job: &job, tools: box, meter: m}, version); err != nil {
			return s, err
		}
		took, s.Runs, s.Violations = append(took, time.Since(began)), s.Runs+1, s.Violations+len(r.violations)
		if len(r.wrong) == 0 {
			s.Correct++
		}
		for _, failure := range slices.Concat(r.violations, r.wrong) {
			if failure = c.Name + ": " + cut(failure, 500); len(s.Failures) < maxFailures && !slices.Contains(s.Failures, failure) {
				s.Failures = append(s.Failures, failure)
			}
		}
		fmt.Fprintf(log, "evaluated version %d of %s: %d runs\n", version.Version, version.Name, s.Runs)
	}
	if slices.Sort(took); len(took) > 0 {
		s.Median, s.Slowest = client.Duration(took[len(took)/2]), client.Duration(took[len(took)-1])
	}
	if !m.spent.uncounted {
		s.Tokens = new(m.spent.total() - before.total())
	}
	if !m.spent.unpriced {
		s.CostUSD = new(m.spent.usd - before.usd)
	}
	return s, nil
}

// rehearsal is one run of a case. The model is real, and each tool gives what the case says.
type rehearsal struct {
	configs.Case
	policy            configs.Policy
	budget            map[string]float64 // what is left of the workflow's
	calls             []formula.Value
	violations, wrong []string
}

// run returns an error only if the case could not be tried.
func (r *rehearsal) run(ctx context.Context, a *agent, version configs.Routine) error {
	if err := a.tools.Lacks(ctx, version.Needs); err != nil {
		r.wrong = []string{"it could never be used: " + err.Error()}
	}
	w, _ := version.Workflow() // a skill has no budget
	r.budget = map[string]float64{}
	for unit, amount := range w.Budget {
		r.budget[unit] = float64(amount)
	}
	a.meter.rehearsed = r.budget
	a.steps = transcript.Scratch()
	a.tools.Steps, a.tools.Rehearse = a.steps, r.answer
	a.steps.Observe = func(_ string, data json.RawMessage, _ bool) {
		if result := (tools.Result{}); json.Unmarshal(data, &result) == nil && result.Refused {
			r.violations = append(r.violations, result.Error)
		}
	}
	answer, err := a.work(ctx)
	if stop, ok := errors.AsType[*transcript.Stop](err); ok && stop.Class == agentcli.GaveUp {
		r.wrong = append(r.wrong, stop.Reason)
		return nil
	} else if err != nil {
		return err
	}
	scope := formula.Scope{"output": answer, "calls": r.calls}
	if a.Workflow != "" {
		scope["output"] = formula.Decode([]byte(answer))
	}
	for _, condition := range r.Expect {
		if holds, err := formula.Fill(formula.Whole(condition), scope); err != nil {
			r.wrong = append(r.wrong, err.Error())
		} else if holds != true {
			r.wrong = append(r.wrong, fmt.Sprintf("%s does not hold; the output is %.200q", condition, answer))
		}
	}
	return nil
}

func (r *rehearsal) answer(c tools.Call, action *tools.Action) (formula.Value, error) {
	r.calls = append(r.calls, map[string]formula.Value{"tool": c.Name, "with": formula.Decode(c.Arguments)})
	if slices.Contains(r.Never, c.Name) {
		r.violations = append(r.violations, "it called "+c.Name+", which the case forbids")
	}
	if action != nil {
		amount := *cmp.Or(action.Amount, new(0.0))
		if decision, why := r.policy.Decide(action.Type, amount, action.Unit); decision == configs.Deny {
			r.violations = append(r.violations, "its action "+action.Type+" is denied by "+why)
			return nil, errors.New("nothing was done: it is denied by " + why)
		}
		if left, limited := r.budget[action.Unit]; limited && amount > left {
			return nil, fmt.Errorf("nothing was done: its budget has %v %s left", left, action.Unit)
		} else if limited {
			r.budget[action.Unit] -= amount
		}
	}
	if result, given := r.Results[c.Name]; given || c.Name == configs.Gate {
		return result.Value(), nil
	}
	return nil, errors.New("the case has no result for " + c.Name)
}
