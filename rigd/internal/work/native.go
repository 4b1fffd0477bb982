package work

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/internal/agentcli"
	"github.com/rig/rig/rigd/internal/nativejob"
)

// input returns what a job's run reads on standard input.
func (d *Dispatcher) input(ctx context.Context, p plan) ([]byte, error) {
	if !p.vacancy.Spec.IsNative() {
		text, err := d.compose(ctx, p, false)
		return []byte(text), err
	}
	job, err := d.nativeJob(ctx, p)
	if err != nil {
		return nil, err
	}
	return json.Marshal(job)
}

func (d *Dispatcher) nativeJob(ctx context.Context, p plan) (j nativejob.Job, err error) {
	spec, a := p.vacancy.Spec, p.assignment
	holder, err := d.holder(p)
	if err != nil {
		return j, err
	}
	private := d.Roster.Config().Private(d.Roster.Entities()...)
	j = nativejob.Job{
		Claim: p.claim, Conversation: loom.ConversationWith(p.person), Spec: *spec, Grants: holder.Effective(), MaxCostUSD: p.allowance.Float(),
		Fresh:  a.Attempts() == 0 || p.former.Outcome == agentcli.GaveUp,
		Hidden: slices.Concat([]configs.Path{private.DataDir}, private.Secrets, private.EntityFiles, private.Sources.Files),
	}
	d.mu.Lock()
	j.Circuits = d.of(spec.Name).circuits
	d.mu.Unlock()
	if j.Spec.Native.Routines, err = d.Agora.Routines(ctx, spec); err != nil {
		return j, err
	} else if j.Budgeted, err = d.Agora.Budgeted(ctx, spec, a.Task); err != nil {
		return j, err
	}
	if t := a.Task; t == nil {
		j.ID = a.Mail[0].ID
	} else if j.ID, j.Workflow = t.ID, t.Workflow; j.Workflow != "" {
		j.Inputs = configs.Data(t.Body)
		return j, nil
	}
	if a.IsEval() {
		j.Eval = &nativejob.Eval{}
		j.Eval.Runs, j.Eval.Versions, err = d.Agora.Evaluation(ctx, a.Mail[0])
		return j, err
	}
	j.System = p.lead()
	j.Prompt, err = d.matter(ctx, p, false)
	return j, err
}

// keepCircuits passes what a run has learnt of its models on to the next.
func (d *Dispatcher) keepCircuits(entity string, r agentcli.Report) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if st := d.entities[entity]; st != nil && r.Class != "" {
		st.circuits = r.Circuits
	}
}
