package integration

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/internal/store"
)

func TestKillingTheDaemonDisturbsNoAgent(t *testing.T) {
	h := startHost(t, `
entities:
  - {name: counter, command: 'i=0; while :; do i=$((i+1)); echo $i; echo >> ticks; sleep 0.01; done'}
  - {name: quitter, command: 'while [ ! -e leave ]; do sleep 0.05; done; echo last words; exit 7', restart: {cooldown: 1h}}
  - {name: caller, command: 'while [ ! -e call ]; do sleep 0.05; done; rigctl memory add caller still here && echo stored; exec puppet'}`)
	counter, quitter := h.pid("counter"), identify(t, h.pid("quitter"))
	for _, s := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL} {
		h.end(s)
		h.write("leave", "")
		ticks := len(h.read("ticks"))
		eventually(t, "the agents go on alone", func() bool { return len(h.read("ticks")) > ticks+20 && !quitter.Alive() })
		h.start()
		h.keeps("counter", counter)
	}

	printed := len(h.read("ticks"))
	h.awaitOutput("counter", strconv.Itoa(printed))
	for i, line := range h.output("counter") {
		if line != strconv.Itoa(i+1) {
			t.Fatalf("line %d is %q", i+1, line)
		}
	}
	if runs := h.runs("quitter"); len(runs) != 1 || runs[0].ExitCode == nil || *runs[0].ExitCode != 7 || runs[0].Cause != "exited" {
		t.Errorf("the exit during the gap is recorded as %+v", runs)
	}
	h.awaitOutput("quitter", "last words")
	h.write("call", "")
	h.awaitOutput("caller", "stored") // its token outlived three daemons
}

func TestASecondDaemonRefusesAndNamesTheFirst(t *testing.T) {
	h := startHost(t, `entities: [{name: solo, command: [puppet]}]`)
	pid := h.pid("solo")
	second := h.run("rigd", "--listen", h.ip+":27421")
	if contains(t, second.err, "another rigd, pid "+strconv.Itoa(h.daemon.Process.Pid)); second.status != 1 {
		t.Errorf("it exited with %d", second.status)
	}
	h.keeps("solo", pid)
	contains(t, h.ctl("status"), "running") // the socket is still the first one's

	elsewhere := h.run("rigd", "--data-dir", "other")
	if contains(t, elsewhere.err, "address already in use", "listen"); len(h.processes()) != 1 {
		t.Error("a daemon that could not listen started an agent")
	}
}

func TestAStopIsRemembered(t *testing.T) {
	h := startHost(t, `entities: [{name: resting, command: [puppet]}, {name: working, command: [puppet]}]`)
	h.ctl("stop", "resting")
	h.end(syscall.SIGKILL)
	h.start()
	h.ctl("reload")
	h.pid("working")
	contains(t, h.ctl("status", "resting"), "stopped by owner", `until "rigctl start resting"`)
	if runs := h.runs("resting"); len(runs) > 1 {
		t.Errorf("it ran %d times", len(runs))
	}
	h.ctl("start", "resting")
	identify(t, *h.instance("resting").PID)
}

// After a reboot the record of a run is from another boot, and its pid and start
// time may by chance be those of a stranger. Here the stranger is made on purpose.
func TestAfterARebootRunsAreLostAndTheirPidsLeftAlone(t *testing.T) {
	h := startHost(t, `entities: [{name: solo, command: [puppet], restart: {cooldown: 1h}}]`)
	agent := identify(t, h.pid("solo"))
	run, keeper := h.runs("solo")[0].ID, identify(t, agent.Parent)
	h.end(syscall.SIGKILL)
	record := h.read("data/run/" + run + ".record")
	h.write("data/run/new", strings.Replace(record, proc.Boot(), strings.Repeat("0", len(proc.Boot())), 1))
	check(t, os.Rename(h.path("data/run/new"), h.path("data/run/"+run+".record")))
	check(t, os.Remove(h.path("data/run/"+run+".sock")))
	defer func() {
		_ = keeper.Signal(syscall.SIGKILL)
		eventually(t, "the stranger ends", func() bool { return !agent.Alive() })
	}()

	h.start()
	h.awaitReplacement("solo", agent.PID) // at once, since a reboot is not the agent's failure
	if lost := h.runs("solo")[0]; lost.Cause != "lost" || lost.ExitCode != nil || !strings.Contains(lost.Reason, "machine went down") {
		t.Errorf("the old run is recorded as %+v", lost)
	}
	h.ctl("stop", "solo")
	if !agent.Alive() || !keeper.Alive() {
		t.Error("a process that had the old run's pid was signalled")
	}
}

func TestDataOfANewerVersionIsRefusedUntouched(t *testing.T) {
	h := startHost(t, `entities: [{name: solo, command: [puppet]}]`)
	h.end(syscall.SIGINT)
	newer := got(store.OpenEmbedded("shared", h.path("data/shared.db"))).must(t)
	check(t, newer.Commit(t.Context(), store.SQL(`UPDATE schemas SET version = 99, oldest = 99 WHERE name = 'loom'`)))
	check(t, newer.Close())
	contents := func() (all []byte) {
		for _, file := range got(filepath.Glob(h.path("data/*.db*"))).must(t) {
			all = append(all, got(os.ReadFile(file)).must(t)...)
		}
		return all
	}
	before := contents()

	o := h.run("rigd")
	if contains(t, o.err, "needs a newer version of Rig"); o.status != 1 || !bytes.Equal(before, contents()) || len(h.allProcesses()) > 0 {
		t.Errorf("rigd exited with %d, and changed the stores or started an agent", o.status)
	}
}

func TestARestartIsCountedThoughRigdDiedBeforeStoringIt(t *testing.T) {
	h := startHost(t, `entities: [{name: solo, command: [puppet]}]`)
	h.pid("solo")
	h.ctl("restart", "solo")
	pid := h.pid("solo")
	h.end(syscall.SIGTERM)
	stored := got(store.OpenEmbedded("host", h.path("data/host.db"))).must(t)
	check(t, stored.Commit(t.Context(), store.SQL(`UPDATE instances SET state = json_remove(state, '$.restarts')`)))
	check(t, stored.Close())
	h.start()
	if i := h.awaitState("solo", "running"); h.pid("solo") != pid || *i.Restarts != 1 {
		t.Errorf("it has pid %d and %d restarts, want %d and 1", h.pid("solo"), *i.Restarts, pid)
	}
}
