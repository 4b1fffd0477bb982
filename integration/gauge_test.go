package integration

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/rig/rig/rigd/client"
)

func TestAGaugeReadsOneOnlyOnFreshProof(t *testing.T) {
	h := startHost(t, `
entities:
  - {name: remote, mode: external, capabilities: [{name: fetch, within: 2s}, {name: lasting, within: 1h}, {name: never, within: 1h}]}`)
	remote := h.as("remote")
	if up, due, at := h.gauge("up", "remote", "fetch"), h.gauge("due", "remote", "fetch"), h.gauge("last_proof_timestamp_seconds", "remote", "fetch"); up != "0" || due != "1" || at != "" {
		t.Errorf("before any proof: up %q, due %q, last proof %q", up, due, at)
	}
	refused(t, h.rig.Prove(t.Context(), "fetch"), 403, "only the entity")
	refused(t, remote.Prove(t.Context(), "fech"), 404, `did you mean "fetch"`)
	check(t, remote.Prove(t.Context(), "lasting"))
	eventually(t, "a proof raises the gauge", func() bool {
		return remote.Prove(t.Context(), "fetch") == nil && h.gauge("up", "remote", "fetch") == "1"
	})
	proven := h.gauge("last_proof_timestamp_seconds", "remote", "fetch")

	eventually(t, "it falls, whatever else the entity does", func() bool {
		check(t, remote.Beat(t.Context()))
		got(remote.Remember(t.Context(), client.NewMemory{Text: "busy"})).must(t)
		return h.gauge("up", "remote", "fetch") == "0"
	})
	eventually(t, "the loss is on the board", func() bool {
		return strings.Contains(h.ctl("board", "ops"), "capability.lost remote: fetch: last proven")
	})
	h.end(syscall.SIGKILL)
	h.start()
	h.ctl("reload")
	for capability, want := range map[string]string{"fetch": "0", "lasting": "1", "never": "0"} {
		if up := h.gauge("up", "remote", capability); up != want {
			t.Errorf("after a restart, %s reads %q", capability, up)
		}
	}
	if at := h.gauge("last_proof_timestamp_seconds", "remote", "fetch"); at != proven {
		t.Errorf("the time of the last proof moved from %s to %s", proven, at)
	}
}

func TestAStuckProberReadsZeroAndAStoppedEntityIsNotDue(t *testing.T) {
	h := startHost(t, `
entities:
  - name: app
    command: [puppet]
    capabilities: [{name: login, within: 2s, probe: {exec: 'while [ -e hang ]; do sleep 0.05; done', every: 200ms, timeout: 1h}}]`)
	h.awaitGauge("app", "login", "1")
	h.write("hang", "")
	h.awaitGauge("app", "login", "0")
	refused(t, h.as("app").Prove(t.Context(), "login"), 409, "proven by its probe")
	contains(t, h.ctl("capabilities", "app"), "DOWN", "last proven")
	check(t, os.Remove(h.path("hang")))
	h.awaitGauge("app", "login", "1")
	if h.ctl("stop", "app"); h.gauge("due", "app", "login") != "0" {
		t.Error("it is due while its entity is stopped on purpose")
	}
}

func TestTheHostProvesItselfByRealRoundTrips(t *testing.T) {
	t.Parallel()
	h := newHost(t, "watchdog: {interval: 100ms, prove_every: 700ms}\nentities: [{name: app, command: [puppet]}]")
	// This rigd has a keeper of its own, which can be taken away.
	for _, name := range []string{"rigd", "rig-keeper"} {
		check(t, os.Link(binary(name), h.path(name)))
	}
	h.program = h.path("rigd")
	h.start()
	for _, capability := range []string{"loom", "agora", "bridge", "supervise"} {
		h.awaitGauge("", capability, "1")
	}
	check(t, os.Rename(h.path("rig-keeper"), h.path("away")))
	h.awaitGauge("", "supervise", "0")
	h.awaitGauge("", "loom", "1")
	check(t, os.Rename(h.path("away"), h.path("rig-keeper")))
	h.awaitGauge("", "supervise", "1")

	if out := h.ctl("status") + h.ctl("board") + h.ctl("events", "--type", "me*"); strings.Contains(out, "@") || !strings.Contains(out, "No events.") {
		t.Errorf("the host's checks show among the fleet's own work:\n%s", out)
	}
	h.ctl("send", "app", "hello")
	h.ctl("memory", "add", "app", "hello")
	page := h.scrapeWith("rig_inbox_messages")
	contains(t, page, "go_goroutines", "process_resident_memory_bytes", `rig_inbox_messages{entity="app",host="alpha"} 1`, "rig_store_batches_total")
	for _, problem := range got(promlint.New(strings.NewReader(page)).Lint()).must(t) {
		t.Errorf("%s: %s", problem.Metric, problem.Text)
	}
	manual := string(got(os.ReadFile("../docs/gauges.md")).must(t))
	for line := range strings.Lines(page) {
		if name, ok := strings.CutPrefix(line, "# TYPE rig_"); ok && !strings.Contains(manual, "`rig_"+strings.Fields(name)[0]+"`") {
			t.Errorf("the manual does not describe rig_%s", strings.Fields(name)[0])
		}
	}
}
