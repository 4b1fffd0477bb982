package client

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAReportOfManyAgentsIsShortAndStartsWithTheWorst(t *testing.T) {
	now := time.Now()
	r := Report{Since: now.Add(-24 * time.Hour), Until: now, Total: Tally{Work: &Work{PendingApprovals: 300}}}
	for i := range int64(500) {
		name := fmt.Sprint("agent-", i)
		r.Entities = append(r.Entities, Tally{
			Name: name, Incidents: Incidents{Crashes: i}, Work: &Work{Jobs: i, Spend: Spend{KnownUSD: new(float64(500 - i))}},
		})
		r.Approvals = append(r.Approvals[:min(i, 19)], Question{Entity: name, About: "pay\n\nWaiting: nothing\x1b[2J\u202e" + strings.Repeat("x", 999), Since: now})
	}
	text := r.Text()
	for _, part := range []string{"Most failures:\n- agent-499: 499 crashes\n", "Most spend and work:\n- agent-0: $500.00\n", "- and 295 more\n", "- and 494 more\n"} {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	if strings.Count(text, "\nWaiting:") != 1 || strings.ContainsAny(text, "\x1b\u202e") || strings.Count(text, "\n") > 30 {
		t.Errorf("it reads:\n%q", text)
	}
	r.Gaps = []string{"a host is silent", strings.Repeat("x", 4000)}
	if text := r.Text(); len(text) > 4000 || !strings.HasSuffix(text, "- a host is silent\n…\n") {
		t.Errorf("it is cut to %d bytes:\n%s", len(text), text)
	}
}
