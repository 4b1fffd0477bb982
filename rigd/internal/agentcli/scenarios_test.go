package agentcli

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rig/rig/internal/model/agenttest"
)

type reply = agenttest.Reply

var remember = reply{RigTool: "memory_write", Input: `{"text":"the supplier ships on Fridays"}`}

const unknownSession = "00000000-0000-4000-8000-000000000000"

// A scenario is run on the real CLI by "make test-agents", and from its recording by "make test".
type scenario struct {
	name, only string
	job        Job
	env        []string
	replies    []reply

	class, answer string
	answered      int64 // replies that the model gave, and that cost tokens
	logged        []string
	retryAt       bool
}

func scenarios() []scenario {
	const musing = "API Error: 429 is a rate limit. You've hit your usage limit; status 401 means: Not logged in."
	return []scenario{
		{name: "answer", replies: []reply{{Text: musing}}, class: Succeeded, answer: musing, answered: 1},
		{
			name: "tools", replies: []reply{remember, {Shell: "seq 41 42"}, {Text: "Done."}},
			class: Succeeded, answer: "Done.", answered: 3, logged: []string{"memory_write", "[result] remembered", "42\n", "[text] Done."},
		},
		{name: "recovers", replies: []reply{{Status: 401}, {Status: 500}, {Text: "Hello."}}, class: Succeeded, answer: "Hello.", answered: 1},
		{name: "429", replies: []reply{{Status: 429}}, class: RateLimited},
		{name: "401", replies: []reply{{Status: 401}}, class: NeedsLogin},
		{name: "500", replies: []reply{{Status: 500}}, env: []string{"CLAUDE_CODE_MAX_RETRIES=1"}, class: Failed, answered: -1},
		{name: "no-key", env: []string{"ANTHROPIC_API_KEY=", "SCRIPTED_API_KEY="}, class: NeedsLogin},
		{name: "no-session", job: Job{Session: unknownSession}, class: Failed},
		{name: "budget", only: "claude", job: Job{MaxCostUSD: 1e-6}, replies: []reply{remember}, class: OverBudget, answered: 1},
		{name: "long-429", only: "claude", replies: []reply{remember, {Status: 429, RetryAfter: 45e9}}, class: RateLimited, answered: 1, retryAt: true},
		{
			name: "no-credit", only: "claude", class: RateLimited,
			replies: []reply{{Status: 400, Error: `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low"}}`}},
		},
		{
			name: "usage-limit", only: "codex", class: RateLimited, retryAt: true,
			replies: []reply{{Status: 429, Error: `{"error":{"type":"usage_limit_reached","resets_at":1750000000}}`}},
		},
	}
}

func eachScenario(t *testing.T, test func(t *testing.T, s scenario, recording string)) {
	for _, runtime := range []string{"claude", "codex"} {
		for _, s := range scenarios() {
			if s.job.Runtime = runtime; cmp.Or(s.only, runtime) != runtime {
				continue
			}
			recording, err := filepath.Abs(filepath.Join("testdata", runtime+"-"+s.name+".jsonl"))
			must(t, err)
			t.Run(runtime+"/"+s.name, func(t *testing.T) { test(t, s, recording) })
		}
	}
}

func tokensOf(replies int64) Tokens {
	return Tokens{Input: replies * agenttest.InputTokens, CachedInput: replies * agenttest.CachedTokens, Output: replies * agenttest.OutputTokens}
}

func (s scenario) check(t *testing.T, e ending) {
	t.Helper()
	if e.is(s.class, s.logged...); s.answered >= 0 {
		e.spent(tokensOf(s.answered))
	}
	if e.answer != s.answer {
		t.Errorf("the answer is %q, want %q", e.answer, s.answer)
	}
	if e.ResumeFailed != (s.job.Session != "") || e.ResumeFailed != (e.Session == "") || e.RetryAt.IsZero() == s.retryAt {
		t.Errorf("the session or the time to retry is wrong: %+v", e.Report)
	}
	if priced := s.job.Runtime == "claude"; priced != (e.CostUSD != nil) || priced && (*e.CostUSD > 0) != (s.answered > 0) {
		t.Errorf("the cost is %v", e.CostUSD)
	}
}

// The replay exits 0 whatever it has printed.
func TestRecordedStreamsAreClassified(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario, recording string) {
		t.Parallel()
		s.job.Program = script("", `cat "$RECORDING"`).Program
		s.check(t, newPlace(t, "RECORDING="+recording).run(t, s.job))
	})
}

func TestAgentsAreClassified(t *testing.T) {
	agenttest.Require(t)
	eachScenario(t, func(t *testing.T, s scenario, recording string) {
		p, model, rig := live(t, s.env...)
		if len(s.replies) > 0 {
			model.Script(s.replies...)
		}
		raw := filepath.Join(t.TempDir(), "raw")
		if os.Getenv("RIG_TEST_AGENTS") == "record" {
			s.job.Program = []string{"bash", "-c", `exec "$0" "$@" > >(tee -a ` + raw + `) 2> >(tee -a ` + raw + ` >&2)`, s.job.Runtime}
		}
		s.check(t, p.run(t, s.job))
		if s.name == "tools" && !rig.saw("ships on Fridays") {
			t.Error("the MCP call did not arrive")
		}
		if text, err := os.ReadFile(raw); err == nil && !t.Failed() {
			must(t, os.WriteFile(recording, []byte(scrub(string(text), p.dir)), 0o644))
		}
	})
}

// scrub drops what belongs to the machine, and the CLI's lists of its own features.
func scrub(text, dir string) string {
	text = strings.ReplaceAll(text, dir, "/project")
	for _, rule := range [][2]string{
		{regexp.QuoteMeta(os.TempDir()) + `/[^" ]*`, "/scratch"},
		{`127\.0\.0\.1:\d+`, "127.0.0.1:1"},
		{`(?m)^(\{"type":"system","subtype":"init".*?"session_id":"[^"]*").*(,"mcp_servers":\[.*?\],"model":"[^"]*").*$`, "$1$2}"},
		{`,"(uuid|written_at|timestamp)":"[^"]*"`, ""},
		{`,"subagent_stats":\{.*?"by_type":\{\}\}`, ""},
		{`https://[^ ),"]*`, "URL"},
	} {
		text = regexp.MustCompile(rule[0]).ReplaceAllString(text, rule[1])
	}
	return text
}

func near(a *float64, b float64) bool { return a != nil && math.Abs(*a-b) < 1e-9 }
