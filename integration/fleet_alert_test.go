package integration

import (
	"database/sql"
	"slices"
	"strings"
	"testing"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
)

func TestFleetProofFollowsAMoveAndADeadHostsGaugesReadZero(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	f.add("alpha", "entities: []")
	f.add("beta", `
entities:
  - {name: fixed, command: [puppet], capabilities: [{name: login, within: 1h, probe: {exec: [test, secret-argument]}}]}
  - {name: nomad, command: [puppet], dir: $SHARED, hosts: [beta, gamma], lease: 3s, capabilities: [{name: fetch, within: 8s}, {name: daily, within: 1d}]}
  - {name: homeless, command: [puppet], hosts: [nowhere], capabilities: [{name: fetch, within: 1h}]}`)
	f.add("gamma", "entities: []")
	f.start()
	alpha, beta, gamma := f.hosts[0], f.hosts[1], f.hosts[2]
	alpha.awaitKnown("nomad")
	alpha.awaitMove("nomad", "")
	alpha.ctl("move", "nomad", "beta")
	beta.awaitGauge("fixed", "login", "1")
	nomad := alpha.as("nomad")
	eventually(t, "a proof through another host counts", func() bool {
		return nomad.Prove(t.Context(), "daily") == nil && beta.gauge("up", "nomad", "daily") == "1"
	})
	proven := beta.gauge("last_proof_timestamp_seconds", "nomad", "daily")
	eventually(t, "it is in the shared store", func() bool {
		return strings.Contains(f.query("SELECT capability FROM proofs WHERE proven_at > 0"), "daily")
	})
	if strings.Contains(f.query("SELECT spec FROM specs"), "secret-argument") {
		t.Error("a pinned entity's probe has left its host")
	}

	beta.crash()
	gamma.awaitGauge("nomad", "daily", "1")
	if at, other := gamma.gauge("last_proof_timestamp_seconds", "nomad", "daily"), gamma.gauge("up", "nomad", "fetch"); at != proven || other != "0" {
		t.Errorf("the proof of %s is now of %s, and what was never proven reads %q", proven, at, other)
	}
	for _, survivor := range []*host{alpha, gamma} {
		for _, name := range []string{"login", "supervise"} {
			eventually(t, survivor.name+" reports beta's "+name, func() bool {
				labels := []string{`host="beta"`, `capability="` + name + `"`}
				return survivor.metric("rig_capability_up", labels...) == "0" && survivor.metric("rig_capability_due", labels...) == "1"
			})
		}
	}
	gamma.awaitCapability("fixed", "login", "stale", "host beta does not answer")
	gamma.awaitCapability("homeless", "fetch", "stale", "no host runs its entity")
	alpha.awaitGauge("homeless", "fetch", "0")
}

func TestFleetAlertsAreSentOnceAndGoOnWithoutTheirSenderOrTheStore(t *testing.T) {
	mostlyWaits(t)
	f, p := newFleet(t, 1), newPager(t)
	for _, name := range []string{"alpha", "beta", "gamma"} {
		f.add(name, `alerts: {every: 200ms, for: 3s, group: 0s, to: [{webhook: "`+p.url+`/hook"}]}
entities: [{name: on-`+name+`, mode: external, capabilities: [{name: fetch, within: 1h}]}]`)
	}
	f.start()
	var sender *host
	eventually(t, "all agree on one sender, and have its alerts", func() bool {
		var senders []string
		for _, h := range f.hosts {
			senders = append(senders, got(h.rig.Alerts(t.Context())).must(t).Sender)
		}
		if senders = slices.Compact(senders); len(senders) == 1 && senders[0] != "" {
			sender = f.named(senders[0])
			return true
		}
		return false
	})
	other := f.other(sender)
	p.await("+capability_down on-"+sender.name, 1)
	other.ctl("alerts", "ack", other.alert("on-"+other.name).ID)
	for _, h := range f.hosts {
		eventually(t, h.name+" has a copy", func() bool { return strings.Contains(h.hostValue("SELECT book FROM alert_book"), "acknowledged_by") })
	}

	sender.crash()
	p.await("+host_down "+sender.name, 1)
	if by := other.alert("on-" + other.name).AcknowledgedBy; by != "owner" {
		t.Errorf("after the takeover it is acknowledged by %q", by)
	}
	f.cluster.Nodes[0].Kill()
	p.await("+no_quorum", 1)
	got(other.rig.Silence(t.Context(), client.NewSilence{Kind: "disk_low", For: 1 << 40})).must(t)
	if from := slices.Compact(p.told("+host_down " + sender.name)); len(from) != 1 || len(p.told("-capability_down on-"+sender.name)) > 0 {
		t.Errorf("the dead host was told of by %v, or its capability counts as recovered", from)
	}
	check(t, f.cluster.Nodes[0].Start())
	sender.start()
	p.await("-no_quorum", 1)
	p.await("-host_down "+sender.name, 1)
}

// query returns the values of one column of the shared store.
func (f *fleet) query(text string) string {
	s := got(store.OpenRqlite("shared", store.Rqlite{URLs: func() []string { return f.urls }})).must(f.t)
	defer s.Close()
	return strings.Join(got(store.Values[string](f.t.Context(), s, store.Current, store.SQL(text))).must(f.t), " ")
}

// hostValue reads the host store beside its daemon.
func (h *host) hostValue(query string) (value string) {
	db := got(sql.Open("sqlite", "file:"+h.path("data/host.db")+"?mode=ro")).must(h.t)
	defer db.Close()
	_ = db.QueryRowContext(h.t.Context(), query).Scan(&value) // it may have no row yet
	return value
}
