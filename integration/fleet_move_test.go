package integration

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

const lease = 6 * time.Second

// rover ignores TERM and has a long grace, so only its lease can end it in time. It leaves its token where the test can use it.
const rover = `
entities:
  - name: rover
    hosts: [alpha, beta, gamma]
    lease: 6s
    stop_grace: 1m
    command: echo $RIG_TOKEN > $SHARED/$RIG_RUN; exec puppet ignore-term alone=$SHARED/lock record=$SHARED/record`

// asRun returns a client of a host with the token of a rover's run.
func (h *host) asRun(shared string, i client.Instance) *client.Client {
	var token []byte
	eventually(h.t, "the run has left its token", func() bool { token, _ = os.ReadFile(shared + "/" + i.Run); return len(token) > 0 })
	return h.client(string(token))
}

func TestFleetMovesAnEntityFromAHostThatFailsAndNeverRunsItTwice(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 3)
	for _, name := range []string{"alpha", "beta", "gamma"} {
		f.add(name, rover) // each file declares it, with its own directory
	}
	f.start()
	at := f.hosts[0].awaitState("rover", "running")
	got(f.hosts[0].rig.Send(t.Context(), client.NewMessage{To: "rover", Body: "unfinished"})).must(t)

	holder := f.named(at.Host)
	holder.end(syscall.SIGTERM)
	holder.start()
	time.Sleep(lease + time.Second) // nothing can show that nothing happens but time
	f.other(holder).keeps("rover", *at.PID)

	for n, failure := range []struct {
		what          string
		cause, repair func(*host)
	}{
		{"freezing its rigd", func(h *host) { h.signal(syscall.SIGSTOP) }, func(h *host) { h.signal(syscall.SIGCONT) }},
		{"killing its rigd", func(h *host) { h.end(syscall.SIGKILL) }, (*host).start},
		{"killing its host", (*host).crash, (*host).start},
	} {
		holder := f.named(at.Host)
		former, watcher := holder.asRun(f.shared, at), f.other(holder)
		got(former.Remember(t.Context(), client.NewMemory{Text: failure.what})).must(t)
		if mail := got(former.Receive(t.Context(), client.Pickup{})).must(t); len(mail) != 1 || mail[0].Attempt != n+1 {
			t.Fatalf("before %s, the run got the mail %+v", failure.what, mail)
		}
		failure.cause(holder)
		began := time.Now()
		if silent := watcher.instance("rover"); silent.State != "unknown" || silent.PID != nil || !strings.Contains(silent.Reason, "last heard") {
			t.Errorf("after %s, it reads %+v", failure.what, silent)
		}
		promised(t, "status after "+failure.what, time.Since(began), 2*time.Second)
		at = watcher.awaitMove("rover", at.Host)
		promised(t, "the move after "+failure.what, at.Since.Sub(began), lease+5*time.Second)
		neverOverlapped(t, f.shared, n+2)

		failure.repair(holder)
		holder.awaitFleet(3)
		refused(t, got(former.Remember(t.Context(), client.NewMemory{Text: "too late"})).err, 401)
		if found := got(f.named(at.Host).asRun(f.shared, at).Recall(t.Context(), client.MemoryQuery{})).must(t).Memories; len(found) != n+1 {
			t.Errorf("after %s it remembers %+v", failure.what, found)
		}
	}
	neverOverlapped(t, f.shared, 4)
	var story []string
	for line := range strings.Lines(f.hosts[0].ctl("logs", "rover")) {
		if words := strings.Fields(line); strings.Contains(line, "started as pid") {
			story = append(story, words[len(words)-5])
		}
	}
	if runs := f.hosts[0].runs("rover"); len(story) != len(runs) || !slices.IsSortedFunc(story, func(a, b string) int {
		return slices.IndexFunc(runs, func(r client.Run) bool { return r.ID == a }) - slices.IndexFunc(runs, func(r client.Run) bool { return r.ID == b })
	}) {
		t.Errorf("the hosts' logs, merged, tell of the runs %v", story)
	}
	if runs := f.hosts[0].runs("rover"); len(runs) != 4 || runs[0].Cause != "lease_lost" || runs[0].Signal != "SIGKILL" || runs[1].Cause != "lease_lost" {
		t.Errorf("its runs are %+v", runs)
	}
	for _, h := range f.hosts {
		h.crash() // a shutdown would wait out the grace
	}
}

// The keeper is frozen too, so the old run outlives its lease. That is the overlap which the manual admits to.
func TestFleetRefusesTheWritesOfARunThatOutlivesItsLease(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	config := strings.NewReplacer("6s", "2s", "1m", "0s", ", gamma", "").Replace(rover)
	alpha, beta := f.add("alpha", config), f.add("beta", config)
	f.start()
	at := alpha.awaitState("rover", "running")
	holder := f.named(at.Host)
	former, keeper := holder.asRun(f.shared, at), identify(t, identify(t, *at.PID).Parent)
	check(t, keeper.Signal(syscall.SIGSTOP))
	holder.signal(syscall.SIGSTOP)
	f.other(holder).awaitMove("rover", at.Host)

	late := make(chan error)
	for _, write := range []func() error{
		func() error {
			return got(former.Remember(t.Context(), client.NewMemory{Tier: client.Semantic, Text: "late"})).err
		},
		func() error { return got(former.Send(t.Context(), client.NewMessage{To: "rover", Body: "late"})).err },
	} {
		go func() { late <- write() }()
	}
	time.Sleep(100 * time.Millisecond) // so that they wait at the daemon's door
	holder.signal(syscall.SIGCONT)
	for range 2 {
		refused(t, <-late, 401)
	}
	if left := append(beta.texts("rover", "mail"), beta.texts("rover", client.Semantic)...); len(left) > 0 {
		t.Errorf("the former owner wrote %q", left)
	}
}

func TestFleetPlacesMovesAndDrainsWhereAnEntityCanReallyRun(t *testing.T) {
	f := newFleet(t, 1)
	const config = `
defaults: {hosts: [alpha, beta, gamma], command: [puppet]}
entities:
  - {name: pool, instances: 6}
  - {name: keyed, secrets: {KEY: key.txt}}
  - {name: crasher, command: [sh, -c, exit 1], restart: {limit: 0, max_cooldown: 1h}}`
	alpha, beta, gamma := f.add("alpha", config), f.add("beta", config), f.add("gamma", config)
	gamma.write("key.txt", "a secret")
	f.start()
	spread := func() (hosts map[string]int) {
		eventually(t, "the pool runs", func() bool {
			hosts = map[string]int{}
			for _, i := range got(beta.rig.Status(t.Context(), "pool", client.Page{})).must(t).Entities {
				hosts[i.Host+" "+i.State]++
			}
			return hosts["alpha running"]+hosts["beta running"]+hosts["gamma running"] == 6
		})
		return hosts
	}
	if hosts := spread(); len(hosts) != 3 {
		t.Errorf("the pool is spread as %v", hosts)
	}
	if keyed := alpha.awaitState("keyed", "running"); keyed.Host != "gamma" || keyed.Hosts[0].Eligible || !keyed.Hosts[2].Eligible {
		t.Errorf("keyed is %+v", keyed)
	}
	contains(t, alpha.ctl("status", "keyed"), "CANNOT RUN ON", "alpha (secret KEY: cannot read")
	alpha.fails("rigctl move keyed beta", "secret KEY")
	alpha.fails("rigctl move keyed delta", "its hosts are alpha, beta, gamma")
	alpha.fails("rigctl fleet drain gamma", "no other host can run keyed", "--force")

	before := got(alpha.rig.Status(t.Context(), "pool", client.Page{})).must(t).Entities
	alpha.ctl("stop", "pool/0")
	for _, name := range []string{"pool", "crasher"} {
		state := map[string]string{"pool": "stopped", "crasher": "quarantined"}[name]
		from := alpha.awaitState(name, state).Host
		if moved := got(alpha.rig.Move(t.Context(), name, client.Move{Instance: new(0)})).must(t).Entities[0]; moved.Host == from || moved.State != state {
			t.Errorf("%s was %s on %s, and after a move is %+v", name, state, from, moved)
		}
	}
	if after := got(alpha.rig.Status(t.Context(), "pool", client.Page{})).must(t).Entities; after[1].Run != before[1].Run || len(alpha.runs("crasher")) != 1 {
		t.Error("moving one instance disturbed another, or a move ended a quarantine")
	}
	gamma.ctl("start", "pool")

	beta.write("key.txt", "a secret")
	eventually(t, "beta has found the key", func() bool { return alpha.instance("keyed").Hosts[1].Eligible })
	alpha.ctl("fleet", "drain", "gamma")
	if hosts := spread(); hosts["gamma running"] > 0 || alpha.awaitState("keyed", "running").Host != "beta" {
		t.Errorf("after the drain the pool is spread as %v", hosts)
	}
	contains(t, alpha.ctl("hosts"), "drained")
	alpha.ctl("fleet", "undrain", "gamma")

	alpha.end(syscall.SIGINT) // it gives its leases up, so nobody waits for them to run out
	if hosts := spread(); hosts["alpha running"] > 0 {
		t.Errorf("after the shutdown the pool is spread as %v", hosts)
	}
	for _, e := range beta.events("entity.placed", "pool") {
		if strings.Contains(string(e.Data), "did not renew") {
			t.Errorf("a lease had to run out: %s", e.Data)
		}
	}
}

func TestFleetGivesEachNameOneSource(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	alpha, beta := f.add("alpha", `entities: [{name: scout, command: [puppet, alone=$SHARED/lock, record=$SHARED/record]}]`), f.add("beta", `entities: []`)
	f.start()
	alpha.pid("scout")
	twin := `entities: [{name: scout, command: [puppet, alone=` + f.shared + `/lock, record=` + f.shared + `/record]}]`
	beta.configure(twin)
	contains(t, beta.ctl("reload")+alpha.ctl("status")+alpha.ctl("hosts"), "Warning: conflict over scout: host alpha declares the name", "conflict: host alpha")
	beta.awaitEvents("spec.conflict", "scout", 1)
	alpha.configure(`entities: []`)
	alpha.ctl("reload")
	alpha.awaitMove("scout", "alpha")
	beta.configure(strings.Replace(twin, "scout,", "scout, hosts: [alpha],", 1))
	beta.ctl("reload")
	beta.awaitMove("scout", "beta")
	neverOverlapped(t, f.shared, 3)

	const file = "entities:\n  - name: worker\n    hosts: [beta]\n    command: [puppet]\n    env: {MODEL: small}\n"
	for text, parts := range map[string][]string{
		strings.Replace(file, "    hosts: [beta]\n", "", 1): {"w.yaml:2", "entities[worker].hosts", "must say where"},
		file + "    stop_grace: 30\n":                       {"w.yaml:6", "ambiguous"},
		strings.Replace(file, "worker", "scout", 1):         {"declared in the configuration of host beta"},
	} {
		alpha.write("w.yaml", text)
		alpha.fails("rigctl apply w.yaml", parts...)
	}
	alpha.write("w.yaml", file)
	contains(t, alpha.ctl("apply", "--dry-run", "w.yaml"), "+ worker", "env.MODEL: small", "Nothing was changed")
	alpha.fails("rigctl status worker", "no entity")
	alpha.ctl("apply", "w.yaml")
	pid := beta.pid("worker")
	alpha.ctl("memory", "add", "worker", "kept")
	alpha.ctl("send", "worker", "waiting")
	contains(t, alpha.ctl("apply", "w.yaml"), "Nothing to change")

	shown := got(alpha.rig.Apply(t.Context(), client.Application{Text: "entities: []", Prune: true, DryRun: true})).must(t)
	alpha.write("w.yaml", strings.Replace(file, "small", "large", 1)+"  - {name: extra, hosts: [alpha], command: [puppet]}")
	contains(t, alpha.ctl("apply", "w.yaml"), "~ worker\n    env.MODEL: small -> large\n+ extra")
	refused(t, got(alpha.rig.Apply(t.Context(), client.Application{Text: "entities: []", Prune: true, Digest: shown.Digest})).err, 409, "no longer as they were shown")
	beta.awaitReplacement("worker", pid)

	alpha.write("w.yaml", strings.Replace(file, "[beta]", "[alpha]", 1))
	alpha.ctl("apply", "w.yaml")
	worker := identify(t, *alpha.awaitMove("worker", "beta").PID)
	contains(t, alpha.ctl("logs", "worker"), "beta 0 rig run ended", "alpha 0 rig run ")

	alpha.fails("rigctl remove scout", "host beta")
	beta.ctl("remove", "worker")
	eventually(t, "the removed entity ends", func() bool { return !worker.Alive() })
	alpha.write("w.yaml", file)
	contains(t, alpha.ctl("apply", "--prune", "w.yaml")+beta.ctl("specs"), "- extra", "applied", "file of beta")
	contains(t, beta.ctl("memory", "search", "worker")+beta.ctl("inbox", "worker"), "kept", "waiting")
}

func TestFleetKeepsAStopThatItsHolderMissedOrThatOutlivesItsFile(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	const config = `entities: [{name: rover, hosts: [alpha, beta], lease: 3s, command: [puppet]}]`
	alpha, beta := f.add("alpha", config), f.add("beta", config)
	f.start()
	at := alpha.awaitState("rover", "running")
	holder, run := f.named(at.Host), identify(t, *at.PID)
	other := f.other(holder)
	holder.end(syscall.SIGKILL)
	other.fails("rigctl stop rover", "does not answer", "the stop is recorded")
	eventually(t, "the other host has it", func() bool { at = other.instance("rover"); return at.Host == other.name })
	holder.start()
	holder.awaitFleet(2)

	source := f.named(got(beta.rig.Specs(t.Context(), client.Page{})).must(t).Specs[0].Host)
	source.configure(`entities: []`)
	source.ctl("reload")
	contains(t, source.ctl("specs"), "file of "+f.other(source).name)
	if alpha.awaitState("rover", "stopped"); run.Alive() || len(alpha.runs("rover")) != 1 || len(alpha.events("entity.released", "rover")) > 0 {
		t.Errorf("it ran again, or lost its lease with its file: %s", alpha.ctl("events", "rover"))
	}
}

func TestFleetNeverRunsAnEntityOnBothAHostAndItsCopy(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	config := strings.NewReplacer("6s", "4s", "1m", "0s").Replace(rover) + "\n  - {name: pinned, command: [puppet]}"
	original := f.add("alpha", config)
	f.start()
	pinned := identify(t, original.pid("pinned"))
	original.pid("rover")
	clone := f.add("alpha", config)
	clone.write("data/fleet.json", original.read("data/fleet.json"))
	original.signal(syscall.SIGSTOP)
	clone.start()
	original.signal(syscall.SIGCONT)
	eventually(t, "the original is refused", func() bool { return original.fleet().State == "refused" && !pinned.Alive() })
	original.fails("rigctl memory add pinned x", "a copy of this host's data directory")
	clone.pid("rover")
	neverOverlapped(t, f.shared, 2)
}
