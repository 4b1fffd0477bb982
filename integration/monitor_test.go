package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/store/storetest"
)

// monitor is a real Prometheus and Alertmanager on the shipped files, in which only times and addresses are changed.
type monitor struct {
	t       *testing.T
	dir, ip string

	mu   sync.Mutex
	told map[string]bool // "RECEIVER ALERT", for each that a receiver has been given
}

// program returns the path of the first of these that is installed, or skips the test.
func program(t *testing.T, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip(names[0] + " is not on PATH")
	return ""
}

func shipped(t *testing.T, name string) string {
	t.Helper()
	return string(got(os.ReadFile("../ops/" + name)).must(t))
}

// newMonitor skips the test unless the programs are installed.
func newMonitor(t *testing.T) *monitor {
	t.Helper()
	program(t, "prometheus")
	program(t, "prometheus-alertmanager", "alertmanager")
	return &monitor{t: t, dir: t.TempDir(), ip: storetest.Loopback(), told: map[string]bool{}}
}

// start has it discover the fleet at each of some URLs. authority is the file of their certificate, or empty.
func (m *monitor) start(token, authority string, urls ...string) {
	receiver := httptest.NewServer(http.HandlerFunc(m.receive))
	m.t.Cleanup(receiver.Close)
	discovery := regexp.MustCompile(`(?s)      - url: .*`).FindString(shipped(m.t, "prometheus/prometheus.yml"))
	var sources string
	for _, u := range urls {
		sources += strings.Replace(discovery, "http://127.0.0.1:7420", u, 1)
	}
	m.adapt("prometheus.yml", regexp.QuoteMeta(discovery), sources, `127.0.0.1:9093`, m.ip+":29093", `&tls \{\}`, "&tls {ca_file: '"+authority+"'}",
		`(_interval|_timeout): \w+`, "$1: 2s", `evaluation_interval: \w+`, "evaluation_interval: 250ms")
	m.adapt("rules.yml", `for: 1m`, "for: 2s", `for: \d+m`, "for: 4s")
	m.adapt("alertmanager.yml", `url: \S+/`, "url: "+receiver.URL+"/", `(group_wait|group_interval): \w+`, "$1: 250ms")
	check(m.t, os.WriteFile(m.dir+"/rig.token", []byte(token), 0o600))
	m.run(program(m.t, "prometheus-alertmanager", "alertmanager"), "--config.file=alertmanager.yml", "--storage.path=alerts",
		"--web.listen-address="+m.ip+":29093", "--cluster.listen-address=")
	m.run(program(m.t, "prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=series", "--web.listen-address="+m.ip+":29090", "--rules.alert.resend-delay=1s")
}

// adapt copies a shipped file, with pairs of patterns and their replacements.
func (m *monitor) adapt(name string, pairs ...string) {
	m.t.Helper()
	text := shipped(m.t, "prometheus/"+name)
	for pair := range slices.Chunk(pairs, 2) {
		pattern := regexp.MustCompile(pair[0])
		if !pattern.MatchString(text) {
			m.t.Fatalf("%s has no %s", name, pair[0])
		}
		text = pattern.ReplaceAllString(text, pair[1])
	}
	check(m.t, os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600))
}

func (m *monitor) run(path string, args ...string) {
	var log strings.Builder
	c := exec.Command(path, args...)
	c.Dir, c.Env, c.Stderr, c.SysProcAttr = m.dir, []string{}, &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(m.t, c.Start())
	m.t.Cleanup(func() {
		_ = c.Process.Kill()
		if _ = c.Wait(); m.t.Failed() {
			m.t.Logf("the log of %s ends:\n%s", path, log.String()[max(0, log.Len()-3000):])
		}
	})
}

// labels are those of a series or an alert.
type labels map[string]string

// String gives an alert's name, and the values of the labels that say what it is about.
func (l labels) String() string {
	words := []string{l["alertname"]}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if !slices.Contains([]string{"__name__", "alertname", "alertstate", "severity"}, name) {
			words = append(words, l[name])
		}
	}
	return strings.Join(words, " ")
}

func (m *monitor) receive(_ http.ResponseWriter, r *http.Request) {
	var notice struct {
		Receiver string
		Alerts   []struct{ Labels labels }
	}
	if err := json.NewDecoder(r.Body).Decode(&notice); err != nil {
		return // Alertmanager was killed in mid-request
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, a := range notice.Alerts {
		m.told[notice.Receiver+" "+a.Labels.String()] = true
	}
}

func (m *monitor) awaitTold(receiver, alert string) {
	m.t.Helper()
	eventually(m.t, receiver+" is told of "+alert, func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.told[receiver+" "+alert]
	})
}

// get returns nil until the server answers. A request that it refuses fails the test.
func (m *monitor) get(port, path string) []byte {
	m.t.Helper()
	answer, err := http.DefaultClient.Do(got(http.NewRequestWithContext(m.t.Context(), http.MethodGet, "http://"+m.ip+port+path, nil)).must(m.t))
	if err != nil {
		return nil
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode == http.StatusServiceUnavailable {
		return nil
	} else if answer.StatusCode != http.StatusOK {
		m.t.Fatalf("%s: %s", path, text)
	}
	return text
}

func (m *monitor) query(promQL string) (series []labels) {
	m.t.Helper()
	if text := m.get(":29090", "/api/v1/query?query="+url.QueryEscape(promQL)); text != nil {
		for _, s := range decode[struct {
			Data struct{ Result []struct{ Metric labels } }
		}](m.t, text).Data.Result {
			series = append(series, s.Metric)
		}
	}
	return series
}

func (m *monitor) awaitSeries(promQL string, n int) {
	m.t.Helper()
	eventually(m.t, fmt.Sprintf("%s has %d series", promQL, n), func() bool { return len(m.query(promQL)) == n })
}

// awaitAlerts waits until Prometheus fires each of these once, and has no other that fires or is about to.
// It leaves out the dead man's switch, and the disk, which is the machine's.
func (m *monitor) awaitAlerts(want ...string) {
	m.t.Helper()
	const all = `ALERTS{alertname!~"RigDeadMansSwitch|RigDiskLow"}`
	m.awaitList("Prometheus fires", want, func() (alerts []string) {
		for _, l := range m.query(all) {
			alerts = append(alerts, l.String()+strings.TrimPrefix(" "+l["alertstate"], " firing"))
		}
		return alerts
	})
}

func (m *monitor) awaitInhibited(want ...string) {
	m.t.Helper()
	m.awaitList("Alertmanager inhibits", want, func() (alerts []string) {
		if text := m.get(":29093", "/api/v2/alerts?active=false&unprocessed=false"); text != nil {
			for _, a := range decode[[]struct{ Labels labels }](m.t, text) {
				alerts = append(alerts, a.Labels.String())
			}
		}
		return alerts
	})
}

func (m *monitor) awaitList(what string, want []string, list func() []string) {
	m.t.Helper()
	var last []string
	defer func() {
		if m.t.Failed() {
			m.t.Logf("%s %q", what, last)
		}
	}()
	eventually(m.t, fmt.Sprintf("%s only %q", what, want), func() bool {
		last = list()
		return slices.Equal(slices.Sorted(slices.Values(last)), slices.Sorted(slices.Values(want)))
	})
}
