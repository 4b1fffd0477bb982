package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

// Delegate is the tool by which a workflow's step calls an entity.
const Delegate = "delegate"

type recallArguments struct {
	Query string `json:"query" jsonschema:"Words to search for."`
}

type rememberArguments struct {
	Text string `json:"text" jsonschema:"One fact, complete in itself."`
	Key  string `json:"key,omitempty" jsonschema:"A name for it. It replaces the fact that has that key."`
}

type mailArguments struct {
	To   string `json:"to" jsonschema:"An agent or a person."`
	Body string `json:"body"`
}

type taskArguments struct {
	Queue string `json:"queue"`
	Title string `json:"title"`
	Body  string `json:"body,omitempty"`
}

// Delegation is the arguments of [Delegate].
type Delegation struct {
	To       string             `json:"to" jsonschema:"The agent, or a queue."`
	Task     string             `json:"task" jsonschema:"All that it needs to know. For a workflow, the inputs as JSON."`
	Workflow string             `json:"workflow,omitempty" jsonschema:"The name of one that the agent has."`
	Budget   map[string]float64 `json:"budget,omitempty" jsonschema:"What it may spend, by unit."`
	Within   string             `json:"within,omitempty" jsonschema:"How long to wait, such as 2h. Default: 1d."`
}

type created struct {
	ID string `json:"id"`
}

func createdBy(id string, err error) (formula.Value, error) { return ofRig(created{id}, err) }

// addRigs adds the tools that only call Rig. The grants of those calls govern them.
func (b *Box) addRigs() {
	if b.mayOwn(grant.MemoryRead) {
		b.add(builtin("memory_recall", configs.ReadTool, "Search your memory, best first.", b.recall))
	}
	if b.mayOwn(grant.MemoryWrite) {
		b.add(builtin("memory_write", configs.WriteTool, "Remember a fact for later work.", func(ctx context.Context, _ Call, in rememberArguments) (formula.Value, error) {
			return createdBy(b.rig.Remember(ctx, client.NewMemory{Tier: client.Semantic, Text: in.Text, Key: in.Key}))
		}))
	}
	if b.may(grant.Mail) {
		b.add(builtin("mail_send", configs.WriteTool, "Send mail. Your final output is the reply to your work, and needs no tool.",
			func(ctx context.Context, _ Call, in mailArguments) (formula.Value, error) {
				return createdBy(b.rig.Send(ctx, client.NewMessage{To: in.To, Body: in.Body}))
			}))
	}
	if b.may(grant.TaskAdd) {
		b.add(builtin("task_add", configs.WriteTool, "Put a task in a queue, and do not wait for it.", func(ctx context.Context, _ Call, in taskArguments) (formula.Value, error) {
			return createdBy(b.rig.AddTask(ctx, client.NewTask{Queue: in.Queue, Title: in.Title, Body: in.Body}))
		}))
		b.add(builtin(Delegate, configs.WriteTool, "Give another agent a task, and get its result.", b.delegate))
	}
}

func (b *Box) recall(ctx context.Context, _ Call, in recallArguments) (formula.Value, error) {
	type memory struct {
		Text string    `json:"text"`
		Key  string    `json:"key,omitempty"`
		Tier string    `json:"tier"`
		At   time.Time `json:"at"`
	}
	found, err := ofRig(b.rig.Recall(ctx, client.MemoryQuery{Text: in.Query, Page: client.Page{Limit: 10}}))
	list := []memory{}
	for _, m := range found.Memories {
		// As in a context: an operator can read a transcript, and one person's words are not for another.
		if others := strings.HasPrefix(m.Conversation, "person/") && m.Conversation != b.job.Conversation; !others && (!m.Private || b.job.Spec.Memory.PrivateInContext) {
			list = append(list, memory{m.Text, m.Key, m.Tier, m.At})
		}
	}
	return list, err
}

func (b *Box) delegate(ctx context.Context, c Call, in Delegation) (formula.Value, error) {
	within, err := unit.ParseDuration(cmp.Or(in.Within, "1d"))
	if err != nil {
		return nil, fmt.Errorf("within: %w", err)
	}
	title, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(in.Workflow, in.Task)), "\n")
	task := client.NewTask{Queue: in.To, Title: fmt.Sprintf("%.100s", title), Body: in.Task, Workflow: in.Workflow}
	for _, name := range slices.Sorted(maps.Keys(in.Budget)) {
		task.Budget = append(task.Budget, client.Money{Amount: in.Budget[name], Unit: name})
	}
	if task.Deadline, err = transcript.Step(ctx, b.Steps, c.Key+"/deadline", func() (time.Time, error) { return time.Now().Add(within), nil }); err != nil {
		return nil, err
	}
	return b.subtask(ctx, c, task)
}

func (c Call) taskStep() string { return cmp.Or(c.Operation, c.Key) + "/task" }

// subtask adds a task once, below the one that is being worked on, and returns its result when it has one.
// A further attempt has that same task tried again, since a new one would repeat what it has done.
func (b *Box) subtask(ctx context.Context, c Call, task client.NewTask) (formula.Value, error) {
	type added struct {
		ID string `json:"id"`
		By string `json:"by"` // the key of the attempt
	}
	if b.job.Claim != "" {
		task.Parent = b.job.ID
	}
	step, err := transcript.Step(ctx, b.Steps, c.taskStep(), func() (added, error) {
		id, err := ofRig(b.rig.AddTask(ctx, task))
		return added{id, c.Key}, err
	})
	if err != nil {
		return nil, err
	}
	t, err := known(b.rig.Task(ctx, step.ID, 0))
	again := step.By != c.Key && !b.Steps.Has(c.Key+"/again")
	if orphaned := strings.HasPrefix(t.Reason, "its parent "); (t.State == "failed" || t.State == "cancelled") && (again || orphaned) {
		t, err = ofRig(b.rig.RetryTask(ctx, step.ID, "its step is tried again"))
	}
	if err == nil && again {
		_, err = transcript.Step(ctx, b.Steps, c.Key+"/again", func() (string, error) { return step.ID, nil })
	}
	switch {
	case err != nil:
		return nil, err
	case t.ClosedAt.IsZero():
		return nil, transcript.Await("task", t.ID)
	case t.State != "done":
		return nil, fmt.Errorf("task %s is %s: %s", t.ID, t.State, t.Reason)
	}
	return formula.Decode(t.Result), nil
}
