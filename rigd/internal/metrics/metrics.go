// Package metrics is what rigd shows to Prometheus.
//
// Every value is read from its source during the scrape, so no loop has to stay
// alive for a gauge to fall. What is not known is left out, and never shown as zero.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/internal/alerting"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/roster"
	"github.com/rig/rig/rigd/internal/survey"
	"github.com/rig/rig/rigd/internal/work"
	"github.com/rig/rig/watchdog"
)

// Sources are where the values come from.
type Sources struct {
	Host      string
	Entities  *entities.Host
	Watchdog  *watchdog.Watchdog
	Survey    *survey.Survey
	Alerting  *alerting.Alerting
	Roster    *roster.Roster
	Loom      *loom.Loom
	Spool     *loom.Spool
	Agora     *agora.Agora
	Fleet     *fleet.Fleet
	Work      *work.Dispatcher
	Recorder  *journal.Recorder
	Stores    []*store.Store
	FreeBytes func() (int64, error)
}

// Metrics is a daemon's registry.
type Metrics struct {
	Registry             *prometheus.Registry
	reloadOK, reloadedAt prometheus.Gauge
}

// New returns the registry of a daemon whose configuration has just been loaded.
func New(s Sources) *Metrics {
	host := prometheus.Labels{"host": s.Host}
	m := &Metrics{
		Registry: prometheus.NewRegistry(),
		reloadOK: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "rig_config_last_reload_successful", Help: "0 if the last reload was refused.", ConstLabels: host,
		}),
		reloadedAt: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "rig_config_last_reload_success_timestamp_seconds", Help: "When the configuration in force was read.", ConstLabels: host,
		}),
	}
	m.Reloaded(true)
	m.Registry.MustRegister(m.reloadOK, m.reloadedAt,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, collect := range []func(scrape){s.build, s.capabilities, s.instances, s.memory, s.waiting, s.queues, s.budgets, s.schedules, s.halts, s.spend, s.accounts, s.stores, s.fleet, s.alerts} {
		m.Registry.MustRegister(collector{host, collect})
	}
	return m
}

// Reloaded records the outcome of a reload.
func (m *Metrics) Reloaded(ok bool) {
	if m.reloadOK.Set(bit(ok)); ok {
		m.reloadedAt.SetToCurrentTime()
	}
}

func (Sources) build(out scrape) {
	out.gauge("rig_build_info", "The version of rigd.", "version")(1, release.Version())
}

// collector lets each metric be described where it is read. The registry runs
// collectors side by side, so one that waits for a store delays no other.
type collector struct {
	host    prometheus.Labels
	collect func(scrape)
}

func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c.collect(scrape{c.host, out}) }

type scrape struct {
	host prometheus.Labels
	out  chan<- prometheus.Metric
}

// series adds one value, with its labels' values, to a metric.
type series func(value float64, labels ...string)

func (s scrape) gauge(name, help string, labels ...string) series {
	return s.metric(prometheus.GaugeValue, name, help, labels)
}

func (s scrape) counter(name, help string, labels ...string) series {
	return s.metric(prometheus.CounterValue, name, help, labels)
}

func (s scrape) metric(kind prometheus.ValueType, name, help string, labels []string) series {
	desc := prometheus.NewDesc(name, help, labels, s.host)
	return func(value float64, labels ...string) {
		s.out <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
	}
}

func bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
