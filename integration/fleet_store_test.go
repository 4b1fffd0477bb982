package integration

import (
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

const sink = `{name: sink, mode: external, inbox: {max_messages: 1000000}}`

func TestFleetLosesNoWriteAndRestartsNothingWhenTheLeaderIsKilledOrFrozen(t *testing.T) {
	f := newFleet(t, 3)
	alpha := f.add("alpha", `entities: [`+sink+`, {name: rover, hosts: [alpha, beta], command: [puppet]}]`)
	beta := f.add("beta", `entities: []`)
	f.start()
	beta.awaitKnown("sink")
	rover := alpha.pid("rover")
	w := startWriters(t, 32, alpha, beta)
	w.await(t, 200)

	leader := f.cluster.Leader(t)
	leader.Kill()
	promised(t, "resuming after the leader was killed", w.await(t, 300), 5*time.Second)
	check(t, leader.Start())
	leader.Await(t)
	w.await(t, 100)

	leader = f.cluster.Leader(t)
	check(t, leader.Signal(syscall.SIGSTOP))
	promised(t, "resuming after the leader was frozen", w.await(t, 300), 5*time.Second)
	check(t, leader.Signal(syscall.SIGCONT))
	w.await(t, 100)

	w.verify(alpha, beta)
	beta.keeps("rover", rover)
}

// relay stands between a host and a real node. It drops every nth answer to a write, and counts requests.
type relay struct {
	*httptest.Server
	writes, reads, dropped atomic.Int64
}

func newRelay(t *testing.T, node string, nth int64) *relay {
	r, transport := &relay{}, &http.Transport{}
	proxy := httputil.NewSingleHostReverseProxy(got(url.Parse(node)).must(t))
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.Request.URL.Path != "/db/execute" {
			r.reads.Add(1)
		} else if n := r.writes.Add(1); nth > 0 && n%nth == 0 {
			r.dropped.Add(1)
			return errors.New("dropped")
		}
		return nil
	}
	r.Server = httptest.NewServer(proxy)
	t.Cleanup(r.Close)
	t.Cleanup(transport.CloseIdleConnections)
	return r
}

func TestFleetStoresNothingTwiceWhenAnswersAreDropped(t *testing.T) {
	f := newFleet(t, 3)
	lossy := newRelay(t, f.cluster.Follower(t).URL, 3)
	f.urls = []string{lossy.URL}
	h := f.add("alpha", "bridge: [{events: [message.sent], topic: audit}]\nentities: ["+sink+", {name: rover, hosts: [alpha], command: [puppet]}]")
	f.start()
	h.pid("rover")
	w := startWriters(t, 8, h)
	w.await(t, 150)
	w.verify(h)

	sent := len(w.acked["mail"])
	posts := func() int {
		return len(got(h.rig.Posts(t.Context(), "audit", client.PostQuery{Page: client.Page{Limit: 1000}})).must(t).Posts)
	}
	eventually(t, "the bridge catches up", func() bool { return posts() >= sent })
	if events, placed := len(h.events("message.sent", "")), len(h.events("entity.placed", "")); events != sent || posts() != sent || placed != 1 || lossy.dropped.Load() < 10 {
		t.Errorf("with %d answers dropped, %d messages left %d events and %d posts, and one entity was placed %d times", lossy.dropped.Load(), sent, events, posts(), placed)
	}
}

func TestFleetWithoutQuorumSupervisesSpoolsAndRefusesTheRest(t *testing.T) {
	f := newFleet(t, 3)
	const config = `
watchdog: {interval: 100ms, prove_every: 500ms}
entities:
  - {name: pinned, command: [puppet, say=up], restart: {cooldown: 0s}}
  - {name: rover, hosts: [alpha], lease: 3s, command: [puppet]}`
	h := f.add("alpha", config)
	beta := f.add("beta", `entities: []`)
	f.start()
	pinned, rover := h.pid("pinned"), identify(t, h.pid("rover"))
	operator := h.client(h.token(client.NewToken{Role: "operator", Name: "on-call"}).Token)
	h.ctl("memory", "add", "pinned", "before")
	h.awaitGauge("", "loom", "1")
	// The node that is left has to hold the memory, for the stale read below.
	left := f.cluster.Leader(t)
	for _, n := range f.cluster.Nodes {
		if n != left {
			n.Kill()
		}
	}

	owner := h.read("data/owner.token")
	for _, request := range [][2]string{
		{"POST /v1/messages", `{"to": "pinned", "body": "x"}`}, {"POST /v1/memories", `{"entity": "pinned", "tier": "semantic", "text": "x"}`},
		{"GET /v1/memories?entity=pinned", ""}, {"POST /v1/board/news", `{"body": "x"}`}, {"POST /v1/inbox/receive", `{"entity": "pinned", "wait": "1m"}`},
		{"POST /v1/tokens", `{"entity": "pinned"}`}, {"POST /v1/specs", `{"text": "entities: []"}`}, {"POST /v1/hosts/beta/drain", ""},
	} {
		began := time.Now()
		if r := h.send(owner, request[0], request[1]); r.status != 503 || r.header.Get("Retry-After") == "" {
			t.Errorf("%s: %+v", request[0], r)
		}
		promised(t, "refusing "+request[0], time.Since(began), 3*time.Second)
	}
	want := []string{"before"}
	spool := func(text string) {
		body := `{"entity": "pinned", "text": "` + text + `"}`
		first, again := h.send(owner, "POST /v1/memories", body, "Idempotency-Key", text), h.send(owner, "POST /v1/memories", body, "Idempotency-Key", text)
		if want = slices.Insert(want, 0, text); first.status != 202 || again.body != first.body {
			t.Errorf("an episodic write got %+v, and its retry %+v", first, again)
		}
	}
	spool("first")
	for _, capability := range []string{"loom", "agora", "bridge"} {
		h.awaitGauge("", capability, "0")
	}
	eventually(t, "the movable entity stops", func() bool { return !rover.Alive() })

	h.configure(config + "\n  - {name: newcomer, command: [puppet]}")
	h.crash()
	h.start()
	pinned = h.awaitReplacement("pinned", pinned)
	check(t, identify(t, pinned).Signal(syscall.SIGKILL))
	h.awaitReplacement("pinned", pinned)
	h.awaitOutput("pinned", "up")
	h.awaitGauge("", "supervise", "1")
	spool("second")
	contains(t, h.instance("newcomer").Reason+h.instance("rover").Reason, "not registered", "waiting for its lease")
	contains(t, h.ctl("memory", "spool", "pinned")+h.ctl("events"), "first", "second", "waiting", "host.store_lost", "(stale")
	contains(t, h.ctl("memory", "search", "pinned", "--stale"), "before", "(stale")
	refused(t, got(operator.Restart(t.Context(), "pinned", nil)).err, 503, "only look, stop, halt and spool")
	got(operator.Stop(t.Context(), "pinned", nil)).must(t)
	exits := len(h.events("entity.exited", "pinned"))

	for _, n := range f.cluster.Nodes {
		if n != left {
			check(t, n.Start())
		}
	}
	for _, capability := range []string{"loom", "agora", "bridge"} {
		h.awaitGauge("", capability, "1")
	}
	h.pid("newcomer")
	h.pid("rover")
	eventually(t, "the spool drains", func() bool { return h.metric("rig_spool_memories", "waiting") == "0" })
	if stored := beta.texts("pinned", client.Episodic); !slices.Equal(stored, want) {
		t.Errorf("the fleet has %q, and should have %q", stored, want)
	}
	h.crash()
	if relayed := beta.awaitEvents("entity.exited", "pinned", exits); len(relayed) != exits || exits < 3 {
		t.Errorf("alpha had %d events of exits, and beta has %d", exits, len(relayed))
	}
}

// Each host has one relay to itself, which counts its requests.
func TestFleetOfTwentyConvergesAndItsIdleTrafficIgnoresItsEntities(t *testing.T) {
	const size, window = 20, 6 * time.Second
	f := newFleet(t, 3)
	nodes := f.urls
	var names []string
	var relays []*relay
	for i := range size {
		names, relays = append(names, fmt.Sprintf("h%02d", i)), append(relays, newRelay(t, nodes[i%3], 0))
		f.urls = []string{relays[i].URL}
		f.add(names[i], "watchdog: {interval: 5s, prove_every: 1h}\nentities: [{name: on-"+names[i]+", command: [sleep, 600]}]").program = binary("plain/rigd")
	}
	began := time.Now()
	f.start()
	first := f.hosts[0]
	running := func(h *host) (perHost map[string]int, all int) {
		perHost = map[string]int{}
		for _, i := range got(h.rig.Status(t.Context(), "", client.Page{})).must(t).Entities {
			if i.State == "running" {
				perHost[i.Host]++
				all++
			}
		}
		return perHost, all
	}
	for _, h := range f.hosts {
		eventually(t, h.name+" sees every host's agent", func() bool { _, all := running(h); return all == size })
	}
	t.Logf("%d hosts converged in %.1fs", size, time.Since(began).Seconds())

	idle := func(entities int) (requests float64) {
		var spec strings.Builder
		fmt.Fprintf(&spec, "defaults: {hosts: [%s], command: [sleep, 600], memory: {episodic: {max_age: 90d}}}\nentities:\n", strings.Join(names, ", "))
		for i := range entities {
			fmt.Fprintln(&spec, "  - name: e"+strconv.Itoa(i))
		}
		first.write("fleet.yaml", spec.String())
		first.ctl("apply", "fleet.yaml")
		eventually(t, "all are placed", func() bool { _, all := running(first); return all == size+entities })
		if perHost, _ := running(first); slices.Max(slices.Collect(maps.Values(perHost))) > 1+entities/2 {
			t.Errorf("they are spread as %v", perHost)
		}
		count := func() (reads, writes int64) {
			for _, r := range relays {
				reads, writes = reads+r.reads.Load(), writes+r.writes.Load()
			}
			return reads, writes
		}
		// What has just happened still has to be relayed and bridged, so the quieter of two windows counts.
		requests = 1e9
		for range 2 {
			reads, writes := count()
			time.Sleep(window)
			laterReads, laterWrites := count()
			r, w := float64(laterReads-reads)/size/window.Seconds(), float64(laterWrites-writes)/size/window.Seconds()
			t.Logf("with %d movable entities, each host makes %.2f reads and %.2f writes a second", entities, r, w)
			requests = min(requests, r+w)
		}
		return requests
	}
	if few, many := idle(size), idle(10*size); many > 1.5*few {
		t.Errorf("ten times the entities raised the idle requests of a host from %.2f to %.2f a second", few, many)
	}
	for _, h := range f.hosts {
		h.signal(syscall.SIGINT)
	}
}
