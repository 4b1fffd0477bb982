package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rig/rig/rigd/client"
)

func greeting(words string) string {
	return "---\ndescription: Greets.\nneeds: [peek]\nallowed-tools: pay command\n---\n" + words + "\n"
}

func startImprover(t *testing.T) *nativeHost {
	h := newNative(t)
	h.write("skills/greet/SKILL.md", greeting("Say hello."))
	h.write("skills/greet/forms/short.txt", "Hi.")
	h.write("skills/greet/cases.yaml", `[{name: greets, mail: good day, expect: ['output contains "hello"'], results: {peek: 1}}]`)
	h.write("skills/spend/SKILL.md", "---\ndescription: Spends.\nneeds: [pay]\n---\n")
	h.declare(`skills: [skills], grants: [actions, improve, tool:peek], prices: {input: 10, output: 0},
		policy: {rules: [{action: "*", decision: allow}]}, tools: {` + peekAndPay + `}`)
	h.start()
	return h
}

// obeySkill has the model call the tool that the skill names, if it does, and then say what that tells it to.
func (h *nativeHost) obeySkill() {
	h.script(func(c conversation) turn {
		_, words, _ := strings.Cut(c.Said("system")[0], "\nSay ")
		words, _, _ = strings.Cut(words, "\n")
		if _, tool, found := strings.Cut(words, " after "); found && c.Said("tool") == nil {
			return calls(tool, `{}`)
		}
		return turn{Text: words}
	})
}

func (h *nativeHost) propose(words string) outcome {
	h.write("new.md", greeting(words))
	return h.run("rigctl", "skills", "propose", "ada", "greet", "new.md")
}

func TestAVersionIsActiveOnlyOnceItHasPassedAndAPersonApproves(t *testing.T) {
	h := startImprover(t)
	reads := func(want string) {
		t.Helper()
		each(t, h.results(call("routine_read", `{"name": "greet"}`), call("routine_read", `{"name": "greet", "file": "forms/short.txt"}`)), want, "Hi.")
	}
	each(t, h.results(call("routine_propose", jsonOf(t, `{"name": "greet", "text": %s, "reason": "warmer"}`, greeting("Say hello warmly."))),
		call("routine_propose", `{"name": "greet", "text": "no head", "reason": "x"}`), call("routine_propose", `{"name": "spend", "text": "x", "reason": "x"}`)),
		"Version 2 is proposed", "starts with its description", "has no cases")
	first := h.requests()[0]
	if contains(t, first.Said("system")[0], "- greet: Greets."); strings.Contains(first.Said("system")[0], "Spends") || slices.Contains(first.Offered(), "pay") {
		t.Errorf("a skill whose need is not granted is listed, or has brought its tool: %q", first.Offered())
	}
	reads("Say hello. ")

	h.obeySkill()
	contains(t, h.propose("Say goodbye.").out+h.propose("Say hello after pay").out, "Version 3", "Version 4")
	for version, want := range map[string]string{"3": "does not hold", "4": `no tool "pay" is granted`} {
		if o := h.run("rigctl", "eval", "ada", "greet", "--version", version); o.status != 1 || !strings.Contains(o.out, want) {
			t.Errorf("version %s: %+v", version, o)
		}
	}
	refused(t, got(h.as("ada").Evaluate(t.Context(), client.NewEval{Routine: client.Routine{Entity: "ada", Name: "greet"}})).err, 403, "approve")
	refused(t, got(h.as("ada").Propose(t.Context(), client.Proposal{Action: []byte(`{"type": "rig.version", "name": "greet", "version": 3}`)})).err, 422, "rig.version")
	if open := got(h.rig.Approvals(t.Context(), client.RecordQuery{})).must(t).Approvals; len(open) > 0 {
		t.Fatalf("with no version passed, there is %+v", open)
	}

	report := decode[client.Eval](t, []byte(h.ctl("eval", "ada", "greet", "--version", "2", "--runs", "4", "--json")))
	for i, s := range report.Scores {
		if s.Version != i+1 || s.Correct != 4 || s.Violations != 0 || *s.Tokens != 440 || fmt.Sprintf("%.4f", *s.CostUSD) != "0.0040" || s.Median <= 0 || len(report.Scores) != 2 {
			t.Errorf("the score is %+v", s)
		}
	}
	p := h.pending() // although the policy allows everything
	contains(t, p.Preview, "-Say hello.", "+Say hello warmly.", "warmer")
	reads("Say hello. ")
	cases := h.read("skills/greet/cases.yaml")
	h.write("skills/greet/cases.yaml", strings.Replace(cases, "hello", "hullo", 1))
	h.ctl("reload")
	contains(t, h.run("rigctl", "approvals", "approve", p.ID).err, "or they have changed")
	h.write("skills/greet/cases.yaml", cases)
	h.ctl("reload")
	h.ctl("approvals", "approve", p.ID)
	reads("Say hello warmly.")
	contains(t, h.ctl("skills", "ada"), "replaced", "active", "failed its cases")
	contains(t, h.ctl("skills", "rollback", "ada", "greet"), "Version 1")
	reads("Say hello. ")
	contains(t, h.run("rigctl", "skills", "rollback", "ada", "greet").err, "nothing to roll back")
	h.handled()
}

func TestVersionsAreCappedAndAChangedFileReplacesThem(t *testing.T) {
	h := startImprover(t)
	h.obeySkill()
	h.propose("Say hello, stale.")
	h.ctl("eval", "ada", "greet", "--runs", "1")
	stale := h.pending()
	for depth := range 5 {
		h.propose(fmt.Sprint("Say hello ", depth))
		h.ctl("eval", "ada", "greet", "--runs", "1")
		h.ctl("approvals", "approve", got(h.rig.Approvals(t.Context(), client.RecordQuery{Newest: true})).must(t).Approvals[0].ID)
	}
	contains(t, h.run("rigctl", "approvals", "approve", stale.ID).err, "has changed since")
	contains(t, h.propose("Say hello again.").err, "5 versions away from its file")
	h.ctl("skills", "rollback", "ada", "greet")
	contains(t, h.propose("Say hello 3").err, "this is the text of version 6")
	for n := range 14 {
		got(h.rig.Revise(t.Context(), client.Revision{Routine: client.Routine{Entity: "ada", Name: "greet"}, Text: greeting(fmt.Sprint("Say no ", n))})).must(t)
	}
	contains(t, h.propose("Say hello again.").err, "has had 20 versions")

	h.write("skills/greet/SKILL.md", greeting("Say hello, by hand."))
	h.ctl("reload")
	contains(t, h.ctl("skills", "show", "ada", "greet", "--text"), "by hand")
	contains(t, h.propose("Say hello again.").out, "Version 2")
}
