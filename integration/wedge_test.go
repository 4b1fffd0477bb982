package integration

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// verdict is the data of entity.wedged.
type verdict struct {
	Rule, Action string
	Samples      []struct {
		RSSBytes  int64 `json:"rss_bytes"`
		Processes int
	}
	Worst struct {
		PID      int
		Name     string
		RSSBytes int64 `json:"rss_bytes"`
	} `json:"worst_process"`
	Output      []string
	ProbeOutput string `json:"probe_output"`
}

func (h *host) awaitVerdict(name, rule string) verdict {
	h.t.Helper()
	v := decode[verdict](h.t, h.awaitEvents("entity.wedged", name, 1)[0].Data)
	if v.Rule != rule {
		h.t.Fatalf("%s was wedged by the rule %s, not %s", name, v.Rule, rule)
	}
	return v
}

func TestChildrenThatAreTogetherOverTheLimitCauseARestart(t *testing.T) {
	h := startHost(t, `
defaults: {wedge: {grace: 0s, rss: {above: 100MiB, for: 300ms}}, restart: {cooldown: 0s}}
entities:
  - name: family
    command: 'echo before; while [ ! -e go ]; do sleep 0.05; done; rm go; puppet hold=30 & (setsid puppet hold=45 &); puppet hold=30'
  - {name: neighbour, command: [puppet, hold=45]}`)
	family, neighbour := h.pid("family"), h.pid("neighbour")
	h.write("go", "")

	v := h.awaitVerdict("family", "rss")
	if last := v.Samples[len(v.Samples)-1]; last.RSSBytes <= 100<<20 || last.Processes < 3 {
		t.Errorf("the last sample is %+v", last)
	}
	if v.Worst.Name != "puppet" || v.Worst.RSSBytes >= 100<<20 || !slices.Equal(v.Output, []string{"before"}) {
		t.Errorf("the evidence is %+v", v)
	}
	h.awaitReplacement("family", family)
	h.keeps("neighbour", neighbour)
	if run := h.runs("family")[0]; run.Cause != "wedged" || h.metric("rig_entity_wedges_total", `"family"`, `"rss"`) != "1" {
		t.Errorf("the run is recorded as %+v, or was not counted", run)
	}
	eventually(t, "the wedge is on the board", func() bool { return strings.Contains(h.ctl("board", "ops"), "entity.wedged family") })
}

func TestOnlyTheSpinnerWithoutProgressIsRestarted(t *testing.T) {
	h := startHost(t, `
defaults: {wedge: {grace: 1s, cpu: {above: 2%, for: 3s}}, restart: {cooldown: 0s}}
entities:
  - {name: stuck, command: "puppet spin & wait"}
  - {name: working, command: [puppet, beat, spin]}
  - {name: idle, command: [puppet]}`)
	working, idle := h.pid("working"), h.pid("idle")
	if v := h.awaitVerdict("stuck", "cpu"); v.Worst.Name != "puppet" {
		t.Errorf("the worst process is %+v, not the child that spins", v.Worst)
	}
	h.awaitEvents("entity.wedged", "stuck", 2) // by now the others have had twice the time
	h.keeps("working", working)
	h.keeps("idle", idle)
}

func TestEachSignOfProgressKeepsSilenceOff(t *testing.T) {
	h := startHost(t, `
defaults: {wedge: {grace: 500ms, silent_for: 2500ms}, restart: {cooldown: 0s}}
entities:
  - {name: beats, command: [puppet, beat]}
  - {name: notifies, command: [puppet, notify]}
  - {name: prints, command: "while :; do printf .; sleep 0.1; done"}
  - {name: chatters, command: "while :; do echo retrying; sleep 0.1; done", wedge: {progress: [beat]}}
  - {name: silent, command: [puppet]}`)
	pids := map[string]int{"beats": h.pid("beats"), "notifies": h.pid("notifies"), "prints": h.pid("prints")}
	h.awaitVerdict("silent", "silent")
	h.awaitVerdict("chatters", "silent")
	h.awaitEvents("entity.wedged", "silent", 2)
	for name, pid := range pids {
		h.keeps(name, pid)
	}
}

func TestAReplacementIsNotJudgedOnItsPredecessorsHeartbeat(t *testing.T) {
	h := startHost(t, `
entities:
  - name: once
    command: '[ -e token ] || { echo $RIG_TOKEN > token; rigctl beat; }; exec puppet'
    wedge: {grace: 0s, silent_for: 4s, progress: [beat]}
    restart: {cooldown: 0s}`)
	h.awaitEvents("entity.exited", "once", 1)
	// The old heartbeat neither condemns the replacement early nor, sent again, keeps it alive.
	eventually(t, "the replacement is wedged", func() bool {
		if r := h.send(h.read("token"), "POST /v1/beat", ""); r.status != 401 {
			t.Fatalf("a beat with the token of a run that ended got %d", r.status)
		}
		return len(h.events("entity.exited", "once")) > 1
	})
	if second := h.runs("once")[1]; second.Cause != "wedged" || second.EndedAt.Sub(second.StartedAt) < 3990*time.Millisecond {
		t.Errorf("the replacement ended after %s: %s", second.EndedAt.Sub(second.StartedAt), second.Reason)
	}
}

func TestAFrozenChildIsAWedge(t *testing.T) {
	h := startHost(t, `entities: [{name: cold, command: "puppet & echo $! > child; wait", wedge: {grace: 0s, frozen_for: 300ms}, restart: {cooldown: 1h}}]`)
	child := h.process("child")
	check(t, child.Signal(syscall.SIGSTOP))
	if v := h.awaitVerdict("cold", "frozen"); v.Worst.PID != child.PID {
		t.Errorf("the verdict names pid %d, not %d", v.Worst.PID, child.PID)
	}
	if h.awaitState("cold", "cooling"); child.Alive() {
		t.Error("the frozen child outlived its run")
	}
}

func TestProbesWedgeARunOnlyOnceTheyFail(t *testing.T) {
	h := startHost(t, `
defaults: {restart: {cooldown: 1h}}
entities:
  - {name: web, command: [puppet, "serve=$IP:28080"], wedge: {grace: 2s, probe: {http: "http://$IP:28080/", every: 200ms, failures: 4}}}
  - {name: port, command: 'puppet serve=$IP:28081 & echo $! > server; sleep 600', wedge: {grace: 2s, probe: {tcp: "$IP:28081", every: 200ms, failures: 4}}}
  - name: script
    command: [puppet]
    env: {FILE: hang}
    wedge: {grace: 0s, probe: {exec: 'echo >> probed; ! ls $FILE', every: 200ms, timeout: 20s, failures: 2}}`)
	pids := map[string]int{"web": h.pid("web"), "port": h.pid("port"), "script": h.pid("script")}
	eventually(t, "the probes have run past the grace", func() bool { return len(h.read("probed")) > 18 })
	for name, pid := range pids {
		h.keeps(name, pid)
	}

	h.write("hang", "")
	check(t, h.process("server").Signal(syscall.SIGKILL))
	h.awaitVerdict("web", "probe")
	h.awaitVerdict("port", "probe")
	if v := h.awaitVerdict("script", "probe"); v.ProbeOutput != "hang" {
		t.Errorf("the probe's output is given as %q", v.ProbeOutput)
	}
	contains(t, h.awaitState("web", "cooling").Reason, "no answer within 1s")
	contains(t, h.awaitState("port", "cooling").Reason, "connection refused")
}

func TestARuleThatOnlyReportsSaysSoOnce(t *testing.T) {
	h := startHost(t, `
defaults: {wedge: {grace: 0s, silent_for: 500ms}, restart: {cooldown: 0s}}
entities:
  - {name: watched, command: [puppet], wedge: {report_only: [silent]}}
  - {name: clock, command: [puppet]}`)
	pid := h.pid("watched")
	if v := h.awaitVerdict("watched", "silent"); v.Action != "report" {
		t.Errorf("the action is %q", v.Action)
	}
	h.awaitEvents("entity.wedged", "clock", 3)
	if i := h.instance("watched"); *i.PID != pid || !strings.Contains(i.Reason, "wedged: no progress") || len(h.events("entity.wedged", "watched")) != 1 {
		t.Errorf("it was restarted, or reported again: %+v", i)
	}
}

func TestTimeInWhichTheDaemonWasFrozenIsNotHeldAgainstARun(t *testing.T) {
	h := startHost(t, `
defaults: {wedge: {grace: 0s, silent_for: 2500ms, progress: [beat]}, restart: {cooldown: 1h}}
entities: [{name: beats, command: [puppet, beat, record=life]}, {name: silent, command: [puppet]}]`)
	pid := h.pid("beats")
	h.signal(syscall.SIGSTOP)
	lines := strings.Count(h.read("life"), "\n")
	eventually(t, "three seconds of its life pass", func() bool { return strings.Count(h.read("life"), "\n") > lines+60 })
	h.signal(syscall.SIGCONT)
	h.awaitVerdict("silent", "silent")
	h.keeps("beats", pid)
}

func TestCrashingJustAfterTheGraceStillBacksOff(t *testing.T) {
	h := startHost(t, `
entities:
  - {name: flaky, command: "sleep 0.2; exit 1", wedge: {grace: 100ms}, restart: {cooldown: 100ms, max_cooldown: 1h, limit: 4, within: 1h}}`)
	h.awaitEvents("entity.cooling", "flaky", 2)
	h.end(syscall.SIGKILL)
	h.start()

	i := h.awaitState("flaky", "quarantined")
	cooling, runs := h.events("entity.cooling", "flaky"), h.runs("flaky")
	if len(cooling) != 4 || len(runs) != 5 || *i.Restarts != 4 {
		t.Fatalf("%d cooldowns, %d runs and %d restarts came before the quarantine", len(cooling), len(runs), *i.Restarts)
	}
	for n, e := range cooling {
		least := 100 * time.Millisecond << n
		said := decode[struct {
			Seconds float64 `json:"cooldown_seconds"`
		}](t, e.Data).Seconds
		if waited := runs[n+1].StartedAt.Sub(*runs[n].EndedAt); said < least.Seconds() || said > 1.25*least.Seconds() || waited < least-2*time.Millisecond {
			t.Errorf("failure %d: the cooldown is %.3fs and it waited %s; want %s with jitter", n+1, said, waited, least)
		}
	}
	contains(t, h.ctl("status"), "exit status 1", "over the limit of 4 failures within 1h", "is tried again in")
}

func TestAnAgentRecoversFromQuarantineByItself(t *testing.T) {
	h := startHost(t, `
entities:
  - {name: needy, command: "[ -e file ] && exec puppet", restart: {cooldown: 10ms, max_cooldown: 200ms, limit: 1, within: 3s}}`)
	h.awaitEvents("entity.exited", "needy", 5)
	h.write("file", "")
	h.awaitEvents("entity.recovered", "needy", 1)
	if h.pid("needy"); len(h.events("entity.quarantined", "needy")) != 1 || len(h.events("entity.commanded", "")) > 0 {
		t.Error("the quarantine was not reported exactly once, or a command was given")
	}
	check(t, os.Remove(h.path("file")))
	check(t, identify(t, h.pid("needy")).Signal(syscall.SIGKILL))
	h.awaitEvents("entity.cooling", "needy", 2) // its record is clean again
}
