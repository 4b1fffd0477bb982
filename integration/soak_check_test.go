package integration

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

// gauges is a Prometheus that scrapes each host by its Unix socket, which no partition cuts.
type gauges struct{ *monitor }

func watchGauges(t *testing.T, hosts []*host) *gauges {
	m, config := &monitor{t: t, dir: t.TempDir(), ip: storetest.Loopback()}, "global: {scrape_interval: 1s}\nscrape_configs:\n"
	for _, h := range hosts {
		relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			const timeout = "X-Prometheus-Scrape-Timeout-Seconds"
			answer := h.send("", "GET /metrics", "", timeout, r.Header.Get(timeout))
			if w.Header().Set("Content-Type", answer.header.Get("Content-Type")); answer.status != http.StatusOK {
				w.WriteHeader(http.StatusBadGateway)
			}
			_, _ = w.Write([]byte(answer.body))
		}))
		t.Cleanup(relay.Close)
		config += fmt.Sprintf("- {job_name: %s, static_configs: [{targets: ['%s'], labels: {instance: %[1]s}}]}\n", h.name, relay.Listener.Addr())
	}
	check(t, os.WriteFile(m.dir+"/prometheus.yml", []byte(config), 0o600))
	m.run(program(t, "prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=series", "--web.listen-address="+m.ip+":29090")
	m.awaitSeries("up == 1", len(hosts))
	return &gauges{m}
}

func (g *gauges) value(promQL string) float64 {
	g.t.Helper()
	answer := decode[struct{ Data struct{ Result []any } }](g.t, g.get(":29090", "/api/v1/query?query="+url.QueryEscape("scalar("+promQL+")")))
	return got(strconv.ParseFloat(fmt.Sprint(answer.Data.Result[1]), 64)).must(g.t)
}

// note is one line of the agents' own record.
type note struct {
	at                      time.Time
	entity, slot, run, what string
	about                   []string
}

type notes []note

func (s *soak) notes() (all notes) {
	for line := range strings.Lines(string(got(os.ReadFile(s.dir + "/log")).must(s.t))) {
		if words := strings.Fields(line); strings.HasSuffix(line, "\n") {
			all = append(all, note{time.UnixMilli(got(strconv.ParseInt(words[0], 10, 64)).must(s.t)), words[1], words[1] + "/" + words[2], words[3], words[4], words[5:]})
		}
	}
	return all
}

func (all notes) of(what string) notes {
	return slices.DeleteFunc(slices.Clone(all), func(n note) bool { return n.what != what })
}

// subjects returns what the notes are about, each once.
func (all notes) subjects() (texts []string) {
	for _, n := range all {
		texts = append(texts, n.about[0])
	}
	return slices.Compact(slices.Sorted(slices.Values(texts)))
}

// delivered returns the ids that each text came under.
func (all notes) delivered() map[string][]string {
	ids := map[string][]string{}
	for _, n := range all.of("got") {
		if !slices.Contains(ids[n.about[0]], n.about[1]) {
			ids[n.about[0]] = append(ids[n.about[0]], n.about[1])
		}
	}
	return ids
}

func (s *soak) checkRecords() {
	var all notes
	ended := time.Now()
	s.drain(func() bool {
		all = s.notes()
		ids := all.delivered()
		return !slices.ContainsFunc(slices.Concat(all.of("sent").subjects(), s.world.hooked), func(text string) bool { return ids[text] == nil })
	})
	s.drain(func() bool {
		s.world.readMemories(s.t.Context(), s.hosts[0].rig, 0)
		return !slices.ContainsFunc(all.of("stored").subjects(), func(text string) bool { return s.world.memories[text] == nil })
	})
	s.once("messages", all.of("sent").subjects(), all.delivered())
	s.once("webhooks", s.world.hooked, all.delivered())
	s.once("memories", all.of("stored").subjects(), s.world.memories)
	s.checkOwners(all)
	s.checkStarts(all.of("started"))
	s.checkMoney(all)
	s.checkSchedules(all.of("ticked"), ended)
	s.checkRoom()
}

// drain waits for what is still on its way. What never comes is then reported as lost.
func (s *soak) drain(done func() bool) bool {
	for deadline := time.Now().Add(patience / 2); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// once checks that each text that was acknowledged is there under one id.
func (s *soak) once(what string, acknowledged []string, found map[string][]string) {
	lost := slices.DeleteFunc(slices.Clone(acknowledged), func(text string) bool { return len(found[text]) > 0 })
	doubled := slices.DeleteFunc(slices.Clone(acknowledged), func(text string) bool { return len(found[text]) < 2 })
	if s.t.Logf("%d %s were acknowledged; %d are lost, and %d doubled", len(acknowledged), what, len(lost), len(doubled)); len(lost)+len(doubled) > 0 || len(acknowledged) == 0 {
		s.t.Errorf("LOST OR DOUBLED %s, such as %q and %q", what, lost[:min(3, len(lost))], doubled[:min(3, len(doubled))])
	}
}

// checkOwners looks for two runs at once, for a former owner's write, and for mail that came again after its acknowledgement.
func (s *soak) checkOwners(all notes) {
	starts, handled := map[string]note{}, map[string]time.Time{}
	for _, n := range all {
		switch last := starts[n.slot]; {
		case n.what == "got" && strings.HasPrefix(n.about[0], "late-"):
			s.t.Errorf("NOT FENCED: at %s, %s came from a former run", s.at(n), n.about[0])
		case n.what == "overlap" && (n.entity != "rover" || !slices.ContainsFunc(s.faults, func(f fault) bool { return f.overlaps && f.covers(n.at) })):
			s.t.Errorf("RUN TWICE OR ORPHANED: at %s, %s found its lock taken", s.at(n), n.slot)
		case n.what == "started":
			starts[n.slot] = n
		case n.what == "wrote" && n.run != last.run && n.about[0] > fmt.Sprint(last.at.UnixMilli()):
			s.t.Errorf("NOT FENCED: at %s, a former run of %s wrote", s.at(n), n.slot)
		case n.what == "acked":
			handled[n.about[0]] = n.at
		case n.what == "got" && !handled[n.about[1]].IsZero():
			s.t.Errorf("LOST ACKNOWLEDGEMENT: at %s, message %s came again", s.at(n), n.about[1])
		}
	}
}

func (s *soak) at(n note) time.Duration { return n.at.Sub(s.began).Round(100 * time.Millisecond) }

// checkStarts needs a fault for each start but the first.
func (s *soak) checkStarts(starts notes) {
	where, used, moved := map[string]string{}, map[time.Time]bool{}, 0
	for _, n := range starts {
		former := where[n.slot]
		if where[n.slot] = n.about[0]; former == "" || n.at.Before(s.began) {
			continue
		}
		i, movable := slices.IndexFunc(s.faults, func(f fault) bool { return f.covers(n.at) && f.victim == n.entity && !used[f.from] }), !strings.Contains(n.entity, "-")
		switch {
		case i >= 0:
			used[s.faults[i].from] = true
		case movable && slices.ContainsFunc(s.faults, func(f fault) bool { return f.covers(n.at) && f.moves && f.host.url == former }):
			moved++
		default:
			s.t.Errorf("HEALTHY AGENT KILLED: at %s, %s was started again", s.at(n), n.slot)
		}
	}
	s.t.Logf("%d faults cost %d runs of their victims, and %d of instances that lost their leases", len(s.faults), len(used), moved)
}

func (s *soak) checkMoney(all notes) {
	spent, refused := len(all.of("spent")), len(all.of("refused"))
	allowed := callBudget + len(s.world.refunds)
	if s.t.Logf("%d of %d calls were spent, and %d refused", spent, allowed, refused); spent > allowed || refused == 0 && len(s.hosts) > 1 {
		s.t.Error("BUDGET: it was exceeded, or never reached")
	}
	placed := map[int]int{}
	for _, o := range s.world.ledger {
		placed[o.Arguments.N]++
	}
	for _, n := range slices.Sorted(maps.Keys(s.world.outcomes)) {
		outcome := s.world.outcomes[n]
		if agrees := outcome == "done " && placed[n] == 1 || strings.Contains(outcome, "is expired") && placed[n] == 0; !agrees {
			s.t.Errorf("ORDER: number %d is %s, and the supplier has it %d times", n, outcome, placed[n])
		}
	}
	for n, times := range placed {
		if open := slices.Contains(slices.Collect(maps.Values(s.world.open)), n); s.world.outcomes[n] == "" && (!open || times > 1) {
			s.t.Errorf("ORDER: number %d has no outcome, and the supplier has it %d times", n, times)
		}
	}
	charged := got(s.hosts[0].rig.Budgets(s.t.Context(), "buyer", client.Page{})).must(s.t).Budgets[0].Used
	s.t.Logf("of %d orders the supplier has %d, for which %v eur were charged; %d expired", len(s.world.outcomes), len(s.world.ledger), charged, s.world.expired.Load())
	if charged != float64(3*len(s.world.ledger)) {
		s.t.Error("BUDGET: the charges are not those of the supplier's ledger")
	}
}

// checkRoom looks at the budgets of memory, as Prometheus has seen them, and at those of the logs on disk.
func (s *soak) checkRoom() {
	if most := s.gauges.value(`max(max_over_time(rig_memory_bytes{entity!="notebook", tier="episodic"}[1d]))`); !(most > 0 && most <= 4<<10) {
		s.t.Errorf("BUDGET: an entity had %v bytes of episodes", most)
	}
	for _, h := range s.hosts {
		var size int64
		for _, file := range got(filepath.Glob(h.path("data/logs/steady-" + h.name + "/*.log*"))).must(s.t) {
			if info, err := os.Stat(file); err == nil { // or it has just been dropped
				size += info.Size()
			}
		}
		if size == 0 || size > logBytes {
			s.t.Errorf("BUDGET: an agent of %s has %d bytes of logs", h.name, size)
		}
	}
}

// checkReplicas reads each node's own file. One that has missed a write numbers all later events differently.
func (s *soak) checkReplicas() {
	eventsOf := func(h *host, last int) map[int]string {
		db := got(sql.Open("sqlite", "file:"+got(filepath.Glob(h.path("data/rqlite-*/data/db.sqlite"))).must(s.t)[0]+"?mode=ro")).must(s.t)
		var ids string
		check(s.t, errors.Join(db.QueryRow(`SELECT json_group_object(seq, id) FROM (SELECT seq, id FROM events WHERE seq <= ? ORDER BY seq DESC LIMIT 500)`, last).Scan(&ids), db.Close()))
		return decode[map[int]string](s.t, []byte(ids))
	}
	last := slices.Max(slices.Collect(maps.Keys(eventsOf(s.hosts[0], math.MaxInt))))
	for _, h := range s.hosts[1:] {
		agree := func() bool { return maps.Equal(eventsOf(s.hosts[0], last), eventsOf(h, last)) }
		if !s.drain(agree) {
			s.t.Errorf("DIVERGED: up to number %d, the events of %s are not those of %s", last, h.name, s.hosts[0].name)
		}
	}
}

// checkLevels compares the last quarter of the soak with the one before. A leak raises the floor of a level,
// while a fault only adds to it for a time, as with the connections that it leaves idle.
func (s *soak) checkLevels() {
	const ofRuns = `4 * sum by (instance) (rig_entity_state{state="running"})` // which move between hosts
	quarter := time.Since(s.began).Round(4*time.Second) / 4
	for _, level := range []struct {
		name, series string
		unit, slack  float64
	}{
		{"MiB of memory", "process_resident_memory_bytes", 1 << 20, 4},
		{"descriptors", "process_open_fds - on (instance) " + ofRuns, 1, 10},
		{"goroutines", "go_goroutines", 1, 30},
		{"MiB of disk", fmt.Sprint(soakDisk, " - rig_data_dir_free_bytes"), 1 << 20, 4},
		{"MiB in the store", "rig_store_size_bytes - rig_store_free_bytes", 1 << 20, 0.25},
	} {
		floor := func(offset time.Duration) float64 {
			return s.gauges.value(fmt.Sprintf("max(quantile_over_time(0.1, (%s)[%.0fs:1s] offset %.0fs))", level.series, quarter.Seconds(), offset.Seconds()+1)) / level.unit
		}
		before, after := floor(quarter), floor(0)
		if s.t.Logf("%.1f and then %.1f %s", before, after, level.name); !(after <= before*1.1+level.slack) {
			s.t.Errorf("GROWING: the %s have not levelled off", level.name)
		}
	}
}
