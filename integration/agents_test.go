package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rig/rig/internal/model/agenttest"
	"github.com/rig/rig/rigd/client"
)

// The tests named TestAgents… run the real Claude Code and Codex under a real rigd, against a scripted model.

// startAgent starts a host with the entity ada. In keys, $HOME and $CLIS are its home and where the CLIs are installed.
func startAgent(t *testing.T, runtime, keys string) (*host, *agenttest.Server) {
	t.Helper()
	agenttest.Require(t)
	model, env := agenttest.New(t), map[string]string{}
	for _, assignment := range model.Env(t) {
		name, value, _ := strings.Cut(assignment, "=")
		env[name] = value
	}
	keys = strings.NewReplacer("$HOME", env["HOME"]+", "+env["TMPDIR"], "$CLIS", filepath.Dir(filepath.Dir(got(exec.LookPath(runtime)).must(t)))).Replace(keys)
	h := newHost(t, fmt.Sprintf("entities: [{name: ada, runtime: %s, dir: project, env: %s, %s}]", runtime, got(json.Marshal(env)).must(t), keys))
	h.write("project/README", "")
	h.start()
	return h, model
}

func last(model *agenttest.Server) string {
	requests := model.Requests()
	return requests[len(requests)-1]
}

func TestAgentsRememberThroughMCPAndResumeTheirThreads(t *testing.T) {
	const prices = "prices: {input: 1, output: 10}"
	for _, runtime := range []string{"claude", "codex"} {
		for name, keys := range map[string]string{"plain": prices, "sandboxed": prices + ", sandbox: {network: on, read_only: [$CLIS], writable: [$HOME]}"} {
			t.Run(runtime+"/"+name, func(t *testing.T) {
				h, model := startAgent(t, runtime, keys)
				model.Script(agenttest.Reply{RigTool: "memory_write", Input: `{"tier": "semantic", "text": "the door code is 4711"}`}, agenttest.Reply{Text: "Noted, Captain."})
				if reply := h.ctl("send", "ada", "remember the door code", "--thread", "a", "--wait"); reply != "Noted, Captain.\n" {
					t.Fatalf("the reply is %q\n%s", reply, h.ctl("logs", "ada"))
				}
				if facts := h.texts("ada", "semantic"); !slices.Equal(facts, []string{"the door code is 4711"}) {
					t.Fatalf("Loom has %q\n%s", facts, h.ctl("logs", "ada"))
				}
				model.Script(agenttest.Reply{Text: "4711"})
				h.ctl("send", "ada", "and once more?", "--thread", "a", "--wait")
				if resumed := last(model); strings.Count(resumed, "You are ada") != 2 {
					t.Errorf("the thread was not resumed:\n%s", h.ctl("logs", "ada"))
				}
				h.ctl("send", "ada", "which door code?", "--wait")
				if fresh := last(model); strings.Count(fresh, "You are ada") != 1 || !strings.Contains(fresh, "the door code is 4711") {
					t.Errorf("another thread should start afresh, with memory:\n%s", h.ctl("logs", "ada"))
				}
				for i, j := range h.jobs("ada", 3) {
					calls := max(1, 2-i)
					if want := float64(calls*(agenttest.InputTokens+agenttest.CachedTokens+10*agenttest.OutputTokens)) / 1e6; j.CostUSD == nil || *j.CostUSD != want {
						t.Errorf("job %d should cost %g:\n%s", i, want, h.ctl("jobs", "--json"))
					}
				}
			})
		}
	}
}

func TestAgentsPromptsBecomeApprovalsThatWakeNobody(t *testing.T) {
	h, model := startAgent(t, "claude", "policy: {mode: propose}")
	model.Script(agenttest.Reply{Shell: "touch denied"}, agenttest.Reply{Shell: "touch approved"}, agenttest.Reply{Text: "Done."})
	id := h.id("send", "ada", "touch some files")
	for _, decide := range []func(context.Context, string, client.Verdict) (client.Approval, error){h.rig.Deny, h.rig.Approve} {
		var pending []client.Approval
		eventually(t, "a prompt waits", func() bool {
			pending = got(h.rig.Approvals(t.Context(), client.RecordQuery{State: "pending"})).must(t).Approvals
			return len(pending) > 0
		})
		got(decide(t.Context(), pending[0].ID, client.Verdict{Digest: pending[0].Digest})).must(t)
	}
	contains(t, got(h.rig.Reply(t.Context(), id, patience/2)).must(t).Reply.Body, "Done.")
	if files := got(filepath.Glob(h.path("project/*ed"))).must(t); len(files) != 1 || filepath.Base(files[0]) != "approved" || len(h.texts("ada", "mail")) > 0 {
		t.Errorf("it made %q, and has the mail %q", files, h.texts("ada", "mail"))
	}
	h.outcomes("ada", "succeeded")
}

func TestAgentsThatAreStoppedStillSayWhatTheySpent(t *testing.T) {
	for name, keys := range map[string]string{"plain": "instances: 1", "sandboxed": "sandbox: {network: on, read_only: [$CLIS], writable: [$HOME]}"} {
		t.Run(name, func(t *testing.T) {
			h, model := startAgent(t, "claude", keys)
			model.Script(agenttest.Reply{RigTool: "prove", Input: `{"do": "beat"}`}, agenttest.Reply{Hang: true})
			h.ctl("send", "ada", "work")
			eventually(t, "the model is asked again", func() bool { return len(model.Requests()) >= 2 })
			h.ctl("stop", "ada")
			if j := h.jobs("ada", 1)[0]; j.Outcome != "stopped" || j.CostUSD == nil || *j.CostUSD == 0 {
				t.Errorf("the job is %s\n%s", h.ctl("jobs", "--json"), h.ctl("logs", "ada"))
			}
		})
	}
}

func TestAgentsAtARateLimitOrTheirBudgetAreHeld(t *testing.T) {
	for _, c := range []struct {
		runtime, keys, outcome string
		reply                  agenttest.Reply
	}{
		{"claude", "account: team", "rate_limited", agenttest.Reply{Status: 429}},
		{"codex", "account: team", "needs_login", agenttest.Reply{Status: 401}},
		{"claude", "caps: {usd_per_day: 0.001}", "over_budget", agenttest.Reply{RigTool: "prove", Input: `{"do": "beat"}`}},
	} {
		t.Run(c.outcome, func(t *testing.T) {
			h, model := startAgent(t, c.runtime, c.keys)
			model.Script(c.reply)
			h.ctl("send", "ada", "work")
			h.awaitState("ada", "held")
			if h.outcomes("ada", c.outcome); len(h.texts("ada", "mail")) != 1 || len(h.events("entity.cooling", "ada")) > 0 {
				t.Errorf("its mail should be kept, and no crash counted:\n%s", h.ctl("events"))
			}
		})
	}
}
