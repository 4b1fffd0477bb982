package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/rigd/client"
)

func backupRoutes() []routeAccess {
	return []routeAccess{{"GET /v1/backup", "", "", "owner", "backup"}, {"POST /v1/backup", "", "", "owner", "backup"}}
}

// cut is a backup that was taken under load, with the writes that were acknowledged before it was asked for.
type cut struct {
	file   string
	before []string
}

// durable returns the acknowledged writes of the kinds that are never spooled.
func (w *writers) durable() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Concat(w.acked["mail"], w.acked[client.Semantic])
}

func (w *writers) backUp(h *host, name string) cut {
	h.t.Helper()
	w.await(h.t, 100)
	c := cut{h.path(name), w.durable()}
	contains(h.t, h.ctl("backup", name), "read it back")
	w.await(h.t, 20)
	return c
}

// heldBy checks that a host has all that was acknowledged before the backup, and one moment's state:
// each writer takes turns between two tables, and what the host has of it must have no gap.
func (c cut) heldBy(h *host) {
	h.t.Helper()
	stored := map[string]int{}
	for _, text := range slices.Concat(h.texts("sink", "mail"), h.texts("sink", client.Semantic)) {
		stored[text]++
	}
	for _, text := range c.before {
		if stored[text] != 1 {
			h.t.Fatalf("%q was acknowledged before the backup, and is there %d times", text, stored[text])
		}
	}
	for text := range stored {
		var writer, seq int
		got(fmt.Sscanf(text, "w%d n%d", &writer, &seq)).must(h.t)
		if previous := fmt.Sprintf("w%d n%d", writer, seq-2+seq%3); seq > 0 && stored[previous] != 1 {
			h.t.Fatalf("the backup has %q, and not %q, which came before it", text, previous)
		}
	}
	contains(h.t, h.ctl("audit", "verify"), "The ledger is whole")
}

func TestABackupUnderLoadHasEveryWriteThatWasAcknowledged(t *testing.T) {
	h := startHost(t, "entities: ["+sink+"]")
	w := startWriters(t, 8, h)
	c := w.backUp(h, "one")
	w.verify(h)
	if mode := got(os.Stat(c.file)).must(t).Mode(); mode != 0o600 {
		t.Errorf("the backup has mode %s", mode)
	}
	h.fails("rigctl backup one", "one exists")
	h.fails("rigctl backup nowhere/one", "cannot write nowhere/one", "no such file")
	h.fails("rigctl backup", "no backup.dir")
	h.awaitEvents("backup.made", "", 1)

	next := newHost(t, "entities: ["+sink+"]")
	next.ctl("restore", c.file, "--data-dir", "data")
	next.start()
	c.heldBy(next)
	contains(t, next.ctl("memory", "search", "sink", "w0 n1"), "w0 n1")
}

// backups returns the names in a host's directory of backups, the hidden ones too.
func (h *host) backups() (names []string) {
	for _, e := range got(os.ReadDir(h.path("backups"))).must(h.t) {
		names = append(names, e.Name())
	}
	return names
}

func (h *host) backUpNow() string {
	return filepath.Base(decode[client.Backup](h.t, []byte(h.ctl("backup", "--json"))).File)
}

func (h *host) lastBackup() string {
	return h.gauge("last_proof_timestamp_seconds", "", "backup")
}

func TestABackupIsProofOnlyOnceTheCommandHasTakenIt(t *testing.T) {
	h := startHost(t, `
backup:
  dir: "backups"
  cron: "@yearly"
  command: 'test -e link-up || { echo "no route, token=Zx81kQp0vTn4Lm7Ws2Yb" >&2; exit 7; }; cp "$RIG_BACKUP" off-site'`)
	failure := string(h.awaitEvents("backup.failed", "", 1)[0].Data)
	if contains(t, failure, "exit status 7", "no route"); strings.Contains(failure, "Zx81") || h.gauge("up", "", "backup") != "0" {
		t.Errorf("a backup that is still on the host counts as proof, or its event has a secret: %s", failure)
	}
	contains(t, h.ctl("capabilities"), "no route")
	first := h.backups()

	h.write("link-up", "")
	h.ctl("reload")
	h.awaitGauge("", "backup", "1")
	if names := h.backups(); len(names) != 1 || names[0] != first[0] || h.read("off-site") != h.read("backups/"+names[0]) {
		t.Errorf("the backup %v was to be offered again, and now there are %v", first, names)
	}
	proven := h.lastBackup()
	h.end(syscall.SIGKILL)
	h.start()
	if again := h.lastBackup(); again != proven || h.gauge("up", "", "backup") != "1" {
		t.Errorf("the proof was of %s, and after a restart it is of %s", proven, again)
	}

	h.configure(`backup: {dir: backups, cron: "@yearly", timeout: 6s, command: 'sleep 600 & echo $! > pid; wait'}`)
	h.ctl("reload")
	h.fails("rigctl backup", "it took over 6s; raise backup.timeout")
	child := got(strconv.Atoi(h.awaitLine("pid"))).must(t)
	eventually(t, "the command's child is gone", func() bool { p, ok := proc.Read(child); return !ok || p.Dead() })

	h.end(syscall.SIGTERM)
	h.configure(`backup: {dir: backups, every: 1s}`) // by which a slot has been missed
	h.start()
	eventually(t, "slots are kept", func() bool { return len(h.backups()) >= 4 && h.lastBackup() != proven })
}

func TestRetentionDropsOnlyOldBackupsOfItsOwnStore(t *testing.T) {
	t.Parallel()
	h := newHost(t, `backup: {dir: backups, cron: "@yearly", keep: 2}`)
	foreign := []string{"notes.txt", "rig-alpha-20200101T000000.000Z.tar.gz"}
	for _, name := range append(foreign, ".rig-alpha-20200101T000000.000Z.tar.gz-123", ".rig-alpha.copy") {
		h.write("backups/"+name, "not a backup")
	}
	h.start()
	h.awaitGauge("", "backup", "1")
	h.ctl("backup", "backups/by-hand.tar.gz")
	kept := slices.Concat(foreign, []string{"by-hand.tar.gz", h.backUpNow(), h.backUpNow()})
	if names := h.backups(); !sameSet(names, kept) {
		t.Errorf("the directory has %v, want %v", names, kept)
	}

	h.end(syscall.SIGINT)
	check(t, os.RemoveAll(h.path("data")))
	h.start()
	h.awaitGauge("", "backup", "1")
	if kept, names := append(kept, h.backUpNow(), h.backUpNow()), h.backups(); !sameSet(names, kept) {
		t.Errorf("after the loss of its data the host has %v, want %v", names, kept)
	}
}

func TestABackupOnAFullDiskLeavesNoPartAndKeepsTheLast(t *testing.T) {
	if t.Parallel(); !inNamespaces(t, syscall.CLONE_NEWNS) {
		return
	}
	h := newHost(t, `backup: {dir: backups, cron: "@yearly", keep: 1}`)
	h.mount("backups", "4m")
	h.start()
	h.awaitGauge("", "backup", "1")
	good := h.backups()
	h.fill("backups/filler")
	h.fails("rigctl backup", "has no room")
	h.awaitEvents("backup.failed", "", 1)
	h.ctl("backup", "elsewhere")
	h.fails("rigctl backup backups/by-hand", "cannot write backups/by-hand", "no space left")
	h.fails("rigctl restore backups/"+good[0]+" --data-dir backups/data", "is full")
	check(t, errors.Join(os.Remove(h.path("backups/filler")), os.Remove(h.path("backups/data/rigd.lock")), os.Remove(h.path("backups/data"))))
	if names := h.backups(); !slices.Equal(names, good) {
		t.Errorf("the directory has %v, want %v", names, good)
	}
	contains(t, h.ctl("restore", "--check", "backups/"+good[0]), "is whole")
}

// mount puts a small file system on a new directory of the host.
func (h *host) mount(dir, size string) {
	check(h.t, os.Mkdir(h.path(dir), 0o700))
	if err := syscall.Mount("tmpfs", h.path(dir), "tmpfs", 0, "size="+size); err != nil {
		h.t.Skipf("this user cannot mount a file system here: %v", err)
	}
	h.t.Cleanup(func() {
		if h.running() {
			h.end(syscall.SIGINT)
		}
		check(h.t, syscall.Unmount(h.path(dir), syscall.MNT_DETACH))
	})
}

func (h *host) fill(name string) {
	if err := os.WriteFile(h.path(name), make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		h.t.Fatalf("filling the disk gave %v", err)
	}
}

func TestASandboxCannotSeeTheBackups(t *testing.T) {
	h := sandboxHost(t, `
backup: {dir: backups, cron: "@yearly"}
entities:
  - name: boxed
    sandbox: {}
    command: 'until test -e work/go; do sleep 0.05; done; echo "sees: $(ls backups 2>/dev/null)."; exec sleep 600'`)
	h.start()
	h.awaitGauge("", "backup", "1")
	h.write("work/go", "")
	h.awaitOutput("boxed", "sees: .")
}

func TestCheckWarnsOfABackupDirectoryThatCannotBeMade(t *testing.T) {
	for dir, warns := range map[string]bool{"file": true, "file/below": true, "dangling/below": true, "missing/too": false} {
		h := newHost(t, "backup: {every: 1h, dir: "+dir+"}")
		h.write("file", "")
		check(t, os.Symlink("nowhere", h.path("dangling")))
		if out := h.run("rigd", "--check"); out.status != 0 || strings.Contains(out.err, "backup.dir: cannot write to") != warns {
			t.Errorf("%s gives %+v", dir, out)
		}
	}
}
