package metrics

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	// maxScrapes bounds the scrapes under way, since on loopback they need no token.
	maxScrapes = 16
	// maxStoreWait keeps a store that does not answer from holding up the gauges that need none.
	maxStoreWait = time.Second
)

// storeWait leaves half of the time that Prometheus allows for the answer, since it keeps nothing of a late one.
func storeWait(r *http.Request) time.Duration {
	allowed, err := strconv.ParseFloat(r.Header.Get("X-Prometheus-Scrape-Timeout-Seconds"), 64)
	if err == nil && allowed > 0 && allowed/2 < maxStoreWait.Seconds() {
		return time.Duration(allowed / 2 * float64(time.Second))
	}
	return maxStoreWait
}

// ServeHTTP answers a scrape.
func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case m.scrapes <- struct{}{}:
		defer func() { <-m.scrapes }()
	default:
		http.Error(w, fmt.Sprintf("%d scrapes are under way, which is the limit", maxScrapes), http.StatusServiceUnavailable)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), storeWait(r))
	defer cancel()
	s, read := m.sources, prometheus.NewRegistry()
	for _, collect := range []func(scrape){s.build, s.capabilities, s.instances, s.memory, s.waiting, s.queues, s.budgets, s.schedules, s.halts, s.spend, s.accounts, s.stores, s.fleet, s.alerts} {
		read.MustRegister(collector{scrape{ctx: ctx, host: prometheus.Labels{"host": s.Host}}, collect})
	}
	promhttp.HandlerFor(prometheus.Gatherers{m.kept, read}, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
}

// collector lets each metric be described where it is read. The registry runs
// collectors side by side, so one that waits for a store delays no other.
type collector struct {
	scrape  scrape
	collect func(scrape)
}

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	c.scrape.out = out
	c.collect(c.scrape)
}

type scrape struct {
	ctx  context.Context //nolint:containedctx // a prometheus.Collector is given none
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
