package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

// The tests of a fleet are named TestFleet…, run on real rqlited processes, and run one
// at a time, since an election on a starved machine would look like a fault.

// mostlyWaits lets a test run beside another such, under "make test-fleet", where no test with spinning agents runs.
func mostlyWaits(t *testing.T) {
	if os.Getenv("RIG_TEST_FLEET") == "require" {
		t.Parallel()
	}
}

const fleetSecret = "any text of thirty-two characters or more\n"

// fleet is hosts that share an rqlite which the test runs.
type fleet struct {
	t       *testing.T
	cluster *storetest.Cluster
	urls    []string
	hosts   []*host
	shared  string // a directory that all the hosts' agents can write to
}

func newFleet(t *testing.T, nodes int) *fleet {
	t.Helper()
	f := &fleet{t: t, cluster: got(storetest.StartCluster(storetest.Rqlited(t), nodes)).must(t), shared: t.TempDir()}
	t.Cleanup(f.cluster.Stop)
	for _, n := range f.cluster.Nodes {
		f.urls = append(f.urls, n.URL)
	}
	return f
}

// add prepares a host. In its configuration, $SHARED is the shared directory.
func (f *fleet) add(name, config string) *host {
	h := newHost(f.t, "")
	join := ""
	if len(f.hosts) > 0 {
		join = ", join: ['" + f.hosts[0].ip + ":27421']"
	}
	first := len(f.hosts) % len(f.urls)
	h.name = name
	h.settings += fmt.Sprintf("store: {rqlite: {urls: [%s]}}\nfleet: {listen: '$IP:27421', secret_file: secret%s}\n",
		strings.Join(slices.Concat(f.urls[first:], f.urls[:first]), ", "), join)
	h.write("secret", fleetSecret)
	h.configure(strings.ReplaceAll(config, "$SHARED", f.shared))
	f.hosts = append(f.hosts, h)
	return h
}

// start starts the hosts together, and waits until each sees all the others.
func (f *fleet) start() {
	f.t.Helper()
	for _, h := range f.hosts {
		h.launch()
	}
	for _, h := range f.hosts {
		h.awaitReady()
	}
	for _, h := range f.hosts {
		h.awaitFleet(len(f.hosts))
	}
}

func (h *host) fleet() client.Fleet { return got(h.rig.Fleet(h.t.Context())).must(h.t) }

// awaitFleet waits until the host has the store, hears this many hosts, and has seen its names registered everywhere.
func (h *host) awaitFleet(size int) {
	h.t.Helper()
	eventually(h.t, fmt.Sprintf("%s is in a fleet of %d", h.name, size), func() bool {
		metrics := h.send("", "GET /metrics", "").body
		heard := 0
		for line := range strings.Lines(metrics) {
			if strings.HasPrefix(line, "rig_fleet_peer_up{") && strings.HasSuffix(line, " 1\n") {
				heard++
			}
		}
		return heard == size-1 && strings.Contains(metrics, `rig_fleet_store_up{host="`+h.name+`"} 1`)
	})
}

// awaitKnown waits until the host has learnt of entities that others declare.
func (h *host) awaitKnown(names ...string) {
	h.t.Helper()
	for _, name := range names {
		eventually(h.t, h.name+" knows "+name, func() bool { return got(h.rig.Status(h.t.Context(), name, client.Page{})).err == nil })
	}
}

func (f *fleet) named(name string) *host {
	return f.hosts[slices.IndexFunc(f.hosts, func(h *host) bool { return h.name == name })]
}

func (f *fleet) other(than *host) *host {
	return f.hosts[slices.IndexFunc(f.hosts, func(h *host) bool { return h != than && h.running() })]
}

// awaitMove waits until an entity runs on another host than this one.
func (h *host) awaitMove(name, from string) (i client.Instance) {
	h.t.Helper()
	eventually(h.t, name+" has left "+from, func() bool {
		status, _ := h.rig.Status(h.t.Context(), name, client.Page{}) // a name that changes its source has none for a moment
		if len(status.Entities) > 0 {
			i = status.Entities[0]
		}
		return i.State == "running" && i.Host != from
	})
	return i
}

// crash kills the daemon, its keepers and their runs, as the loss of the machine would.
func (h *host) crash() {
	h.end(syscall.SIGKILL)
	for _, p := range h.allProcesses() {
		if keeper, ok := proc.Read(p.Parent); ok && keeper.Name == "rig-keeper" {
			check(h.t, keeper.Signal(syscall.SIGKILL))
		}
		check(h.t, p.Signal(syscall.SIGKILL))
	}
}

// promised holds a wait to the bound that the manual gives. Only a quiet machine can keep
// that, so unless RIG_TEST_EXACT is set the test allows for a loaded one.
func promised(t *testing.T, what string, took, bound time.Duration) {
	t.Helper()
	t.Logf("%s took %.2fs, and the bound is %s", what, took.Seconds(), bound)
	if os.Getenv("RIG_TEST_EXACT") == "" {
		bound += patience / 4
	}
	if took > bound {
		t.Errorf("%s took too long", what)
	}
}

// neverOverlapped checks the two records that a puppet with the steps alone and record keeps in a directory.
func neverOverlapped(t *testing.T, dir string, runs int) {
	t.Helper()
	read := func(name string) []string {
		return strings.Fields(string(got(os.ReadFile(filepath.Join(dir, name))).must(t)))
	}
	eventually(t, fmt.Sprint(runs, " runs have left a record"), func() bool { return len(slices.Compact(read("record"))) >= runs })
	lives, locks := slices.Compact(read("record")), read("lock")
	if len(lives) != runs || len(locks) != runs || slices.Contains(locks, "overlap") {
		t.Errorf("want %d runs, one after the other; the record has %v, and their locks were %v", runs, lives, locks)
	}
}

// writers give the entity sink mail and memories until they are stopped, retrying each write under its key.
type writers struct {
	stop  context.CancelFunc
	group sync.WaitGroup
	count atomic.Int64

	mu    sync.Mutex
	acked map[string][]string // by kind, the texts
	last  time.Time
	gap   time.Duration // the longest in which no write reached the shared store
}

func startWriters(t *testing.T, n int, hosts ...*host) *writers {
	ctx, stop := context.WithCancel(t.Context())
	w := &writers{stop: stop, acked: map[string][]string{}, last: time.Now()}
	t.Cleanup(func() { w.finish() })
	for i := range n {
		rig := hosts[i%len(hosts)].client(hosts[i%len(hosts)].read("data/owner.token"))
		rig.Patience = patience
		w.group.Go(func() {
			for seq := 0; ctx.Err() == nil; seq++ {
				kind, text := []string{"mail", client.Semantic, client.Episodic}[seq%3], fmt.Sprintf("w%d n%d", i, seq)
				var stored client.Stored
				var err error
				if kind == "mail" {
					_, err = rig.Send(context.Background(), client.NewMessage{To: "sink", Body: text})
				} else {
					stored, err = rig.Store(context.Background(), client.NewMemory{Entity: "sink", Tier: kind, Text: text})
				}
				if err != nil {
					t.Errorf("%s %s: %v", kind, text, err)
					return
				}
				w.note(kind, text, stored.Spooled)
				time.Sleep(time.Duration(n) * 2 * time.Millisecond) // about 400 a second in all, which leaves the servers some CPU
			}
		})
	}
	return w
}

func (w *writers) note(kind, text string, spooled bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.acked[kind] = append(w.acked[kind], text); !spooled {
		w.gap, w.last = max(w.gap, time.Since(w.last)), time.Now()
		w.count.Add(1)
	}
}

// await waits for n more writes, and returns the longest gap since the last call.
func (w *writers) await(t *testing.T, n int64) (gap time.Duration) {
	t.Helper()
	goal := w.count.Load() + n
	eventually(t, "writes go on", func() bool { return w.count.Load() >= goal })
	w.mu.Lock()
	defer w.mu.Unlock()
	gap, w.gap = w.gap, 0
	return gap
}

func (w *writers) finish() {
	w.stop()
	w.group.Wait()
}

// verify checks that the store has every acknowledged write once, and nothing else.
func (w *writers) verify(hosts ...*host) {
	h := hosts[0]
	h.t.Helper()
	w.finish()
	for _, h := range hosts {
		eventually(h.t, "the spool of "+h.name+" is empty", func() bool { return h.metric("rig_spool_memories", "waiting") == "0" && h.fleet().State == "ready" })
	}
	for kind, want := range w.acked {
		if stored := h.texts("sink", kind); !sameSet(stored, want) {
			h.t.Errorf("%d writes of %s were acknowledged, and %d are stored", len(want), kind, len(stored))
		}
	}
}

// texts returns an entity's mail, or its memories of a tier, newest first.
func (h *host) texts(entity, kind string) (texts []string) {
	h.t.Helper()
	rig := h.client(h.read("data/owner.token"))
	rig.Patience = patience
	for page := (client.Page{Limit: 1000}); ; {
		if kind == "mail" {
			mail := got(rig.Inbox(h.t.Context(), client.InboxQuery{Entity: entity, Page: page})).must(h.t)
			for _, m := range mail.Messages {
				texts = slices.Insert(texts, 0, m.Body)
			}
			page.Cursor = mail.NextCursor
		} else {
			found := got(rig.Recall(h.t.Context(), client.MemoryQuery{Entity: entity, Tier: kind, Page: page})).must(h.t)
			for _, m := range found.Memories {
				texts = append(texts, m.Text)
			}
			page.Cursor = found.NextCursor
		}
		if page.Cursor == "" {
			return texts
		}
	}
}

// fails runs a command that must fail, in words that hold the parts.
func (h *host) fails(command string, parts ...string) {
	h.t.Helper()
	words := strings.Fields(command)
	o := h.run(words[0], words[1:]...)
	if o.status != 1 {
		h.t.Fatalf("%s on %s: %+v", command, h.name, o)
	}
	contains(h.t, o.err, parts...)
}
