package integration

import (
	"strings"
	"testing"

	"github.com/rig/rig/rigd/client"
)

func TestFleetAlertsOnceForADeadHostAndOnceForLostQuorum(t *testing.T) {
	m := newMonitor(t)
	mostlyWaits(t)
	f := newFleet(t, 3)
	alpha, beta := f.add("alpha", "entities: []"), f.add("beta", "entities: []")
	gamma := f.add("gamma", `entities: [{name: scout, command: 'while sleep 1; do rigctl prove fetch; done', capabilities: [{name: fetch, within: 1h}]}]`)
	f.start()
	token := alpha.token(client.NewToken{Role: "watcher", Name: "prometheus"}).Token
	m.start(token, "", gamma.url, beta.url) // one of them dies
	m.awaitSeries(`up == 1`, 3)
	for name := range strings.FieldsSeq(fleetMetrics) {
		m.awaitSeries(name, 6)
	}
	accepts(t, alpha.send("", "GET /metrics", "").body, "promtool", "check", "metrics")
	m.awaitAlerts()

	gamma.crash()
	m.awaitSeries(`rig_capability_up{host="gamma", entity="scout"} == 0`, 2)
	m.awaitAlerts("RigHostDown gamma", "RigCapabilityDown fetch scout gamma")
	m.awaitTold("page", "RigHostDown gamma")
	m.awaitInhibited("RigCapabilityDown fetch scout gamma")

	f.cluster.Nodes[0].Kill()
	f.cluster.Nodes[1].Kill()
	m.awaitSeries(`rig_capability_up{capability="agora", host!="gamma"} == 0`, 2)
	m.awaitAlerts("RigQuorumLost", "RigHostDown gamma", "RigCapabilityDown fetch scout gamma")
	m.awaitTold("page", "RigQuorumLost")
	if groups := got(beta.client(token).Discover(t.Context())).must(t); len(groups) != 3 {
		t.Errorf("without quorum, and with a host dead, it lists %+v", groups)
	}

	check(t, f.cluster.Nodes[0].Start())
	gamma.start()
	m.awaitAlerts()
}
