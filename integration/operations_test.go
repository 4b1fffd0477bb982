package integration

import (
	"cmp"
	"os"
	"strings"
	"syscall"
	"testing"
)

// These follow docs/operations.md.

func TestADamagedStoreIsReplacedWithoutRunningAnAgentTwice(t *testing.T) {
	h := startHost(t, `entities: [{name: scout, command: [puppet, alone=lock, record=record]}]`)
	h.pid("scout")
	h.ctl("memory", "add", "scout", "in the backup")
	h.ctl("backup", "last")
	h.end(syscall.SIGTERM)
	h.write("data/shared.db", strings.Repeat("what a failing disk has left of the store", 100))
	h.fails("rigd", "cannot open the shared store", "damaged")
	for _, left := range []string{"", "S"} { // which SQLite would open as a new store
		h.write("data/shared.db", left)
		h.fails("rigd", "shared.db is gone or cut short")
	}

	check(t, os.Rename(h.path("data/shared.db"), h.path("shared.db.damaged")))
	h.fails("rigd", "shared.db is gone")
	contains(t, h.run("rigd", "--stop-agents").out, "stopped: 1")
	check(t, os.Rename(h.path("data"), h.path("data.old")))
	h.ctl("restore", "last", "--data-dir", "data")
	h.start()
	h.ctl("resume")
	neverOverlapped(t, h.dir, 2)
	contains(t, h.ctl("memory", "search", "scout", "backup"), "in the backup")
}

func TestStoppingTheAgentsEndsTheCanaryAndDoesNotCountIt(t *testing.T) {
	t.Parallel()
	h := newHost(t, "entities: [{name: scout, command: [puppet]}]")
	// This rigd has a keeper of its own, whose canary never prints what would have it stopped.
	keeper := "#!/bin/sh\n[ \"$1\" != canary ] || { echo up > " + h.path("canary") + "; exec sleep 600; }\nexec " + binary("rig-keeper") + ` "$@"`
	h.write("rig-keeper", keeper)
	check(t, cmp.Or(os.Chmod(h.path("rig-keeper"), 0o755), os.Link(binary("rigd"), h.path("rigd"))))
	h.program = h.path("rigd")
	h.start()
	h.pid("scout")
	h.awaitLine("canary")
	h.end(syscall.SIGKILL)
	contains(t, h.run("rigd", "--stop-agents").out, "stopped: 1")
	if left := h.allProcesses(); len(left) > 0 {
		t.Errorf("these are left: %+v", left)
	}
}

func TestAFullDataDiskIsBackedUpAndMendedByDroppingLogs(t *testing.T) {
	if t.Parallel(); !inNamespaces(t, syscall.CLONE_NEWNS) {
		return
	}
	h := newHost(t, "backup: {dir: backups, cron: '@yearly'}\nentities: [{name: scout, command: [puppet]}]")
	h.mount("data", "24m")
	h.start()
	pid := h.pid("scout")
	h.ctl("memory", "add", "scout", "before the disk filled")
	eventually(t, "space is set aside", func() bool { return h.read("data/reserve") != "" })
	check(t, os.MkdirAll(h.path("data/logs/scout"), 0o700))
	h.fill("data/logs/scout/0.000000.log")
	h.awaitEvents("host.disk_full", "", 1)
	h.ctl("backup", "while-full")
	h.ctl("restore", "while-full", "--data-dir", "elsewhere")

	find := h.command("", "data/logs", "-name", "*.log", "-delete")
	find.Path = "/usr/bin/find"
	check(t, find.Run())
	h.awaitEvents("host.disk_recovered", "", 1)
	h.ctl("memory", "add", "scout", "afterwards")
	h.keeps("scout", pid)
}
