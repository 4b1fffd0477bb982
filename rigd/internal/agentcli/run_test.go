package agentcli

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/proc"
)

const (
	began     = `{"type":"system","subtype":"init","session_id":"s1","model":"m"}`
	succeeded = `{"type":"result","subtype":"success","result":"Hello."}`
	prompted  = `{"type":"control_request","request_id":"r1","request":{"subtype":"can_use_tool","tool_name":"WebFetch","input":{"n":1}}}`
	commanded = `{"type":"assistant","message":{"id":"m1","usage":{"input_tokens":7},"content":[{"type":"tool_use","id":"t1","name":"Bash"}]}}`
)

func TestWhatIsNoEventIsTolerated(t *testing.T) {
	t.Parallel()
	e := newPlace(t, "RIG_TOKEN="+testToken).run(t, script("",
		echo(`{"type":"new","message":7,"result":[]}`), echo(`[1]`), echo(`{"type":`), `printf 'see \033[2J %s\n' "$RIG_TOKEN"`,
		fmt.Sprintf("head -c %d /dev/zero; echo", maxLineBytes+1), "printf '%s' '"+succeeded+"'",
	)).is(Succeeded, "[skipped]", `see \x1b[2J [secret]`)
	if e.answer != "Hello." || e.Tokens != nil || e.CostUSD != nil {
		t.Errorf("the answer is %q, or what is unknown is not nil", e.answer)
	}
}

func TestExitZeroWithoutAResultFails(t *testing.T) {
	t.Parallel()
	newPlace(t).run(t, script("", echo(began), "echo 'error: no such flag' >&2; echo 'Usage: …' >&2")).is(Failed, "(exit status 0): error: no such flag")
}

func TestOnlyTheLastReadableResultDecides(t *testing.T) {
	t.Parallel()
	const (
		retry    = `{"type":"system","subtype":"api_retry","error_status":429,"retry_delay_ms":60000}`
		subagent = `{"type":"system","subtype":"background_tasks_changed","tasks":[{"task_type":"local_agent"}]}`
		returned = `{"type":"system","subtype":"background_tasks_changed","tasks":[]}`
		interim  = `{"type":"result","subtype":"success","result":"Wait."}`
		dear     = `{"type":"result","subtype":"success","result":"Hello.","modelUsage":{"a":{"costUSD":1e308},"b":{"costUSD":1e308}}}`
	)
	late := newPlace(t).start(t, script("", echo(subagent), echo(interim), echo(returned), "sleep 2.5", echo(began), echo(succeeded)), "Go.")
	for _, d := range []*driver{
		newPlace(t).start(t, script("", echo(succeeded), echo(retry), echo(retry), echo(retry)), "Go."), newPlace(t).start(t, script("", echo(dear)), "Go."), late,
	} {
		if e := d.wait().is(Succeeded); e.answer != "Hello." || e.CostUSD != nil {
			t.Errorf("the answer is %q, or a cost is claimed", e.answer)
		}
	}
	newPlace(t).run(t, script("", echo(`{"type":"result","subtype":"success","is_error":"true"}`))).is(Failed, "cannot read the result")
	newPlace(t).run(t, script("codex", echo(`{"type":"turn.failed","error":{"message":"status 400: bad tool get_rate_limit"}}`))).is(Failed)
}

func TestOneThatLingersSucceedsAndIsReaped(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.run(t, script("", "trap '' TERM", "sleep 600 & echo $! >child", echo(succeeded), "wait")).is(Succeeded)
	text, err := os.ReadFile(filepath.Join(p.dir, "child"))
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	await(t, "the end of its child", func() bool {
		child, ok := proc.Read(pid)
		return !ok || child.Dead()
	})
}

func TestAnOrphanThatHoldsTheOutputOpenCostsNoResult(t *testing.T) {
	t.Parallel()
	// It lives until the test's directory is removed.
	newPlace(t).run(t, script("", `while test -d "$PWD"; do sleep 0.1; done &`, "printf '%s' '"+succeeded+"'")).is(Succeeded)
}

func TestOutputThatIsReadLateIsStillWhole(t *testing.T) {
	pipe, orphan, err := os.Pipe()
	must(t, err)
	defer orphan.Close()
	_, err = orphan.WriteString("first\nlast")
	must(t, err)
	must(t, pipe.SetReadDeadline(time.Now()))
	lines := make(chan line, 2)
	if readLines(&output{pipe: pipe}, line{}, lines); len(lines) != 2 || string((<-lines).text)+string((<-lines).text) != "firstlast" {
		t.Error("a line is lost")
	}
}

func TestSilenceIsAStallUnlessSomethingExplainsIt(t *testing.T) {
	t.Parallel()
	const refused = `{"type":"error","message":"Reconnecting... 1/5 (last status: 429 Too Many Requests)"}`
	classes := map[*driver]string{} // all at once, since they only wait
	for class, jobs := range map[string][]Job{
		Stalled:     {script("", "exec sleep 600"), script("", echo(commanded), "exec sleep 600")},
		Succeeded:   {script("", "{", echo(commanded), "sleep 6; } & wait", echo(succeeded))},
		RateLimited: {script("codex", echo(refused), "exec sleep 600")},
	} {
		for _, job := range jobs {
			job.StallAfter = 3 * time.Second
			classes[newPlace(t).start(t, job, "Go.")] = class
		}
	}
	for d, class := range classes {
		d.wait().is(class)
	}
}

func TestTermIsPassedOnAndTheSpendIsLeft(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	d := p.start(t, script("", "trap ': >termed; kill $!; exit' TERM", "sleep 600 &", echo(began), echo(commanded), "wait"), "Go.")
	await(t, "a report of the spend", func() bool { return d.report().Tokens != nil })
	if d.report().Class != "" {
		t.Error("it has a class while it runs")
	}
	must(t, d.cmd.Process.Signal(syscall.SIGTERM))
	e := d.wait().is(Failed, signalled)
	if e.spent(Tokens{Input: 7}); !p.has("termed") || e.CostUSD != nil {
		t.Error("the CLI got no TERM, or a cost is claimed")
	}
}

func TestTheCLIGetsThePromptButNeitherTheReportNorTheTokenAsAnArgument(t *testing.T) {
	t.Parallel()
	for _, runtime := range []string{"claude", "codex"} {
		job := script(runtime, `case "$*" in *"$RIG_TOKEN"*) exit;; *"$RIG_URL/mcp"*) ;; *) exit;; esac`, "test -e /proc/$$/fd/3 && exit",
			"head -n 1 | grep -q marzipan || exit", echo(succeeded), echo(`{"type":"turn.completed"}`))
		newPlace(t, newStandIn(t).env...).start(t, job, strings.Repeat("x", 1<<20)+" marzipan").wait().is(Succeeded)
	}
}

func TestTheReportFileMayBeAbsent(t *testing.T) {
	t.Parallel()
	d := newPlace(t).prepare(t, script("", echo(succeeded)), "Go.")
	d.cmd.ExtraFiles = nil
	if err := d.cmd.Run(); err != nil || d.stdout.String() != "Hello." {
		t.Errorf("%v: %s", err, &d.stderr)
	}
}

func TestAJobThatCannotRunSaysWhyAndCostsNothing(t *testing.T) {
	t.Parallel()
	for why, job := range map[string]Job{
		"use claude or codex": {Runtime: "other"},
		"is not a mode":       {Runtime: "codex", Mode: "wild"},
		"is not on PATH":      {Runtime: "claude", Program: []string{"no-such-cli"}},
		"would undo the mode": {Runtime: "codex", Mode: configs.Observe, Program: []string{"false", "--sandbox=workspace-write"}},
	} {
		newPlace(t).run(t, job).is(Failed, why).spent(Tokens{})
	}
	newPlace(t).start(t, script("", echo(succeeded)), " \n").wait().is(Failed, "the prompt is empty")
}

func TestAPromptIsAllowedOnlyOnceItsApprovalIsRedeemed(t *testing.T) {
	for name, c := range map[string]struct {
		state, want string
		overdrawn   bool
	}{
		"approved":  {"approved", `"behavior":"allow","updatedInput":{"n":1}`, false},
		"denied":    {"denied", `"behavior":"deny","message":"the approval of WebFetch is denied: so says the owner"`, false},
		"expired":   {"expired", `"behavior":"deny"`, false},
		"overdrawn": {"approved", `"behavior":"deny","message":"cannot use the approval of WebFetch: the budget is spent"`, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := newStandIn(t, func(s *standIn) { s.overdrawn = c.overdrawn })
			rig.decisions <- c.state
			newPlace(t, rig.env...).run(t, script("", "read -r prompt", echo(prompted), "head -n 1 >&2", echo(succeeded))).is(Succeeded, c.want)
			if !rig.saw(`{"type":"claude.webfetch","input":{"n":1}}`) {
				t.Error("the action was not proposed")
			}
		})
	}
}

func TestAnApprovalThatNobodyWaitsForIsRevoked(t *testing.T) {
	t.Parallel()
	rig := newStandIn(t)
	d := newPlace(t, rig.env...).start(t, script("", echo(prompted), "exec sleep 600"), "Go.")
	await(t, "the wait for a decision", func() bool { return rig.saw("/v1/approvals/a1") })
	must(t, d.cmd.Process.Signal(syscall.SIGTERM))
	d.wait().is(Failed)
	await(t, "its revocation", func() bool { return rig.saw("/revoke") })
}
