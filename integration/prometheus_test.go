package integration

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/rigd/client"
)

// accepts runs a checker, which reads input.
func accepts(t *testing.T, input, name string, args ...string) {
	t.Helper()
	c := exec.Command(program(t, name), args...)
	c.Dir, c.Stdin = "../ops/prometheus", strings.NewReader(input)
	if out, err := c.CombinedOutput(); err != nil {
		t.Errorf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
}

func TestTheShippedRulesPassTheirTestsAndEachHasOne(t *testing.T) {
	t.Parallel()
	tests := shipped(t, "prometheus/rules_test.yml")
	for _, rule := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(shipped(t, "prometheus/rules.yml"), -1) {
		contains(t, tests, `alertname="`+rule[1]+`"`)
		contains(t, shipped(t, "../docs/prometheus.md"), "`"+rule[1]+"`")
	}
	accepts(t, "", "promtool", "check", "config", "--syntax-only", "prometheus.yml") // the token's file is the user's to make
	accepts(t, "", "promtool", "check", "rules", "--lint-fatal", "rules.yml")
	accepts(t, "", "promtool", "test", "rules", "rules_test.yml")
	accepts(t, "", "amtool", "check-config", "alertmanager.yml")
}

func TestPrometheusAlertsOnAWedgeASilentCapabilityAndAFrozenDaemon(t *testing.T) {
	m := newMonitor(t)
	h := startHost(t, `entities:
- {name: stuck, command: [puppet], wedge: {grace: 0s, frozen_for: 200ms}, restart: {cooldown: 0s}}
- {name: scout, command: 'while sleep 0.2; do test -e mute || rigctl prove fetch; done', capabilities: [{name: fetch, within: 3s}]}`)
	m.start(h.ctl("tokens", "create", "--role", "watcher", "--name", "prometheus"), "", h.url)
	m.awaitSeries(`rig_entity_wedges_total{entity="stuck"}`, 1)
	m.awaitAlerts()
	m.awaitTold("dead-mans-switch", "RigDeadMansSwitch")

	h.write("mute", "")
	check(t, identify(t, h.pid("stuck")).Signal(syscall.SIGSTOP))
	m.awaitAlerts("RigAgentWedged stuck", "RigCapabilityDown fetch scout alpha")
	m.awaitTold("notice", "RigAgentWedged stuck")
	m.awaitTold("page", "RigCapabilityDown fetch scout alpha")

	h.signal(syscall.SIGSTOP)
	m.awaitAlerts("RigAgentWedged stuck", "RigHostDown alpha")
	m.awaitTold("page", "RigHostDown alpha")
}

// fleetMetrics are those that a host on its own lacks.
const fleetMetrics = "rig_fleet_peer_up rig_fleet_clock_skew_seconds"

func TestEveryMetricLintsAndEveryRuleAndPanelHasItsData(t *testing.T) {
	m := newMonitor(t)
	h := startReplaying(t, `alerts: {to: [{command: [cat]}]}
entities:
- {name: cleo, runtime: claude}
- {name: bob, command: [puppet], capabilities: [{name: fetch, within: 1h}]}
- {name: ada, mode: external, budgets: [{unit: usd, limit: 9, per: day}], schedules: [{name: brief, cron: "@yearly"}]}`)
	m.start(h.token(client.NewToken{Role: "watcher", Name: "prometheus"}).Token, "", h.url)
	plays(t, h.dir, "cleo", "claude-answer")
	h.ctl("send", "cleo", "work", "--wait")
	h.ctl("send", "ada", "work")
	h.ctl("tasks", "add", "builds", "build it")
	got(h.as("ada").Propose(t.Context(), client.Proposal{Action: []byte(`{"type": "pay"}`)})).must(t)

	dashboard := shipped(t, "grafana/rig.json")
	for _, name := range regexp.MustCompile(`[\w:]*\brig_[\w:]+`).FindAllString(shipped(t, "prometheus/rules.yml")+dashboard, -1) {
		if !slices.Contains(strings.Fields(fleetMetrics+" host:rig_heard:max"), name) {
			eventually(t, name+" exists", func() bool { return len(m.query(name)) > 0 })
		}
	}
	accepts(t, h.send("", "GET /metrics", "").body, "promtool", "check", "metrics")

	type target struct{ Expr, LegendFormat string }
	variables := strings.NewReplacer("$host", ".*", "$entity", ".*", "$__rate_interval", "1m")
	for _, panel := range decode[struct{ Panels []struct{ Targets []target } }](t, []byte(dashboard)).Panels {
		for _, target := range panel.Targets {
			var series []labels
			query := variables.Replace(target.Expr)
			if m.query(query); strings.Contains(query, "rig_fleet_clock_skew_seconds") {
				continue
			}
			eventually(t, query+" has data", func() bool { series = m.query(strings.TrimSuffix(query, " > 0")); return len(series) > 0 })
			for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				if !slices.ContainsFunc(series, func(l labels) bool { return l[label[1]] != "" }) {
					t.Errorf("%s has no label %s for its legend", query, label[1])
				}
			}
		}
	}
}

func TestPrometheusScrapesAHostWithTLSThere(t *testing.T) {
	m := newMonitor(t)
	t.Parallel()
	address := freeAddress(t)
	h := newHost(t, "tls: {listen: '"+address+"', cert_file: cert.pem, key_file: key.pem}\nentities: []")
	h.writeCertificate()
	h.start()
	want := client.TargetGroup{Targets: []string{address}, Labels: client.TargetLabels{Instance: "alpha", Scheme: "https"}}
	if groups := got(h.rig.Discover(t.Context())).must(t); len(groups) != 1 || groups[0].Labels != want.Labels || !slices.Equal(groups[0].Targets, want.Targets) {
		t.Errorf("it lists %+v", groups)
	}
	m.start(h.token(client.NewToken{Role: "watcher", Name: "prometheus"}).Token, h.path("cert.pem"), "https://"+address)
	m.awaitSeries(`rig_build_info{instance="alpha", host="alpha"}`, 1)
}
