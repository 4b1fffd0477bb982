package agentcli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlyAWholeLineIsAReport(t *testing.T) {
	for text, want := range map[string]string{
		"": "", `{"Session":"a"}`: "", "junk\n": "",
		"{\"Session\":\"a\"}\n": "a", "{\"Session\":\"a\"}\n{\"Session\":\"b\"}\n{\"Sess": "b",
	} {
		if report, ok := ReadReport([]byte(text)); report.Session != want || ok != (want != "") {
			t.Errorf("%q gives %+v, %v", text, report, ok)
		}
	}
}

func TestAWaitingCLIsOwnCPUIsNoWork(t *testing.T) {
	for percent, want := range map[int]bool{0: true, 1: true, 10: false, 100: false} {
		start := time.Unix(0, 0)
		s, stalled := silence{limit: time.Minute, since: start}, false
		for passed := time.Duration(0); passed < 90*time.Second && !stalled; passed += time.Second {
			now := start.Add(passed)
			if stalled = s.due(now) && s.stalled(now, sample{cpu: passed / 100 * time.Duration(percent)}); stalled && passed < s.limit {
				t.Errorf("stalled after only %s", passed)
			}
		}
		if stalled != want {
			t.Errorf("at %d%% CPU, stalled is %v", percent, stalled)
		}
	}
}

func TestExecFollowsTheLauncherAndPrecedesTheFlags(t *testing.T) {
	for program, want := range map[string]string{
		"codex --ephemeral":             "codex exec --ephemeral",
		"npx -y @openai/codex -p x":     "npx -y @openai/codex exec -p x",
		"env CODEX_HOME=/a/codex codex": "env CODEX_HOME=/a/codex codex exec",
		"./wrapper -v":                  "./wrapper -v exec",
		"./wrapper exec --ephemeral":    "./wrapper exec --ephemeral",
	} {
		if got := strings.Join(withExec(strings.Fields(program)), " "); got != want {
			t.Errorf("%q became %q", program, got)
		}
	}
}

func TestCodexsTimeToRetryIsRead(t *testing.T) {
	now := time.Date(2025, 6, 1, 9, 0, 0, 0, time.FixedZone("", 3600))
	for message, want := range map[string]time.Time{
		"Try again at 3:06 PM.":                  now.Add(6*time.Hour + 7*time.Minute),
		"or try again at Jun 2nd, 2025 9:00 AM.": now.Add(24*time.Hour + time.Minute),
		"Try again at Jun 2nd, 9025 9:00 AM.":    {},
		"Try again later.":                       {},
	} {
		if got := codexRetryAt(message, now); !got.Equal(want) {
			t.Errorf("%q gives %s", message, got)
		}
	}
}

func quietTurn() *turn { return &turn{log: newLog(io.Discard, nil)} }

func TestAResumedCodexCountsFromItsRolloutOrNotAtAll(t *testing.T) {
	home := t.TempDir()
	t.Setenv("CODEX_HOME", home)
	resume := func() *Tokens {
		c := newCodex(quietTurn(), Job{Session: "s1"})
		c.event([]byte(`{"type":"thread.started","thread_id":"s1"}`))
		c.event([]byte(`{"type":"turn.completed","usage":{"input_tokens":500,"cached_input_tokens":300,"output_tokens":30}}`))
		c.close()
		return c.Tokens
	}
	if tokens := resume(); tokens != nil {
		t.Errorf("without a rollout the tokens are %+v", tokens)
	}
	dir := filepath.Join(home, "sessions", "2025", "06", "01")
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "rollout-then-s1.jsonl"), fmt.Appendf(nil, "\n%s\n%s\n", strings.Repeat("x", 1<<20),
		`{"type":"token_usage_record","payload":{"thread_token_usage":{"input_tokens":200,"cached_input_tokens":100,"output_tokens":10}}}`), 0o600))
	if tokens := resume(); tokens == nil || *tokens != (Tokens{Input: 100, CachedInput: 200, Output: 20}) {
		t.Errorf("the tokens are %+v", tokens)
	}
}

func TestAResumedClaudeIsNeverChargedForTheWholeSession(t *testing.T) {
	whole, share := map[string]claudeCharge{"m": {CostUSD: new(3.0)}}, map[string]claudeCharge{"m": {CostUSD: new(1.0)}}
	var told, untold claudeSpend
	told.settle(claudeBill{Turn: share, Session: whole}, true)
	untold.settle(claudeBill{Session: whole}, true)
	if _, cost := told.total(); !near(cost, 1) {
		t.Errorf("the cost is %v", cost)
	}
	if _, cost := untold.total(); cost != nil {
		t.Errorf("an unknown share is %v", *cost)
	}
}
