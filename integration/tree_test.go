package integration

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/proc"
)

// detaching leaves a grandchild in a session of its own, with no parent and no RIG_RUN, that ignores TERM.
const detaching = `(setsid env -u RIG_RUN sh -c 'trap "" TERM; echo $$ > grandchild; exec puppet ignore-term' &)
while [ ! -e leave ]; do sleep 0.05; done
`

func TestADetachedGrandchildEndsWithItsRun(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*host){
		"stop":        func(h *host) { h.ctl("stop", "parent") },
		"crash":       func(h *host) { check(h.t, identify(h.t, h.pid("parent")).Signal(syscall.SIGKILL)) },
		"normal exit": func(h *host) { h.write("leave", "") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, `entities: [{name: parent, command: [sh, agent.sh], stop_grace: 300ms, restart: {cooldown: 1h}}]`)
			h.write("agent.sh", detaching)
			namesake := h.command("puppet", "ignore-term")
			check(t, namesake.Start())
			defer func() { _, _ = namesake.Process.Kill(), namesake.Wait() }()
			h.start()
			grandchild := h.process("grandchild")

			end(h)
			h.awaitEnd("parent")
			if grandchild.Alive() {
				t.Error("the run is recorded as over, and its grandchild lives")
			}
			identify(t, namesake.Process.Pid)
		})
	}
}

func TestConcurrentCommandsNeverOverlapTwoRuns(t *testing.T) {
	h := startHost(t, `entities: [{name: solo, command: "trap '' TERM; exec puppet ignore-term alone=verdicts", stop_grace: 60ms}]`)
	var calls sync.WaitGroup
	for i := range 50 {
		calls.Go(func() {
			route := "POST /v1/entities/solo/" + []string{"start", "restart", "stop", "restart"}[i%4]
			if r := h.send(h.read("data/owner.token"), route, ""); r.status != 200 {
				t.Errorf("%s: %d %s", route, r.status, r.body)
			}
		})
	}
	calls.Wait()
	h.ctl("stop", "solo")
	if left := h.processes(); len(left) > 0 {
		t.Errorf("stop returned, and %d processes are left", len(left))
	}
	if verdicts := h.read("verdicts"); strings.Contains(verdicts, "overlap") || verdicts == "" {
		t.Errorf("the runs say:\n%s", verdicts)
	}
	runs := h.runs("solo")
	for i := 1; i < len(runs); i++ {
		if runs[i].StartedAt.Before(*runs[i-1].EndedAt) {
			t.Errorf("run %d started before the one before it ended", i)
		}
	}
	if len(runs) < 25 {
		t.Errorf("25 restarts made %d runs", len(runs))
	}
}

func TestKillingAKeeperLeavesNoSecondCopy(t *testing.T) {
	t.Parallel()
	for name, daemonIsAway := range map[string]bool{"under rigd": false, "while rigd is away": true} {
		t.Run(name, func(t *testing.T) {
			h := startHost(t, `entities: [{name: solo, command: "(setsid puppet ignore-term alone=verdicts &); exec puppet", restart: {cooldown: 0s}, stop_grace: 0s}]`)
			agent := identify(t, h.pid("solo"))
			h.awaitLine("verdicts")
			first := h.processes()
			if daemonIsAway {
				h.end(syscall.SIGKILL)
			}
			check(t, identify(t, agent.Parent).Signal(syscall.SIGKILL))
			if daemonIsAway {
				h.start()
			}

			h.awaitReplacement("solo", agent.PID)
			for _, p := range first {
				if p.Alive() {
					t.Errorf("pid %d of the first run lives beside the second", p.PID)
				}
			}
			eventually(t, "the second run takes the lock", func() bool { return strings.Count(h.read("verdicts"), "\n") == 2 })
			if run := h.runs("solo")[0]; h.read("verdicts") != "alone\nalone\n" || run.Cause != "lost" || run.ExitCode != nil {
				t.Errorf("the runs say %q, and the first is recorded as %+v", h.read("verdicts"), run)
			}
		})
	}
}

func TestAFrozenKeeperWithoutARecordIsFoundAgain(t *testing.T) {
	h := startHost(t, `entities: [{name: solo, command: [puppet]}]`)
	agent := identify(t, h.pid("solo"))
	keeper := identify(t, agent.Parent)
	defer func() { _ = keeper.Signal(syscall.SIGCONT) }() // if rigd has not
	hide := func() {
		h.end(syscall.SIGKILL)
		check(t, keeper.Signal(syscall.SIGSTOP))
		eventually(t, "the keeper is frozen", func() bool { return identify(t, keeper.PID).Stopped() })
		for _, record := range got(filepath.Glob(h.path("data/run/*.record"))).must(t) {
			check(t, os.Truncate(record, 0)) // as a spare's is, or one made on a full disk
		}
	}

	hide()
	h.start()
	if pid := h.pid("solo"); pid != agent.PID {
		t.Fatalf("pid %d runs beside pid %d", pid, agent.PID)
	}
	hide()
	contains(t, h.run("rigd", "--stop-agents").out, "stopped: 1")
	if agent.Alive() {
		t.Error("the agent lives on")
	}
}

func TestShutdownLeavesNoKeeperAndIsNotRemembered(t *testing.T) {
	h := startHost(t, `
entities:
  - {name: base, command: "trap 'echo base >> stopped; exit' TERM; sleep 600 & wait"}
  - {name: top, command: "trap 'sleep 0.3; echo top >> stopped; exit' TERM; echo ready; sleep 600 & wait", after: [base]}`)
	h.awaitOutput("top", "ready")
	var children []proc.Process
	for _, p := range proc.All() {
		if p.Parent == h.daemon.Process.Pid {
			children = append(children, p)
		}
	}
	h.ctl("shutdown")
	if left := h.allProcesses(); len(left) > 0 || h.read("stopped") != "top\nbase\n" {
		t.Errorf("%d processes are left, and the agents stopped in the order %q", len(left), h.read("stopped"))
	}
	eventually(t, "rigd exits", func() bool { return !h.running() })
	for _, keeper := range children {
		if keeper.Alive() {
			t.Errorf("keeper %d outlived the shutdown", keeper.PID)
		}
	}
	if files := got(os.ReadDir(h.path("data/run"))).must(t); len(files) > 0 || len(children) < 2 {
		t.Errorf("there were %d keepers, and %d of their files are left", len(children), len(files))
	}
	h.start()
	h.pid("top")
}
