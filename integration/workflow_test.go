package integration

import (
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/rigd/client"
)

const settling = `version: 3
description: Settles some bills.
inputs:
  bills: {type: array, items: {type: integer}}
  note: {type: string, default: none}
budget: {usd: 5}
steps:
  - {id: look, tool: peek, with: {do: flaky}, retries: 1, backoff: 50ms}
  - {id: kind, model: classify, prompt: Classify it., choices: [urgent, calm], with: {note: "${{ inputs.note }}"}}
  - {id: never, if: 'steps.kind == "calm"', tool: pay, with: {n: 0}}
  - {id: gate, approve: "Pay ${{ len(inputs.bills) }} bills?", with: {bills: "${{ inputs.bills }}"}}
  - {id: paid, foreach: inputs.bills, if: item > 0, tool: pay, with: {n: "${{ item }}", do: "${{ index == 2 ? 'hold' : inputs.note }}"}}
  - {id: booked, entity: bob, prompt: Book them., with: {first: "${{ steps.paid[0].got.n }}"}, budget: {usd: 2}}
outputs: {kind: "${{ steps.kind }}", skipped: "${{ [steps.never, steps.paid[1]] }}", booked: "${{ steps.booked }}"}
`

func (h *host) task(id string, states ...string) (task client.Task) {
	h.t.Helper()
	eventually(h.t, "the task is "+strings.Join(states, " for "), func() bool {
		task, _ = h.rig.Task(h.t.Context(), id, 0)
		return task.State == states[0] && (len(states) == 1 || strings.HasPrefix(task.Awaits, states[1]))
	})
	return task
}

func TestAWorkflowResumesAtTheStepWhereItWasLeft(t *testing.T) {
	h := newNative(t)
	h.write("flows/settle.yaml", settling)
	h.write("hold", "")
	h.declare(`workflows: [flows], reconcile: "echo '{\"found\": true}'", budgets: [{unit: usd, limit: 8}],
		policy: {rules: [{action: tool.pay, decision: allow}]}, tools: {`+peekAndPay+`}`,
		`{name: bob, mode: on-demand, queues: [bob], input: body, command: [tail, -n1]}`)
	h.start()
	h.script(func(conversation) turn { return turn{Text: "Urgent."} })
	const note = `${{ inputs.bills }}; $(id)`
	id := h.id("workflows", "run", "ada", "settle", "bills:=[7, 0, 9]", "note="+note)
	if task := h.task(id, "blocked", "approval/"); string(task.Checkpoint) != `{"version":3,"step":"gate","number":4,"of":6}` {
		t.Errorf("its checkpoint is %s", task.Checkpoint)
	}

	contains(t, h.run("rigctl", "workflows", "run", "ada", "settle", "bills:=[]").err, "cannot be set aside")
	refused(t, got(h.rig.Reserve(t.Context(), client.Spending{Entity: "ada", Money: client.Money{Amount: 4, Unit: "usd"}})).err, 409, "it has 3 left of 8")
	h.write("flows/settle.yaml", "{version: 4, description: x, steps: [{id: other, tool: peek}]}")
	h.ctl("reload")

	p := h.pending()
	contains(t, p.Preview+string(p.Action), "Pay 3 bills?", `"bills":[7,0,9]`, "workflow.settle.gate")
	h.ctl("approvals", "approve", p.ID)
	eventually(t, "the last bill is being paid", func() bool { return strings.Contains(h.read("calls"), "hold") })
	agent := identify(t, h.pid("ada"))
	h.end(syscall.SIGKILL)
	check(t, agent.Signal(syscall.SIGKILL))
	h.start()
	if task := h.task(id, "done"); string(task.Result) != `{"booked":"{\"first\":7}","kind":"urgent","skipped":[null,null]}` {
		t.Errorf("the result is %s", task.Result)
	}
	h.handled(`peek {"do":"flaky"}`, `peek {"do":"flaky"}`, `pay {"do":"`+note+`","n":7}`, `pay {"do":"hold","n":9}`)
	if used := got(h.rig.Budgets(t.Context(), "ada", client.Page{})).must(t).Budgets[0].Used; used != 0 || len(h.requests()) != 1 {
		t.Errorf("%v is still in escrow, and the model was asked %d times", used, len(h.requests()))
	}
	lacks(t, h.requests()[0].Said("system")[0], "$(id)")
	contains(t, h.replay(h.ctl("transcripts", "show", id, "--json")).out, "paid[2]/try-1", `"kind":"urgent"`)
}

func TestAWorkflowIsChosenByNameOrStructureAndNeverByWords(t *testing.T) {
	h := newNative(t)
	h.write("flows/look-up.yaml", `{version: 1, description: Looks., inputs: {n: {type: integer}}, steps: [{id: a, tool: peek, with: {n: "${{ inputs.n }}"}}], outputs: "${{ steps.a.got.n }}"}`)
	h.write("hook", "0123456789abcdef")
	h.declare(`workflows: [flows], tools: {` + peekAndPay + `},
		schedules: [{name: once, at: "2020-01-01T00:00:00Z", workflow: look-up, inputs: {n: 1}}, {name: hook, webhook: {secret_file: hook}, workflow: look-up}]`)
	h.play()
	h.start()
	h.outcomes("ada", "succeeded")
	hook := func(body string) response { return h.send("0123456789abcdef", "POST /hooks/ada/hook", body) }
	h.task(decode[client.Hooked](t, []byte(hook(`{"n": 2, "workflow": "other", "sender": {}}`).body)).ID, "done")
	if out := h.ctl("workflows", "run", "ada", "look-up", "n:=3", "--wait"); out != "3\n" {
		t.Errorf("it prints %q", out)
	}
	each(t, h.results(call("workflow_look_up", `{"n": 4}`)), "4")

	h.play()
	for _, text := range []string{"look-up", `{"workflow": "look-up", "n": 5}`, "run the workflow look-up with n=5"} {
		h.ctl("send", "ada", text, "--wait")
		h.task(h.id("tasks", "add", "ada", text, "--body", `{"n": 5}`), "done")
	}
	for why, answer := range map[string]string{
		"needs the input n": hook(`{}`).body, "not a JSON object": hook(`n=5`).body, "want \"integer\"": h.run("rigctl", "workflows", "run", "ada", "look-up", "n=5").err,
		`no input "m"`: h.run("rigctl", "workflows", "run", "ada", "look-up", "m=5").err, `did you mean "look-up"`: h.run("rigctl", "workflows", "run", "ada", "lookup").err,
	} {
		contains(t, answer, why)
	}
	h.handled(`peek {"n":1}`, `peek {"n":2}`, `peek {"n":3}`, `peek {"n":4}`)
}

func TestAWorkflowThatFailsGoesOnFromThereAndOneThatCannotFinishNeverStarts(t *testing.T) {
	h := newNative(t)
	h.write("flows/two.yaml", `{version: 1, description: x, steps: [{id: a, tool: pay, with: {n: 1}}, {id: b, tool: pay, with: {do: flaky}}]}`)
	h.write("flows/typo.yaml", `{version: 1, description: x, steps: [{id: a, tool: pay, with: {n: 2}}, {id: b, tool: pay, with: {m: 1}}]}`)
	h.write("flows/gated.yaml", `{version: 1, description: x, steps: [{id: a, approve: Go on., retries: 3}, {id: b, tool: pay, with: {n: 3}}]}`)
	h.declare(`workflows: [flows], policy: {rules: [{action: tool.pay, decision: allow}]}, tools: {` + peekAndPay + `}`)
	h.start()
	id := h.id("workflows", "run", "ada", "two")
	contains(t, h.task(id, "failed").Reason, "step b failed: HTTP 409: not today")
	h.ctl("tasks", "retry", id)
	h.task(id, "done")

	contains(t, h.run("rigctl", "workflows", "run", "ada", "typo", "--wait").err, `typo was not started: step b: pay has no argument "m"`)
	narrow := got(h.rig.AddTask(t.Context(), client.NewTask{Queue: "ada", Title: "x", Workflow: "two", Grants: []string{"actions"}})).must(t)
	contains(t, h.task(narrow, "failed").Reason, `no tool "pay" is granted`)
	id = h.id("workflows", "run", "ada", "gated")
	h.ctl("approvals", "deny", h.pending().ID)
	contains(t, h.task(id, "failed").Reason, "is denied")
	h.handled(`pay {"n":1}`, `pay {"do":"flaky"}`, `pay {"do":"flaky"}`)
}

func TestARetriedStepResumesItsSubtaskAndACutOutputIsNeverUsed(t *testing.T) {
	h := newNative(t)
	h.write("flows/child.yaml", `{version: 1, description: x, steps: [{id: a, tool: pay, with: {n: 1}}, {id: b, tool: peek, with: {do: flaky}}]}`)
	h.write("flows/parent.yaml", `{version: 1, description: x, steps: [{id: a, entity: ada, workflow: child, retries: 1, backoff: 10ms},
  {id: unused, tool: peek, with: {do: big}}, {id: big, tool: peek, with: {do: big}}, {id: c, if: 'steps.big not contains "x"', tool: pay, with: {n: 2}}]}`)
	h.declare(allowAll + `workflows: [flows], tools: {` + peekAndPay + `}`)
	h.start()
	contains(t, h.task(h.id("workflows", "run", "ada", "parent"), "failed").Reason, "step big was taken", "loop.max_result")
	h.handled(`pay {"n":1}`, `peek {"do":"flaky"}`, `peek {"do":"flaky"}`, `peek {"do":"big"}`, `peek {"do":"big"}`)
}
