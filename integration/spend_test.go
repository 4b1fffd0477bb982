package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

// replay is an agent CLI that notes its arguments, and prints the recorded stream that the file ENTITY.plays names.
// The first line of that file is used up, unless it is the last.
const replay = `#!/bin/sh
head -1 > /dev/null
echo "$RIG_ENTITY $*" >> $PLACE/calls
stream=$(head -1 $PLACE/$RIG_ENTITY.plays)
[ $(wc -l < $PLACE/$RIG_ENTITY.plays) -le 1 ] || sed -i 1d $PLACE/$RIG_ENTITY.plays
case $stream in *codex-no-session) cat $STREAMS/$stream.jsonl >&2; exit 1;; die) kill -9 $$;; esac
[ -e $PLACE/$stream ] && exec cat $PLACE/$stream
cat $STREAMS/$stream.jsonl`

// claudeCost is that of the recorded answer.
const claudeCost = 0.000608

// replaying returns the defaults under which claude and codex are recordings, which keep their files in a directory.
func replaying(t *testing.T, place string) string {
	t.Helper()
	check(t, writeFile(place+"/codex", []byte(replay), 0o755))
	return fmt.Sprintf("defaults: {command: [%s/codex], restart: {cooldown: 10ms}, env: {PLACE: %[1]s, STREAMS: %s/../rigd/internal/agentcli/testdata}}\n", place, got(os.Getwd()).must(t))
}

func plays(t *testing.T, place, entity string, streams ...string) {
	t.Helper()
	check(t, os.WriteFile(place+"/"+entity+".plays", []byte(strings.Join(streams, "\n")+"\n"), 0o644))
}

func startReplaying(t *testing.T, config string) *host {
	t.Helper()
	t.Parallel()
	h := newHost(t, "")
	h.configure(replaying(t, h.dir) + config)
	h.start()
	return h
}

func (h *host) calls() []string { return strings.Split(strings.TrimSpace(h.read("calls")), "\n") }

func TestCostsAreSummedAndWhatIsNotKnownSaysSo(t *testing.T) {
	h := startReplaying(t, `entities:
- {name: cleo, runtime: claude, account: team}
- {name: cody, runtime: codex, account: team, prices: {input: 2, cached_input: 0.5, output: 10}}
- {name: free, runtime: codex}`)
	awayFromMidnight()
	for name, stream := range map[string]string{"cleo": "claude-answer", "cody": "codex-answer", "free": "codex-answer"} {
		plays(t, h.dir, name, stream)
		contains(t, h.ctl("send", name, "what is a 429?", "--wait"), "429 is a rate limit")
		h.outcomes(name, "succeeded")
	}
	const codyCost = (100*2 + 40*0.5 + 10*10) / 1e6
	sums := got(h.rig.Costs(t.Context(), "account", client.CostQuery{})).must(t).Costs
	if free, team := sums[0], sums[1]; free.CostUSD != nil || free.Tokens.Output != 10 || *team.CostUSD != 0.000928 || *team.Tokens != (client.TokenCount{Input: 200, CachedInput: 80, Output: 20}) {
		t.Errorf("the sums are wrong:\n%s", h.ctl("costs", "--by", "account", "--json"))
	}
	if cleo, cody := h.jobs("cleo", 1)[0], h.jobs("cody", 1)[0]; *cleo.CostUSD != claudeCost || *cody.CostUSD != codyCost || cleo.Model == "" {
		t.Errorf("the jobs are wrong:\n%s", h.ctl("jobs", "--json"))
	}
	h.fails("rigctl costs cloe", `did you mean "cleo"`)
	contains(t, h.ctl("costs"), "$0.0009 + 1 unknown run")
	page := h.scrapeWith("rig_spend_today_usd", `entity="cleo"`)
	if known, unknown := valueIn(page, "rig_spend_today_usd", `entity="cleo"`), valueIn(page, "rig_spend_today_usd", `entity="free"`); known != "0.000608" || unknown != "" {
		t.Errorf("the gauges read %q and %q", known, unknown)
	}
}

func TestAMoneyCapHoldsTheEntityAndAnUnknownCostCountsAgainstIt(t *testing.T) {
	h := startReplaying(t, `entities: [{name: cleo, runtime: claude, caps: {usd_per_month: 0.0015}}]`)
	awayFromMidnight()
	plays(t, h.dir, "cleo", "claude-answer", "die", "claude-answer")
	for i := range 3 {
		h.ctl("send", "cleo", "work", "--thread", fmt.Sprint(i))
	}
	for range 2 {
		contains(t, h.awaitState("cleo", "held").Reason, "$0.001824 of its caps.usd_per_month of $0.0015, with a guess for each run whose cost is unknown (1)")
		h.outcomes("cleo", "succeeded", "failed", "succeeded")
		h.awaitEvents("entity.held", "cleo", 1)
		h.end(syscall.SIGTERM)
		h.start()
	}
	for i, left := range []string{"0.0015", "0.000892", "0.000284"} {
		contains(t, h.calls()[i], "--max-budget-usd="+left)
	}
	if mail := h.texts("cleo", "mail"); len(mail) != 1 || len(h.events("entity.held", "cleo")) != 1 {
		t.Errorf("its mail is %q, and it was reported %d times", mail, len(h.events("entity.held", "cleo")))
	}
}

func TestOneCheapRunDoesNotMakeUnknownCostsCheap(t *testing.T) {
	h := startReplaying(t, `entities: [{name: cleo, runtime: claude, caps: {usd_per_day: 100}}]`)
	awayFromMidnight()
	const spent = `{"type":"assistant","message":{"id":"m","usage":{"input_tokens":1000000}}}` + "\n"
	h.write("unpriced", spent+`{"type":"result","subtype":"success","result":"done"}`)
	h.write("cut-off", spent+`{"type":"result","is_error":true,"api_error_status":429}`)
	plays(t, h.dir, "cleo", slices.Concat([]string{"claude-answer"}, slices.Repeat([]string{"unpriced"}, 9), []string{"cut-off"})...)
	for i := range 11 {
		h.ctl("send", "cleo", "work", "--thread", fmt.Sprint(i))
	}
	h.jobs("cleo", 11)
	h.awaitEvents("entity.held", "cleo", 1)
	contains(t, h.ctl("events", "--type", "entity.held"), "$100.000608 of its caps.usd_per_day", "(10)")
}

func TestRefusedWorkHasTheFirstTryAndThenGivesWayAndIsKept(t *testing.T) {
	h := startReplaying(t, `entities: [{name: cleo, runtime: claude, inbox: {max_attempts: 1}}]`)
	h.write("refused", `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1000000000}}
{"type":"result","is_error":true,"api_error_status":429}`)
	plays(t, h.dir, "cleo", "refused", "refused", "claude-answer", "claude-answer", "refused")
	huge := h.id("send", "cleo", "huge")
	h.jobs("cleo", 1)
	if a := got(h.rig.Accounts(t.Context(), client.Page{})).must(t).Accounts[0]; a.RetryAt.Sub(*a.Since) < time.Minute {
		t.Errorf("a reset in the past holds the account from %s to %s", a.Since, a.RetryAt)
	}
	h.ctl("send", "cleo", "small", "--thread", "a")
	h.ctl("send", "cleo", "small", "--thread", "b")
	h.ctl("accounts", "resume", "cleo")
	h.jobs("cleo", 2)
	h.ctl("accounts", "resume", "cleo")
	h.outcomes("cleo", "rate_limited", "rate_limited", "succeeded", "succeeded", "rate_limited")
	if m := got(h.rig.Message(t.Context(), huge)).must(t); m.State != "queued" || m.Attempt != 3 {
		t.Errorf("it is %s after %d tries", m.State, m.Attempt)
	}
}

func TestACLIWorksInADirectoryOfItsOwn(t *testing.T) {
	h := startReplaying(t, `entities: [{name: cleo, runtime: claude}]`)
	if dir := h.ctl("exec", "cleo", "--", "pwd"); dir != h.path("work/cleo/0")+"\n" {
		t.Errorf("it works in %s", dir)
	}
	h.configure("accounts: [{name: team, max_runs: 1}]\nentities: [{name: cleo, runtime: claude, command: [sh], dir: ., account: taem}]")
	contains(t, h.run("rigd", "--check").err, "cleo can read the owner token", `the account "taem" of cleo has no max_runs; did you mean "team"?`)
}

func TestAThreadResumesItsSessionUntilThatKeepsFailing(t *testing.T) {
	h := startReplaying(t, `entities: [{name: cleo, runtime: claude}]`)
	plays(t, h.dir, "cleo", "claude-answer", "claude-answer", "claude-answer", "claude-no-session", "claude-answer", "die", "die", "claude-answer")
	for _, thread := range []string{"a", "b", "a", "a", "a"} {
		h.ctl("send", "cleo", "go on", "--thread", thread, "--wait")
	}
	h.outcomes("cleo", "succeeded", "succeeded", "succeeded", "not_started", "succeeded", "failed", "failed", "succeeded")
	var resumed []bool
	for _, call := range h.calls() {
		resumed = append(resumed, strings.Contains(call, "--resume=65306b50"))
	}
	if want := []bool{false, false, true, true, false, true, true, false}; !slices.Equal(resumed, want) {
		t.Errorf("the runs resumed as %v, want %v", resumed, want)
	}
	if crashes := h.events("entity.cooling", "cleo"); len(crashes) != 2 {
		t.Errorf("%d crashes were counted", len(crashes))
	}
}

func TestARefusalHoldsTheWholeAccountWithOneReportAndNoCrash(t *testing.T) {
	for stream, cause := range map[string]string{"codex-429": "rate_limited", "codex-401": "needs_login"} {
		t.Run(cause, func(t *testing.T) {
			h := startReplaying(t, `entities:
- {name: a, runtime: codex, account: team, inbox: {max_attempts: 1}}
- {name: b, runtime: codex, account: team}
- {name: c, runtime: codex, account: team}
- {name: other, runtime: codex}`)
			plays(t, h.dir, "a", stream, stream, "codex-answer") // which is of another session, so one run is not started
			for _, name := range []string{"b", "c", "other"} {
				plays(t, h.dir, name, "codex-answer")
			}
			h.ctl("send", "a", "work")
			h.outcomes("a", cause)
			h.ctl("accounts", "resume", "team")
			h.outcomes("a", cause, cause)
			h.ctl("send", "b", "work")
			h.ctl("send", "c", "work")
			h.end(syscall.SIGTERM)
			h.start()
			h.ctl("send", "other", "work", "--wait")
			for _, name := range []string{"a", "b", "c"} {
				contains(t, h.awaitState(name, "held").Reason, "account team")
			}
			if calls := h.calls(); len(calls) != 3 || h.storedMetric("rig_account_held", `account="team"`) != "1" {
				t.Errorf("while it is held, the calls are %q", calls)
			}

			h.ctl("accounts", "resume", "team")
			jobs := slices.Concat(h.jobs("a", 4)[3:], h.jobs("b", 1), h.jobs("c", 1))
			slices.SortFunc(jobs, func(a, b client.Job) int { return a.StartedAt.Compare(b.StartedAt) })
			for i, j := range jobs {
				if j.Outcome != "succeeded" || i > 0 && j.StartedAt.Before(*jobs[i-1].EndedAt) && j.StartedAt.Sub(jobs[i-1].StartedAt).Seconds() < 10 {
					t.Errorf("they did not resume one by one:\n%s", h.ctl("jobs", "--json"))
				}
			}
			for kind, want := range map[string]int{"account.held": 1, "account.recovered": 1, "entity.cooling": 0, "message.dead": 0} {
				if n := len(h.events(kind, "")); n != want {
					t.Errorf("there are %d of %s, want %d", n, kind, want)
				}
			}
			h.fails("rigctl accounts resume team", "is not held")
			h.fails("rigctl accounts resume taem", `"team"`)
		})
	}
}
