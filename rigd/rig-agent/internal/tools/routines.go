package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/rigd/client"
)

const routineRead = "routine_read"

type routineArguments struct {
	Name string `json:"name" jsonschema:"Of a skill or a workflow."`
	File string `json:"file,omitempty" jsonschema:"Another file of a skill."`
}

type revisionArguments struct {
	Name   string `json:"name" jsonschema:"Of a skill or a workflow."`
	Text   string `json:"text" jsonschema:"The whole new text, in the form in which routine_read gives it."`
	Reason string `json:"reason" jsonschema:"What it does better, and how you know."`
}

func (b *Box) addRoutines() {
	routines := b.job.Spec.Native.Routines
	if len(routines) == 0 {
		return
	}
	b.add(builtin(routineRead, configs.ReadTool, "Read a skill before you use it, or the text of a workflow.", b.readRoutine))
	if b.mayOwn(grant.Improve) {
		b.add(builtin("routine_propose", configs.WriteTool, "Propose a better version of a skill or a workflow. It is used only once it is tested and a person approves it.", b.revise))
	}
	for _, r := range routines {
		if w, err := r.Workflow(); err == nil && b.mayOwn(grant.TaskAdd) && b.job.Workflow == "" {
			b.add(Tool{Tool: model.Tool{Name: r.ToolName(), Description: r.Description, Schema: w.Schema()}, Class: configs.WriteTool,
				run: func(ctx context.Context, c Call) (formula.Value, error) {
					return b.subtask(ctx, c, client.NewTask{Queue: b.holder.Name, Title: r.Name, Workflow: r.Name, Body: string(c.Arguments)})
				},
			})
		}
	}
}

func (b *Box) readRoutine(_ context.Context, _ Call, in routineArguments) (formula.Value, error) {
	r, err := b.job.Spec.Routine(in.Name)
	if text, found := r.Files[in.File]; found || err != nil {
		return text, err
	} else if in.File != "" && in.File != "SKILL.md" {
		return nil, fmt.Errorf("%s has no text file %.200q; it has %q", r.Name, in.File, slices.Sorted(maps.Keys(r.Files)))
	}
	return r.Text, nil
}

func (b *Box) revise(ctx context.Context, _ Call, in revisionArguments) (formula.Value, error) {
	v, err := ofRig(b.rig.Revise(ctx, client.Revision{Routine: client.Routine{Name: in.Name}, Text: in.Text, Reason: in.Reason}))
	return fmt.Sprintf("Version %d is proposed. The present one stays in use meanwhile.", v.Version), err
}
