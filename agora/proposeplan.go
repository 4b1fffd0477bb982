package agora

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const maxPlanBytes = 32 << 20 // of all new contents

// NewPlan is a file plan as an entity gives it.
type NewPlan struct {
	Entity    string
	Root      string // empty: the entity's only one
	Steps     []PlanStep
	ExpiresIn time.Duration
	Quiet     bool
}

// PlanStep is a step whose new content is either given, or is the attachment that After names.
type PlanStep struct {
	fileplan.Step
	Content *string
}

func rootOf(spec *configs.Entity, asked string) (string, error) {
	switch roots := spec.FileRoots; {
	case asked == "" && len(roots) == 1:
		return string(roots[0]), nil
	case slices.Contains(roots, configs.Path(filepath.Clean(asked))):
		return filepath.Clean(asked), nil
	case len(roots) == 0:
		return "", fault.Denied.Errorf("%s has no file_roots; declare where its file plans may work", spec.Name)
	}
	return "", fault.Denied.Errorf("%.200q is not one of the file_roots of %s, which are %q", asked, spec.Name, spec.FileRoots)
}

// TryPlan makes a dry run on this host. It returns the plan with every hash filled in, and what it would do.
func (a *Agora) TryPlan(ctx context.Context, caller grant.Holder, n NewPlan) (plan fileplan.Plan, preview string, err error) {
	spec, err := a.acting(caller, n.Entity)
	if err != nil {
		return plan, "", err
	}
	plan = fileplan.Plan{ID: fileplan.Unnamed, Contents: map[string][]byte{}}
	for i, s := range n.Steps {
		if s.Content != nil {
			hash := fileplan.Hash([]byte(*s.Content))
			if s.Op != fileplan.Write || cmp.Or(s.After, hash) != hash {
				return plan, "", fault.Invalid.Errorf(`step %d: only a write has "content", and then needs no "after"`, i+1)
			}
			s.After, plan.Contents[hash] = hash, []byte(*s.Content)
		} else if s.Op == fileplan.Write && s.After == "" {
			return plan, "", fault.Invalid.Errorf(`step %d: a write needs "content", or the hash of an attachment as "after"`, i+1)
		}
		plan.Steps = append(plan.Steps, s.Step)
	}
	if plan.Root, err = rootOf(&spec, n.Root); cmp.Or(err, fileplan.Check(plan.Steps)) != nil {
		return plan, "", cmp.Or(err, fileplan.Check(plan.Steps))
	} else if err := a.gather(ctx, caller, &plan); err != nil {
		return plan, "", err
	}
	result, err := a.host.Files(ctx, &spec, fileplan.Request{Verb: fileplan.VerbDryRun, Plan: plan})
	plan.Steps = result.Steps
	return plan, result.Preview, err
}

// gather gives a plan the contents that it lacks, from attachments that the caller may read.
func (a *Agora) gather(ctx context.Context, caller grant.Holder, plan *fileplan.Plan) error {
	if plan.Contents == nil {
		plan.Contents = map[string][]byte{}
	}
	var total int64
	for _, s := range plan.Steps {
		if _, given := plan.Contents[s.After]; given || s.After == "" {
			continue
		}
		stored, err := a.Stored(ctx, caller, s.After)
		if total += stored.Bytes; err != nil {
			return err
		} else if total > maxPlanBytes+maxBody { // a request holds no more than that itself
			return fault.TooLarge.Errorf("the plan writes more than 32MiB; split it")
		}
		var content bytes.Buffer
		if err := a.Download(ctx, stored, &content); err != nil {
			return err
		}
		plan.Contents[s.After] = content.Bytes()
	}
	return nil
}

// ProposePlan asks for the approval of a file plan on this host. Its preview is Rig's own dry run.
func (a *Agora) ProposePlan(ctx context.Context, caller grant.Holder, n NewPlan) (Approval, error) {
	return a.propose(ctx, caller, n.Entity, func(id string) (Proposal, []store.Statement, error) {
		plan, preview, err := a.TryPlan(ctx, caller, n)
		var contents []Attachment
		for hash, content := range plan.Contents {
			if contents = append(contents, Attachment{Hash: hash}); err == nil && slices.ContainsFunc(n.Steps, func(s PlanStep) bool { return s.Content != nil && *s.Content == string(content) }) {
				_, err = a.Upload(ctx, caller, content)
			}
		}
		host := journal.OriginOf(ctx).Host
		text, _ := json.Marshal(planAction{planType, host, plan.Root, plan.Steps}) // plain data always marshals
		return Proposal{Action: string(text), Preview: preview, ExpiresIn: n.ExpiresIn, Quiet: n.Quiet},
			append(attach(id, contents, grant.Grant{Verb: grant.Actions, Target: n.Entity}), store.SQL(`INSERT INTO plans (id, host, state) VALUES (?, ?, ?)`, id, host, planProposed)), err
	})
}
