package integration

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

func TestFleetSharesWorkAndMoneyAndGivesADeadHostsTaskBack(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	const rover = `{name: rover, hosts: [alpha, beta], lease: 3s, schedules: [{name: tick, every: 1s, missed: all}],
      command: 'rigctl tasks claim long --wait 5m --lease 1d && rigctl locks take repo --lease 1d && rigctl effects intend order; exec puppet'}`
	alpha, beta := f.add("alpha", `entities: [`+rover+`]`), f.add("beta", `entities: [`+rover+`]`)
	gamma := f.add("gamma", `entities: [{name: ada, mode: external, file_roots: [.], budgets: [{unit: calls, limit: 7}]}]`)
	f.start()
	token := gamma.token(client.NewToken{Entity: "ada"}).Token
	var adas []*client.Client
	for _, h := range f.hosts {
		h.awaitKnown("ada", "rover")
		adas = append(adas, h.client(token))
		eventually(t, h.name+" knows the token", func() bool { return got(adas[len(adas)-1].Queues(t.Context(), client.Page{})).err == nil })
		adas[len(adas)-1].Patience = patience
	}

	gamma.ctl("tasks", "add", "q", "one task")
	var racers sync.WaitGroup
	var claims, reservations atomic.Int32
	for i := range 20 {
		racers.Go(func() {
			if claim, err := adas[i%3].Claim(t.Context(), client.Bid{Queue: "q"}); claim != nil {
				claims.Add(1)
			} else if err != nil {
				t.Error(err)
			}
			if _, err := adas[i%3].Reserve(t.Context(), client.Spending{Money: client.Money{Amount: 1, Unit: "calls"}}); err == nil {
				reservations.Add(1)
			} else {
				refused(t, err, 409, "cannot spend")
			}
		})
	}
	if racers.Wait(); claims.Load() != 1 || reservations.Load() != 7 {
		t.Errorf("%d claims and %d reservations succeeded", claims.Load(), reservations.Load())
	}

	diff := make([]byte, 3<<20)
	_, _ = rand.Read(diff)
	stored := got(adas[0].Upload(t.Context(), "a.diff", diff)).must(t)
	plan := got(adas[1].ProposePlan(t.Context(), client.NewPlan{Steps: []client.PlanStep{{Op: "write", Path: "a.diff", After: stored.Hash}}})).must(t)
	alpha.ctl("approvals", "approve", plan.ID)
	if got(adas[0].ApplyPlan(t.Context(), plan.ID)).must(t); gamma.read("a.diff") != string(diff) || !bytes.Equal(got(adas[1].Download(t.Context(), stored.Hash)).must(t), diff) {
		t.Error("the attachment did not reach the other hosts whole")
	}

	task := gamma.id("tasks", "add", "long", "outlive a host")
	eventually(t, "the rover is at work", func() bool { return strings.Contains(gamma.ctl("effects"), "intended") })
	first := map[string]*host{"alpha": alpha, "beta": beta}[gamma.instance("rover").Host]
	first.crash()
	gamma.awaitMove("rover", first.name)
	before := len(gamma.events("schedule.fired", "rover"))
	eventually(t, "the next run has the task and the lock, and the schedule goes on", func() bool {
		return got(gamma.rig.Task(t.Context(), task, 0)).must(t).Attempt == 2 && len(gamma.events("lock.acquired", "rover")) == 2 &&
			strings.Contains(gamma.ctl("effects"), "unknown") && len(gamma.events("schedule.fired", "rover")) > before
	})
	seen := map[string]bool{}
	for _, e := range gamma.events("schedule.fired", "rover") {
		slot := decode[struct{ Reason string }](t, e.Data).Reason
		if seen[slot] {
			t.Errorf("%s, twice", slot)
		}
		seen[slot] = true
	}
	contains(t, gamma.ctl("audit", "verify"), "is whole")
}

func TestFleetHaltsWithoutQuorumAndAHostThatWasAwayObeysWhenItReturns(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	for _, name := range []string{"alpha", "beta", "gamma"} {
		f.add(name, fmt.Sprintf(`entities: [{name: on-%s, command: [puppet, record=record]}]`, name))
	}
	f.start()
	alpha, beta, gamma := f.hosts[0], f.hosts[1], f.hosts[2]
	operator := alpha.client(alpha.token(client.NewToken{Role: "operator", Name: "on-call"}).Token)
	own, other := identify(t, alpha.pid("on-alpha")), identify(t, beta.pid("on-beta"))
	run := gamma.awaitLine("record")
	gamma.crash()
	f.cluster.Nodes[0].Kill()
	eventually(t, "alpha has no quorum", func() bool { return alpha.metric("rig_fleet_store_up", "") == "0" })

	halts := got(operator.Halt(t.Context(), client.HaltOrder{})).must(t)
	if own.Alive() || other.Alive() || len(halts.Silent) != 1 || !strings.Contains(halts.Silent[0], "gamma") {
		t.Errorf("the halt returned %+v", halts)
	}
	refused(t, got(operator.Resume(t.Context(), client.HaltOrder{})).err, 503, "quorum")
	gamma.start()
	gamma.awaitState("on-gamma", "held")
	if lives := strings.Fields(gamma.read("record")); lives[len(lives)-1] != run {
		t.Error("the host that returned started its agent")
	}

	// The order outlives its host, and reaches the store and the ledger with quorum.
	alpha.end(syscall.SIGKILL)
	check(t, f.cluster.Nodes[0].Start())
	beta.rig.Patience = time.Minute
	eventually(t, "the ledger has it", func() bool {
		page, _ := beta.rig.Ledger(t.Context(), "*", false, client.Page{})
		return len(page.Entries) == 1 && page.Entries[0].Actor == "on-call"
	})
	contains(t, beta.ctl("resume"), "Nothing is halted", "alpha")
	alpha.start()
	for _, h := range f.hosts {
		h.pid("on-" + h.name)
	}
}

func TestFleetTakesOnlyAJoiningHostsOwnEntitiesAsHalted(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	alpha := f.add("alpha", `entities: [{name: on-alpha, command: [puppet]}]`)
	f.start()
	join := func(name string, orders ...string) *host {
		h := f.add(name, `entities: [{name: on-`+name+`, command: [puppet]}]`)
		member := h.read("rig.yaml")
		h.write("rig.yaml", strings.NewReplacer("\nstore:", "\n#", "\nfleet:", "\n#").Replace(member))
		h.start()
		for _, order := range orders {
			h.ctl(order)
		}
		h.end(syscall.SIGTERM)
		h.write("rig.yaml", member)
		h.start()
		h.awaitFleet(len(f.hosts))
		alpha.awaitKnown("on-" + name)
		return h
	}
	pid := alpha.pid("on-alpha")
	join("beta", "halt")
	alpha.awaitState("on-beta", "held")
	alpha.keeps("on-alpha", pid)
	alpha.ctl("halt")
	join("gamma", "resume").awaitState("on-gamma", "held")
	contains(t, alpha.ctl("halts"), "the whole fleet", "on-beta")
}
