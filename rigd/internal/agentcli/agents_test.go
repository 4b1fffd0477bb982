package agentcli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/model/agenttest"
)

// stallAfter leaves a CLI time to start on a busy machine.
const stallAfter = 4 * time.Second

func live(t *testing.T, env ...string) (place, *agenttest.Server, *standIn) {
	agenttest.Require(t)
	model, rig := agenttest.New(t), newStandIn(t)
	return newPlace(t, slices.Concat(model.Env(t), rig.env, env)...), model, rig
}

func eachCLI(t *testing.T, test func(t *testing.T, job Job)) {
	agenttest.Require(t)
	for _, runtime := range []string{"claude", "codex"} {
		t.Run(runtime, func(t *testing.T) { test(t, Job{Runtime: runtime}) })
	}
}

func TestAgentsResumeAndCountOnlyTheirOwnRun(t *testing.T) {
	eachCLI(t, func(t *testing.T, job Job) {
		p, model, _ := live(t)
		model.Script(reply{Text: "The word is marzipan."}, reply{Text: "As I said."})
		first := p.run(t, job).is(Succeeded)
		job.Session = first.Session
		second := p.run(t, job).is(Succeeded)
		second.spent(tokensOf(1))
		if second.Session != first.Session || second.Model == "" || !strings.Contains(model.Requests()[1], "marzipan") {
			t.Error("the conversation was not resumed, or its model is unknown")
		}
		if first.CostUSD != nil && !near(second.CostUSD, *first.CostUSD) {
			t.Errorf("the same work cost %v and then %v", *first.CostUSD, second.CostUSD)
		}
		job.Session = "no-such-name"
		if !p.run(t, job).is(Failed).ResumeFailed {
			t.Error("a session that does not exist was resumed")
		}
	})
}

func TestAgentsStallOnASilentModelButNotOnASilentTool(t *testing.T) {
	eachCLI(t, func(t *testing.T, job Job) {
		p, model, rig := live(t)
		rig.decisions <- "approved"
		model.Script(reply{Shell: "sleep 7; seq 41 42"}, reply{Hang: true})
		job.StallAfter = stallAfter
		e := p.run(t, job).is(Stalled, "41 42\n")
		if e.spent(tokensOf(1)); job.Runtime == "claude" && e.CostUSD == nil {
			t.Error("the cost is unknown")
		}
	})
}

func TestAgentsThatAreStoppedLeaveWhatTheySpentAndCanResume(t *testing.T) {
	eachCLI(t, func(t *testing.T, job Job) {
		p, model, _ := live(t)
		model.Script(remember, reply{Hang: true}, reply{Text: "Back."})
		d := p.start(t, job, "Go.")
		await(t, "a report of the first reply", func() bool {
			tokens := d.report().Tokens
			return tokens != nil && *tokens == tokensOf(1) && len(model.Requests()) == 2
		})
		must(t, d.cmd.Process.Signal(syscall.SIGTERM))
		stopped := d.wait().is(Failed, signalled)
		stopped.spent(tokensOf(1))
		job.Session = stopped.Session
		p.run(t, job).is(Succeeded).spent(tokensOf(1))
	})
}

func TestAgentsWriteOnlyAsTheirModeAllows(t *testing.T) {
	eachCLI(t, func(t *testing.T, job Job) {
		for _, job.Mode = range []configs.Autonomy{configs.Observe, configs.Propose, configs.Autonomous} {
			p, model, rig := live(t)
			rig.decisions <- "denied"
			model.Script(remember, reply{Shell: "touch made"}, reply{Text: "Done."})
			p.run(t, job).is(Succeeded, "[result] remembered")
			if p.has("made") != (job.Mode == configs.Autonomous) {
				t.Errorf("in the mode %s, that the file was made is %v", job.Mode, p.has("made"))
			}
			if asked := rig.saw("/v1/approvals"); asked != (job.Runtime == "claude" && job.Mode == configs.Propose) {
				t.Errorf("in the mode %s, that a person was asked is %v", job.Mode, asked)
			}
		}
	})
}

func TestAgentsWaitForASlowRigAndWorkWithoutOne(t *testing.T) {
	eachCLI(t, func(t *testing.T, job Job) {
		slow := newStandIn(t, func(s *standIn) { s.slowStart = 3 * time.Second })
		p, model, _ := live(t, slow.env...)
		model.Script(remember, reply{Text: "Done."})
		p.run(t, job).is(Succeeded, "[result] remembered")
		p.env = append(p.env, "RIG_URL="+goneURL())
		p.run(t, job).is(Succeeded)
	})
}

func TestAgentsClaudeActsOnceAPersonApproves(t *testing.T) {
	p, model, rig := live(t)
	model.Script(reply{Shell: "touch made"}, reply{Text: "Done."})
	d := p.start(t, Job{Runtime: "claude", Mode: configs.Propose, StallAfter: stallAfter}, "Go.")
	await(t, "the proposal", func() bool { return rig.saw(`"action":{"type":"claude.bash","input":{"command":"touch made"}}`) })
	if time.Sleep(stallAfter * 3 / 2); p.has("made") {
		t.Error("it acted before the decision")
	}
	rig.decisions <- "approved"
	if d.wait().is(Succeeded); !p.has("made") || !rig.saw("/redeem") {
		t.Error("it did not redeem and act")
	}
}

func TestAgentsClaudeTakesThePromptAsMereText(t *testing.T) {
	p, model, _ := live(t)
	must(t, os.WriteFile(filepath.Join(p.dir, "note.txt"), []byte("marzipan"), 0o600))
	model.Script(reply{Text: "Done."})
	e := p.start(t, Job{Runtime: "claude", Model: "unpriced"}, "/clear and see @note.txt").wait().is(Succeeded)
	if requests := model.Requests(); !anyContains(requests, "/clear and see") || anyContains(requests, "marzipan") {
		t.Error("the prompt was taken as a command, or a file was attached")
	}
	if e.CostUSD != nil {
		t.Errorf("a model without a price cost %v", *e.CostUSD)
	}
}

func TestAgentsClaudeIsNotReapedWhileASubagentWorks(t *testing.T) {
	p, model, _ := live(t)
	model.Answer(func(request string) reply {
		switch {
		case strings.Contains(request, "marzipan is ready"):
			return reply{Text: "It is ready."}
		case !strings.Contains(request, "Say hello."):
			time.Sleep(2 * lingerGrace)
			return reply{Text: "The marzipan is ready."}
		case strings.Contains(request, "Make it."):
			return reply{Text: "I have asked for it."}
		}
		return reply{Tool: "Task", Input: `{"description":"make","prompt":"Make it.","run_in_background":true}`}
	})
	e := p.run(t, Job{Runtime: "claude"}).is(Succeeded)
	if e.spent(tokensOf(int64(len(model.Requests())))); e.answer != "It is ready." {
		t.Errorf("the answer is %q", e.answer)
	}
}
