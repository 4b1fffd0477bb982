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
	prometheus.Registerer
	kept                 prometheus.Gatherer // what was registered, as against what is read at each scrape
	sources              Sources
	scrapes              chan struct{}
	reloadOK, reloadedAt prometheus.Gauge
}

// New returns the registry of a daemon whose configuration has just been loaded.
func New(s Sources) *Metrics {
	host, kept := prometheus.Labels{"host": s.Host}, prometheus.NewRegistry()
	m := &Metrics{
		Registerer: kept, kept: kept, sources: s, scrapes: make(chan struct{}, maxScrapes),
		reloadOK: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "rig_config_last_reload_successful", Help: "0 if the last reload was refused.", ConstLabels: host,
		}),
		reloadedAt: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "rig_config_last_reload_success_timestamp_seconds", Help: "When the configuration in force was read.", ConstLabels: host,
		}),
	}
	m.Reloaded(true)
	m.MustRegister(m.reloadOK, m.reloadedAt, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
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

func bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
