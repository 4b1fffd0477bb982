package integration

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rig/rig/internal/model/modeltest"
	"github.com/rig/rig/rigd/client"
)

func TestFleetSharesAccountsAndGivesADeadHostsJobToAnother(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	common := replaying(t, f.shared) + "accounts: [{name: one, max_runs: 1}]\nentities:\n" +
		`- {name: rover, mode: on-demand, hosts: [alpha, beta], lease: 3s, command: 'grep -q "is a retry" && echo rescued || { echo up > $PLACE/rover; sleep 600; }'}` + "\n"
	pinned := func(suffix string) string {
		return "- {name: cli-" + suffix + ", runtime: codex, account: team}\n- {name: " + suffix + ", mode: on-demand, input: body, account: one, command: " + turns + "}\n"
	}
	alpha, beta := f.add("alpha", common+pinned("a")), f.add("beta", common+pinned("b"))
	f.start()
	alpha.awaitKnown("b", "cli-b")
	beta.awaitKnown("a", "cli-a")
	shared := func(name string) string {
		text, _ := os.ReadFile(f.shared + "/" + name)
		return string(text)
	}

	check(t, os.WriteFile(f.shared+"/hold", nil, 0o644))
	for range 4 {
		beta.ctl("send", "a", "work")
	}
	eventually(t, "a runs", func() bool { return shared("turns") != "" })
	alpha.ctl("send", "b", "work")
	eventually(t, "b is in the line", func() bool {
		return slices.Contains(got(alpha.rig.Accounts(t.Context(), client.Page{})).must(t).Accounts[0].Waiting, "b")
	})
	check(t, os.Remove(f.shared+"/hold"))
	alpha.jobs("a", 4)
	alpha.jobs("b", 1)
	if order := strings.Fields(shared("turns")); !slices.Equal(order, []string{"a", "b", "a", "a", "a"}) {
		t.Errorf("the runs came as %q", order)
	}

	plays(t, f.shared, "cli-a", "codex-401", "codex-answer")
	plays(t, f.shared, "cli-b", "codex-answer")
	beta.ctl("send", "cli-a", "work")
	beta.outcomes("cli-a", "needs_login")
	alpha.ctl("send", "cli-b", "work")
	contains(t, alpha.awaitState("cli-b", "held").Reason, "account team needs a login")
	contains(t, alpha.ctl("prompt", "cli-b"), "> work")
	alpha.ctl("accounts", "resume", "team")
	beta.outcomes("cli-a", "needs_login", "not_started", "succeeded") // the recordings are of different sessions
	beta.outcomes("cli-b", "succeeded")
	if reports := beta.events("account.held", ""); len(reports) != 1 {
		t.Errorf("the hold was reported %d times", len(reports))
	}

	id := alpha.id("send", "rover", "work")
	eventually(t, "rover runs", func() bool { return shared("rover") != "" })
	victim := f.named(alpha.awaitState("rover", "running").Host)
	victim.crash()
	survivor := f.other(victim)
	survivor.outcomes("rover", "lost", "succeeded")
	victim.start()
	eventually(t, "the former host has let the job go", func() bool { return len(got(os.ReadDir(victim.path("data/jobs"))).must(t)) == 0 })
	survivor.outcomes("rover", "lost", "succeeded")
	if m := got(survivor.rig.Reply(t.Context(), id, 0)).must(t); m.Reply == nil || m.Reply.Body != "rescued" || m.State != "handled" {
		t.Errorf("the message and its reply are %+v", m)
	}
}

func TestFleetResumesAWorkflowOnTheHostThatTakesItsEntityOver(t *testing.T) {
	mostlyWaits(t)
	f, model := newFleet(t, 1), modeltest.New(t)
	model.SetTurns(func(conversation) turn { return turn{Text: "yes"} })
	config := `entities: [{name: ada, runtime: native, hosts: [alpha, beta], lease: 3s, dir: ` + f.shared + `, workflows: [flows], model: {url: ` + model.URL + `, name: tiny},
		budgets: [{unit: tokens, limit: 9000}], policy: {rules: [{action: tool.pay, decision: allow}]}, tools: {` + peekAndPay + `}}]`
	for _, name := range []string{"alpha", "beta"} {
		h := f.add(name, strings.ReplaceAll(config, "\t", " "))
		h.write("flows/go.yaml", `{version: 1, description: x, budget: {tokens: 5000}, outputs: "${{ steps.b }}", steps: [{id: a, tool: pay, with: {n: 1}},
  {id: b, model: reply, prompt: Say yes.}, {id: c, tool: peek, with: {do: hold}}, {id: d, approve: Go on.}, {id: e, tool: pay, with: {n: 2}}]}`)
		h.write("flows/go.cases.yaml", `[{name: x, results: {pay: 1, peek: 1}, expect: ['output == "yes"']}]`)
	}
	place := &host{t: t, dir: f.shared}
	place.write("hold", "")
	f.start()
	id := f.named("alpha").id("workflows", "run", "ada", "go")
	eventually(t, "it is at its third step", func() bool { return strings.Contains(place.read("calls"), "hold") })
	victim := f.named(f.named("alpha").awaitState("ada", "running").Host)
	victim.crash()
	check(t, os.Remove(place.path("hold")))
	survivor := f.other(victim)
	survivor.ctl("approvals", "approve", survivor.pending().ID)
	if result := survivor.task(id, "done").Result; string(result) != `"yes"` || len(model.Requests()) != 1 {
		t.Errorf("the result is %s, after %d calls of the model", result, len(model.Requests()))
	}
	place.handled(`pay {"n":1}`, `peek {"do":"hold"}`, `peek {"do":"hold"}`, `pay {"n":2}`)

	survivor.write("new.yaml", strings.Replace(survivor.read("flows/go.yaml"), "version: 1,", "\nversion: 1\n,", 1)+"\n# better\n")
	survivor.ctl("workflows", "propose", "ada", "go", "new.yaml")
	survivor.ctl("eval", "ada", "go", "--runs", "1")
	survivor.ctl("approvals", "approve", survivor.pending().ID)
	contains(t, survivor.ctl("workflows", "rollback", "ada", "go")+survivor.ctl("transcripts", "ada"), "Version 1", id)
}
