package integration

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
)

func reportRoutes() []routeAccess {
	return []routeAccess{
		{"GET /v1/report", "", "", people + " watcher", "status"},
		{"GET /v1/discovery", "", "", people + " watcher", "status"},
	}
}

func (h *host) report(args ...string) client.Report {
	h.t.Helper()
	return decode[client.Report](h.t, []byte(h.ctl(append([]string{"report", "--json"}, args...)...)))
}

func TestAReportCountsWorkFailuresSpendAndWhatWaits(t *testing.T) {
	h := startReplaying(t, `entities:
- {name: cleo, runtime: claude, inbox: {max_attempts: 1}}
- {name: ada, mode: external, budgets: [{unit: usd, limit: 9}], schedules: [{name: once, at: 2020-01-01T00:00:00Z}], capabilities: [{name: fetch, within: 1s}]}
- {name: eve, mode: external, grants: ["status:cleo"]}
- {name: brittle, command: ["false"], restart: {limit: 2, max_cooldown: 1h}}
- {name: stuck, command: 'test -e once || { touch once; kill -STOP $$; }; exec puppet', wedge: {grace: 0s, frozen_for: 200ms}}`)
	ctx, ada := t.Context(), h.as("ada")
	plays(t, h.dir, "cleo", "claude-answer", "die")
	h.ctl("send", "cleo", "work", "--wait")
	h.ctl("send", "cleo", "more", "--thread", "b")
	h.outcomes("cleo", "succeeded", "failed")
	for _, ending := range [][]string{{"complete"}, {"fail", "--final"}} {
		id := h.id("tasks", "add", "builds", "build it")
		claim := decode[struct{ Claim string }](t, []byte(h.ctl("tasks", "claim", "builds", "--json"))).Claim
		h.ctl(append([]string{"tasks", ending[0], id, claim}, ending[1:]...)...)
	}
	h.ctl("budgets", "settle", h.id("budgets", "reserve", "2", "usd", "--entity", "ada"), "1.25")
	approval := got(ada.Propose(ctx, client.Proposal{Action: []byte(`{"type": "pay"}`)})).must(t)
	effect := got(ada.Intend(ctx, client.Intent{Operation: "order-7"})).must(t)
	got(ada.Report(ctx, effect.ID, client.EffectOutcome{State: "unknown"})).must(t)
	for kind, entity := range map[string]string{
		"message.dead": "cleo", "schedule.fired": "ada", "capability.lost": "ada", "entity.quarantined": "brittle", "entity.cooling": "stuck",
	} {
		h.awaitEvents(kind, entity, 1)
	}

	want := client.Tally{
		Work: &client.Work{
			Jobs: 1, Tasks: 1, Mail: 1, Schedules: 1, FailedJobs: 1, FailedTasks: 1, DeadLetters: 1, PendingApprovals: 1, UnknownEffects: 1,
			Spend:   client.Spend{Jobs: 2, KnownUSD: new(claudeCost), Unpriced: 1, Uncounted: 1, Tokens: h.jobs("cleo", 2)[0].Tokens},
			Settled: map[string]float64{"usd": 1.25},
		},
		Incidents: client.Incidents{Crashes: 1 + int64(len(h.runs("brittle"))), Wedges: 1, Quarantines: 1, LostCapabilities: 1},
	}
	if r := h.report("--since", "24h"); !cmp.Equal(r.Total, want) || len(r.Gaps) > 0 {
		t.Errorf("the gaps are %q, and the total differs:\n%s", r.Gaps, cmp.Diff(want, r.Total))
	}
	text := h.ctl("report", "--all")
	contains(t, text, "Done: 1 job, 1 task, 1 message, 1 schedule fired\n", "Spend: $0.000608 + 1 run of unknown cost + 1.25 usd from budgets\n",
		"Waiting: 1 approval, 1 unknown effect\n", `- ada: "pay" for `, approval.ID, effect.ID, "- stuck: 1 wedge\n", "$0.0006 + 1 unknown run")

	if later := h.report("--since", time.Now().Format(time.RFC3339Nano)); !strings.Contains(later.Text(), "Done: nothing\nFailures: none\nSpend: nothing\nWaiting: 1 approval") {
		t.Errorf("an empty period reads:\n%s", later.Text())
	}
	watcher := got(h.client(h.token(client.NewToken{Role: "watcher", Name: "wall"}).Token).ReportSince(ctx, time.Time{})).must(t)
	if !cmp.Equal(watcher.Total, want) || len(watcher.Approvals)+len(watcher.Effects) > 0 {
		t.Errorf("a watcher sees:\n%s", watcher.Text())
	}
	if seen := got(h.as("eve").ReportSince(ctx, time.Time{})).must(t); len(seen.Entities) != 1 || seen.Total.Work.Jobs != 1 || seen.Total.Work.Tasks+seen.Total.Incidents.Wedges > 0 {
		t.Errorf("an entity with status:cleo sees:\n%s", seen.Text())
	}
	h.fails("rigctl report --since 2999-01-01", "has yet to come")
}

func TestAReportSaysWhatRetentionHasDropped(t *testing.T) {
	h := startHost(t, `entities: [{name: cleo, mode: on-demand, command: [cat]}]`)
	contains(t, h.ctl("report", "--since", "45d"), "Not counted:\n- finished tasks are kept only for the last 30d\n")
	h.ctl("send", "cleo", "work", "--wait")
	h.jobs("cleo", 1)
	contains(t, h.ctl("report"), "Spend: 1 run of unknown cost\n")
	h.end(syscall.SIGTERM)
	db := got(store.OpenEmbedded("shared", h.path("data/shared.db"))).must(t)
	const copies = `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1999)`
	const rest = `entity, instance, host, account, ended_at, outcome, messages, task, claim, trace, traces, conversation, requester, person, thread, reply_to, session, setbacks, allowance, driven`
	check(t, db.Commit(t.Context(), store.SQL(copies+` INSERT INTO jobs (run, started_at, `+rest+`) SELECT run || i, started_at - ?, `+rest+` FROM jobs, n`, 2*time.Hour)))
	check(t, db.Close())
	h.start()
	contains(t, h.ctl("report"), "Done: 2000 jobs", "the jobs and costs of cleo, and perhaps of others, are kept only for the last 2h")
	if gaps := h.report("--since", "1h").Gaps; len(gaps) > 0 {
		t.Errorf("a period that is kept whole has the gaps %q", gaps)
	}
}

func TestFleetReportCountsEachHostOnceAndSaysWhatItLacks(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 3)
	brittle := func(name string) string {
		return "entities: [{name: " + name + ", command: ['false'], restart: {cooldown: 0s, limit: 1, max_cooldown: 1h}}]"
	}
	alpha, beta, gamma := f.add("alpha", brittle("a")), f.add("beta", brittle("b")), f.add("gamma", brittle("c"))
	f.start()
	beta.awaitEvents("entity.quarantined", "", 3)
	alpha.awaitEvents("entity.quarantined", "", 3)
	expect := func(h *host, quarantines int64, counted bool, gaps ...string) {
		t.Helper()
		r := h.report()
		if r.Total.Incidents.Quarantines != quarantines || (r.Total.Work != nil) != counted || len(r.Gaps) != len(gaps) {
			t.Errorf("want %d quarantines and %d gaps from %s:\n%s", quarantines, len(gaps), h.name, r.Text())
		}
		contains(t, r.Text(), gaps...)
	}
	expect(beta, 3, true)
	gamma.crash()
	expect(beta, 3, true, "host gamma does not answer")
	f.cluster.Nodes[1].Kill()
	f.cluster.Nodes[2].Kill()
	eventually(t, "quorum is lost", func() bool { return alpha.fleet().State == "no_quorum" })
	expect(alpha, 3, true, "host gamma does not answer", "from a replica that may be behind")
	f.cluster.Nodes[0].Kill()
	expect(alpha, 2, false, "host gamma does not answer", "work, spend and what waits are unknown")
	contains(t, alpha.ctl("report"), "Done: unknown\n", "Spend: unknown\nWaiting: unknown\n")
}
