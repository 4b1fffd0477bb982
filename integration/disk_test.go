package integration

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

// inNamespaces runs the test again in new namespaces of these kinds, where it is
// root, and reports whether this is that run.
func inNamespaces(t *testing.T, kinds uintptr) bool {
	t.Helper()
	if os.Getenv("RIG_TEST_INSIDE") == t.Name() {
		return true
	}
	again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=0")
	again.Env = append(os.Environ(), "RIG_TEST_INSIDE="+t.Name(), "RIG_TEST_BIN="+bin)
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | kinds, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	var output bytes.Buffer
	if again.Stdout = &output; testing.Verbose() { // so that a long one can be followed
		again.Stdout = io.MultiWriter(&output, os.Stderr)
	}
	again.Stderr = again.Stdout
	err, out := again.Run(), output.String()
	if testing.Verbose() {
		out = "" // it has been shown
	}
	switch {
	case err != nil && !errors.As(err, new(*exec.ExitError)):
		t.Skipf("this user cannot make namespaces here: %v", err)
	case err != nil:
		t.Errorf("%v:\n%s", err, out)
	case !strings.Contains(output.String(), "--- PASS: "+t.Name()):
		t.Skipf("%s", out)
	}
	return false
}

// giveDisk makes the data directory a file system of its own.
func (h *host) giveDisk(size string) {
	check(h.t, os.Mkdir(h.path("data"), 0o700))
	if err := syscall.Mount("tmpfs", h.path("data"), "tmpfs", 0, "size="+size); err != nil {
		h.t.Skipf("this user cannot mount a file system here: %v", err)
	}
	h.t.Cleanup(func() {
		if h.running() {
			h.end(syscall.SIGINT)
		}
		check(h.t, syscall.Unmount(h.path("data"), syscall.MNT_DETACH))
	})
}

func TestAFullDiskStopsNoAgentAndLosesNothingAcknowledged(t *testing.T) {
	if t.Parallel(); !inNamespaces(t, syscall.CLONE_NEWNS) {
		return
	}
	h := newHost(t, `
watchdog: {interval: 100ms, prove_every: 500ms}
entities:
  - {name: talker, command: 'while :; do seq 500; sleep 0.05; done'}
  - {name: crasher, command: [puppet], restart: {cooldown: 0s}}`)
	h.giveDisk("24m")
	h.start()
	talker, crasher := h.pid("talker"), h.pid("crasher")
	eventually(t, "space is set aside", func() bool { return h.read("data/reserve") != "" })
	var acknowledged []string
	write := func() error {
		id, err := h.rig.Remember(t.Context(), client.NewMemory{Entity: "talker", Text: strings.Repeat(strconv.Itoa(len(acknowledged))+" ", 5000)})
		if err == nil {
			acknowledged = append(acknowledged, id)
		}
		return err
	}
	check(t, write())

	fill := func(name string) {
		if err := os.WriteFile(h.path("data/"+name), make([]byte, 24<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk gave %v", err)
		}
	}
	fill("filler")
	var refusal error
	eventually(t, "a write is refused", func() bool { refusal = write(); return refusal != nil })
	refused(t, refusal, 507, "the disk is full")
	h.awaitEvents("host.disk_full", "", 1)
	h.awaitEvents("entity.output_dropped", "talker", 1)
	h.awaitGauge("", "loom", "0")
	check(t, identify(t, crasher).Signal(syscall.SIGKILL))
	crasher = h.awaitReplacement("crasher", crasher)

	for _, s := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		if h.end(s); s == syscall.SIGTERM { // this time even the space that SQLite had is gone
			check(t, errors.Join(os.RemoveAll(h.path("data/host.db-shm")), os.RemoveAll(h.path("data/shared.db-shm"))))
			fill("more")
		}
		h.start()
		h.keeps("talker", talker)
		h.keeps("crasher", crasher)
		h.awaitEvents("host.disk_full", "", 1)
	}

	check(t, os.Remove(h.path("data/filler")))
	h.awaitEvents("host.disk_recovered", "", 1)
	eventually(t, "the reserve is whole again", func() bool { return len(h.read("data/reserve")) == 1<<20 })
	check(t, write())
	h.awaitGauge("", "loom", "1")
	for _, id := range acknowledged {
		got(h.rig.Memory(t.Context(), id)).must(t)
	}
	if count := got(h.rig.Usage(t.Context(), "talker")).must(t).Tiers["episodic"].Count; int(count) != len(acknowledged) {
		t.Errorf("%d writes were acknowledged, and %d are stored", len(acknowledged), count)
	}
	eventually(t, "the log owns up to its gap", func() bool {
		return strings.Contains(h.ctl("logs", "talker", "--all"), "bytes of output that could not be written")
	})
}

func TestFleetAReplicaWhoseOwnFilesFillTheDiskComesBackWhole(t *testing.T) {
	storetest.Rqlited(t)
	if t.Parallel(); !inNamespaces(t, syscall.CLONE_NEWNS) {
		return
	}
	h := loneHost(t, "alpha", "entities: [{name: ada, mode: external}]")
	h.giveDisk("128m")
	h.start()
	h.ctl("fleet", "init")
	id := got(h.rig.Remember(t.Context(), client.NewMemory{Entity: "ada", Text: "before"})).must(t)
	data := got(filepath.Glob(h.path("data/rqlite-*/data"))).must(t)[0]
	grow := func(path string, size int64) {
		file := got(os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)).must(t)
		check(t, errors.Join(syscall.Fallocate(int(file.Fd()), 0, 0, size), file.Close()))
	}
	for _, name := range []string{"db.sqlite-wal", "rqlite-backup-1"} {
		node := h.pid("_rqlite")
		check(t, identify(t, node).Signal(syscall.SIGSTOP)) // or it might empty its WAL first
		grow(data+"/"+name, 100<<20)
		h.awaitReplacement("_rqlite", node)
		h.awaitVoters(1, 1)
		got(h.rig.Memory(t.Context(), id)).must(t)
	}
	contains(t, h.read("rigd.log"), "a replica could miss writes")

	grow(h.path("data/filler"), 70<<20)
	h.fails("rigctl backup copy.tar.gz", "rqlite copies the store")
}
