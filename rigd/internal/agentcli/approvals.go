package agentcli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rig/rig/rigd/client"
)

const (
	// approvalPatience is how long a prompt waits for a rigd that is away, before it is denied.
	approvalPatience = 10 * time.Minute
	approvalPoll     = time.Minute
	revokePatience   = time.Second
)

// approvals turns Claude Code's permission prompts into Rig's approvals. A nil one has none.
type approvals struct {
	log     *log
	cancels map[string]context.CancelFunc // by prompt; only the goroutine that watches the run touches it
	open    atomic.Int64
	askers  sync.WaitGroup
}

func newApprovals(log *log) *approvals {
	return &approvals{log: log, cancels: map[string]context.CancelFunc{}}
}

// ask returns at once. Unless the prompt is withdrawn, answer is called later, with nil only if the approval was redeemed.
func (a *approvals) ask(prompt, tool string, input json.RawMessage, answer func(denial error)) {
	ctx, cancel := context.WithCancel(context.Background())
	a.withdraw(prompt)
	a.cancels[prompt] = cancel
	a.open.Add(1)
	a.askers.Go(func() {
		defer a.open.Add(-1)
		denial := a.decide(ctx, tool, input)
		if ctx.Err() != nil {
			return
		}
		if denial == nil {
			a.log.note("approval", tool+" is allowed")
		} else {
			a.log.note("approval", denial.Error())
		}
		answer(denial)
	})
}

func (a *approvals) decide(ctx context.Context, tool string, input json.RawMessage) error {
	rig, err := client.FromEnv()
	if err != nil {
		return fmt.Errorf("cannot ask Rig to approve %s: %w", tool, err)
	}
	defer rig.Close()
	rig.Patience = approvalPatience
	action := json.RawMessage(`{"type":` + quote("claude."+strings.ToLower(tool)) + `,"input":` + string(input) + `}`)
	approval, err := rig.Propose(ctx, client.Proposal{Action: action, Quiet: true, Preview: a.log.line(tool + " " + string(input))})
	if err != nil {
		return fmt.Errorf("cannot ask Rig to approve %s: %w", tool, err)
	}
	id := approval.ID
	if approval.State == "pending" {
		a.log.note("approval", fmt.Sprintf(`%s waits for a person: "rigctl approvals show %s"`, tool, id))
	}
	for err == nil && approval.State == "pending" {
		approval, err = rig.Approval(ctx, id, approvalPoll)
	}
	if err == nil && approval.State != "approved" {
		return fmt.Errorf("the approval of %s is %s", tool, strings.TrimSuffix(approval.State+": "+approval.Reason, ": "))
	}
	if err == nil {
		_, err = rig.Redeem(ctx, id, action)
	}
	if err != nil {
		revoke(ctx, rig, id)
		return fmt.Errorf("cannot use the approval of %s: %w", tool, err)
	}
	return nil
}

// revoke spares a person a question whose answer nobody waits for. If it fails, the approval expires.
func revoke(ctx context.Context, rig *client.Client, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokePatience)
	defer cancel()
	_, _ = rig.RevokeApproval(ctx, id, client.Verdict{Reason: "the run no longer waits for it"})
}

func (a *approvals) waiting() bool { return a != nil && a.open.Load() > 0 }

func (a *approvals) withdraw(prompt string) {
	if a != nil && a.cancels[prompt] != nil {
		a.cancels[prompt]()
		delete(a.cancels, prompt)
	}
}

func (a *approvals) close() {
	if a == nil {
		return
	}
	for _, cancel := range a.cancels {
		cancel()
	}
	a.askers.Wait()
}
