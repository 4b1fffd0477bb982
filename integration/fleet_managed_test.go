package integration

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

// freeAddress returns one on 127.0.0.1, which the tests' certificate is good for.
func freeAddress(t *testing.T) string {
	listener := got(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")).must(t)
	defer listener.Close()
	return listener.Addr().String()
}

// loneHost prepares a host that can start or join a managed fleet.
func loneHost(t *testing.T, name, config string) *host {
	rqlited := storetest.Rqlited(t)
	h := newHost(t, "")
	h.name, h.env = name, append(h.env, "RQLITED="+rqlited)
	h.settings += "fleet: {listen: '$IP:27421'}\n"
	h.configure(config)
	return h
}

func (h *host) join(member *host) string {
	h.t.Helper()
	return h.ctl("fleet", "join", strings.TrimSpace(member.ctl("fleet", "invite")))
}

func (h *host) awaitVoters(hosts, voters int) {
	h.t.Helper()
	eventually(h.t, fmt.Sprintf("%d hosts have %d voters", hosts, voters), func() bool {
		f := h.fleet()
		return f.State == "ready" && f.Settled && f.Hosts == hosts && f.Voters != nil && *f.Voters == voters && *f.ReachableVoters == voters
	})
}

func TestFleetInitCarriesTheDataOverAndJoinImportsOrRefuses(t *testing.T) {
	alpha := loneHost(t, "alpha", "bridge: [{events: [message.sent, entity.started], topic: audit}]\nentities: ["+sink+
		", {name: scout, command: [puppet]}, {name: rover, hosts: [alpha, beta], command: [puppet]}, {name: echo, mode: on-demand, command: [cat]}]")
	beta := loneHost(t, "beta", `entities: [{name: scout, command: [puppet]}, {name: clerk, command: [puppet]}]`)
	alpha.write("old/rqlited", "#!/bin/sh\necho rqlited v7.21.4 linux amd64\n")
	check(t, os.Chmod(alpha.path("old/rqlited"), 0o755))
	working := alpha.env
	for program, cause := range map[string]string{"nowhere": "not on the PATH of rigd", alpha.path("old/rqlited"): "is version v7.21.4"} {
		alpha.env = append(slices.Clone(working), "RQLITED="+program)
		alpha.start()
		alpha.fails("rigctl fleet init", cause, "install rqlite 8.43.4")
		alpha.end(syscall.SIGTERM)
	}
	alpha.env = working
	alpha.start()
	beta.start()
	alpha.fails("rigctl fleet invite", "in no fleet")

	scout, rover := alpha.pid("scout"), alpha.pid("rover")
	texts := []string{"x'ff'", "it's", "日本語 🙂", "a\r\n\t\"b\\", "null", "1.0", `{"a": 1}`, strings.Repeat("large ", 100_000)}
	for _, text := range texts {
		got(alpha.rig.Remember(t.Context(), client.NewMemory{Entity: "scout", Text: text})).must(t)
	}
	once := client.WithIdempotencyKey(t.Context(), "k")
	id := got(alpha.rig.Send(once, client.NewMessage{To: "scout", Body: "once"})).must(t)
	watcher := alpha.token(client.NewToken{Role: "watcher", Name: "guest"}).Token
	alpha.ctl("send", "echo", "a job", "--wait")
	w := startWriters(t, 8, alpha)
	w.await(t, 600)
	contains(t, alpha.ctl("fleet", "init"), "carried over and verified", "survives 0 failures")
	w.await(t, 50)
	w.verify(alpha)
	alpha.keeps("scout", scout)
	alpha.keeps("rover", rover)
	alpha.outcomes("echo", "succeeded")
	contains(t, alpha.ctl("costs"), "echo")
	alpha.fails("rigctl fleet init", "in a fleet already")
	if again := got(alpha.rig.Send(once, client.NewMessage{To: "scout", Body: "once"})).must(t); again != id || !sameSet(alpha.texts("scout", client.Episodic), texts) {
		t.Error("a retry was not recognised after the move, or a memory changed on the way")
	}
	if kept := got(os.Stat(alpha.fleet().Kept)).must(t); kept.Size() < 600_000 {
		t.Errorf("the old file has %d bytes", kept.Size())
	}
	eventually(t, "each event is posted once", func() bool {
		return len(got(alpha.rig.Posts(t.Context(), "audit", client.PostQuery{Page: client.Page{Limit: 1000}})).must(t).Posts) ==
			len(alpha.events("message.sent", ""))+len(alpha.events("entity.started", ""))
	})

	beta.ctl("memory", "add", "clerk", "brought along")
	invitation := strings.TrimSpace(alpha.ctl("fleet", "invite"))
	beta.fails("rigctl fleet join "+invitation[:len(invitation)-3], "cut short")
	beta.fails("rigctl fleet join "+invitation, "already declares scout", "nothing was changed")
	beta.configure(`entities: [{name: clerk, command: [puppet]}]`)
	beta.ctl("reload")
	contains(t, beta.ctl("fleet", "join", invitation), "fleet of 2 hosts", "Voters: 1 of 1")
	contains(t, alpha.ctl("memory", "search", "clerk", "brought"), "brought along")
	got(beta.client(watcher).Status(t.Context(), "scout", client.Page{})).must(t)

	gamma := loneHost(t, "gamma", `entities: [{name: sink, mode: external}]`)
	gamma.start()
	gamma.fails("rigctl fleet join "+invitation, "expired or was used")
	gamma.ctl("memory", "add", "sink", "another sink's")
	gamma.configure(`entities: []`)
	gamma.ctl("reload")
	gamma.fails("rigctl fleet join "+strings.TrimSpace(beta.ctl("fleet", "invite")), "has memories of sink")

	for _, port := range []string{"27422", "27423"} {
		stranger := &host{t: t, url: "http://" + alpha.ip + ":" + port}
		if r := stranger.send("", "GET /status", ""); r.status == 200 {
			t.Errorf("port %s answers without TLS", port)
		}
	}
	beta.end(syscall.SIGINT) // first, since alpha has the store
}

func TestFleetKeepsAnOddNumberOfVotersThroughGrowthRotationRestartAndLoss(t *testing.T) {
	var hosts []*host
	for i, name := range []string{"alpha", "beta", "gamma", "delta", "omega"} {
		h := loneHost(t, name, `entities: [{name: on-`+name+`, command: [puppet]}]`)
		if hosts = append(hosts, h); name == "beta" {
			h.configure(`entities: [` + sink + `, {name: rover, hosts: [alpha, beta], command: [puppet]}]`)
		}
		h.program = binary("plain/rigd")
		if h.start(); i == 0 {
			h.ctl("fleet", "init")
		} else {
			contains(t, h.join(hosts[i-1]), "survives "+strconv.Itoa(i/2)+" failure")
		}
		hosts[0].awaitVoters(i+1, i/2*2+1)
	}
	alpha, beta, gamma, delta, omega := hosts[0], hosts[1], hosts[2], hosts[3], hosts[4]
	rover := beta.pid("rover")
	gamma.awaitKnown("sink")
	w := startWriters(t, 4, beta, gamma)
	before, invitation := alpha.read("data/fleet.json"), strings.TrimSpace(alpha.ctl("fleet", "invite"))
	delta.ctl("fleet", "rotate")
	t.Logf("during the rotation, writes paused for at most %.2fs", w.await(t, 20).Seconds())
	alpha.awaitVoters(5, 5)
	alpha.keeps("rover", rover)
	late := loneHost(t, "late", `entities: []`)
	late.start()
	late.fails("rigctl fleet join "+invitation, "rotated since")
	if old := decode[struct{ Ring struct{ Uses string } }](t, []byte(before)).Ring.Uses; strings.Contains(omega.read("data/fleet.json"), old) {
		t.Error("a host still holds the old secret")
	}

	for _, h := range hosts {
		h.crash()
	}
	for _, h := range hosts {
		h.launch()
	}
	for _, h := range hosts {
		h.awaitReady()
	}
	w.await(t, 20)
	alpha.awaitVoters(5, 5)
	omega.pid("rover")

	node := identify(t, omega.pid("_rqlite"))
	check(t, node.Signal(syscall.SIGKILL))
	omega.awaitReplacement("_rqlite", node.PID)
	omega.crash()
	eventually(t, "the loss shows", func() bool { return strings.Contains(beta.ctl("fleet"), "4 of 5 up. The fleet survives 1 failure") })
	contains(t, beta.ctl("fleet", "remove", "omega"), "Voters: 3 of 3")
	for i, h := range []*host{alpha, delta} {
		contains(t, h.ctl("fleet", "leave"), "has left")
		eventually(t, "rigd exits", func() bool { return !h.running() })
		if beta.awaitVoters(3-i, 3-2*i); len(h.allProcesses()) > 0 {
			t.Errorf("%s has left processes behind", h.name)
		}
		if h == alpha {
			takeBackALeave(t, gamma, beta)
		}
	}
	w.await(t, 20)
	w.verify(beta, gamma)
	if i := gamma.awaitState("rover", "running"); i.Host != "beta" {
		t.Errorf("rover is %+v", i)
	}
	alpha.start()
	contains(t, alpha.ctl("fleet"), "on its own")
}

// takeBackALeave holds up the leave of one of three hosts until it has cost two votes, which must then come back.
func takeBackALeave(t *testing.T, leaver, other *host) {
	leaver.write("slow.yaml", `{name: slow, hosts: [`+leaver.name+`], stop_grace: 10m,
		command: "trap 'until [ -e go ]; do sleep 0.1; done; exit' TERM; echo up; sleep 600 & wait"}`)
	leaver.ctl("apply", "slow.yaml")
	leaver.awaitOutput("slow", "up")
	ctx, giveUp := context.WithCancel(t.Context())
	var leaving sync.WaitGroup
	leaving.Go(func() { _, _ = leaver.rig.LeaveFleet(ctx, client.Forcing{Force: true}) })
	other.awaitVoters(3, 1)
	giveUp()
	leaving.Wait()
	contains(t, other.ctl("fleet"), leaver.name+" has begun to leave")
	other.ctl("fleet", "undrain", leaver.name)
	leaver.write("go", "")
	other.awaitVoters(3, 3)
}

func TestFleetDemoShowsTheLossOfAHostAndLeavesNothingBehind(t *testing.T) {
	mostlyWaits(t)
	h := loneHost(t, "", "")
	demo, out := h.command("rig-demo", "-fleet"), got(os.Create(h.path("demo.out"))).must(t)
	demo.Env, demo.Stdout, demo.Stderr = append(demo.Env, "TMPDIR="+h.dir), out, out
	check(t, demo.Start())
	defer func() {
		if _, _ = demo.Process.Kill(), demo.Wait(); t.Failed() {
			t.Log(h.read("demo.out"))
		}
	}()
	eventually(t, "the fleet is built", func() bool { return strings.Contains(h.read("demo.out"), "CAN RUN ON") })
	started := proc.Descendants(identify(t, demo.Process.Pid))
	eventually(t, "the story is told", func() bool { return strings.Contains(h.read("demo.out"), "Ctrl-C") })
	contains(t, h.read("demo.out"), "survives 1 failure", "unknown", "2 of 3 up", "I remember")
	started = append(started, proc.Descendants(identify(t, demo.Process.Pid))...)
	check(t, demo.Process.Signal(syscall.SIGINT))
	check(t, demo.Wait())
	for _, p := range started {
		if p.Alive() {
			t.Errorf("pid %d (%s) is left", p.PID, p.Name)
		}
	}
}
