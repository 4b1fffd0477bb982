package integration

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rig/rig/rigd/client"
)

// faultKind is one way in which things go wrong.
type faultKind struct {
	name string
	once bool
	do   func(*fault) // returns when the fault is over
}

// fault is one that was inflicted.
type fault struct {
	name         string
	host         *host
	from, to     time.Time
	victim       string        // the entity that it may cost one run
	ofHost       bool          // it may cost any host an election, and so a schedule its slot
	inTurns      bool          // it is of every host, each for a moment
	moves        bool          // it may cost the movable instances of its host theirs
	overlaps     bool          // a run may outlive its lease, as the promise allows
	within, seen time.Duration // by when it had to show on a gauge, and when it did
}

func (f fault) covers(t time.Time) bool { return t.After(f.from) && t.Before(f.to.Add(time.Second)) }

// inflict lets a fault last until Prometheus shows it, and then waits until all is well again.
func (s *soak) inflict(kind faultKind) {
	f := fault{name: kind.name, host: s.hosts[s.random.IntN(len(s.hosts))], from: time.Now()}
	kind.do(&f)
	eventually(s.t, "all is well again after: "+f.name, s.healthy)
	eventually(s.t, "the victim's replacement has noted its start", func() bool {
		return f.victim == "" || slices.ContainsFunc(s.notes(), func(n note) bool { return n.what == "started" && n.entity == f.victim && n.at.After(f.from) })
	})
	f.to = time.Now()
	s.t.Logf("%4.0fs  %-22s %-6s on a gauge after %4.1fs of %2.0fs, over after %4.1fs",
		f.from.Sub(s.began).Seconds(), f.name, f.host.name, f.seen.Seconds(), f.within.Seconds(), f.to.Sub(f.from).Seconds())
	s.faults = append(s.faults, f)
	time.Sleep(time.Duration(s.random.Int64N(int64(time.Second)*int64(len(s.hosts)-1) + 1)))
}

// await starts a fault, and waits for an expression to give a series, which it must not have given before.
func (s *soak) await(f *fault, within time.Duration, promQL string, start func()) {
	eventually(s.t, promQL+" is empty before the fault", func() bool { return len(s.gauges.query(promQL)) == 0 })
	f.from, f.within = time.Now(), within
	start()
	inflicted := time.Now()
	eventually(s.t, promQL+" shows: "+f.name, func() bool { return len(s.gauges.query(promQL)) > 0 })
	if f.seen = time.Since(inflicted); f.seen > within && len(s.hosts) > 1 { // one host shares its machine with other tests
		s.t.Errorf("LATE: %s took %s to show, and the deadline is %s", f.name, f.seen, within)
	}
}

// rises returns PromQL for a counter's having passed what the host says of it now.
func rises(h *host, name string, labels ...string) string {
	return fmt.Sprintf(`%s{host="%s", %s} > %s`, name, h.name, strings.Join(labels, ", "), h.metric(name, labels...))
}

func (s *soak) order(entity, what string) {
	check(s.t, errors.Join(os.WriteFile(s.dir+"/order", []byte(what), 0o644), os.Rename(s.dir+"/order", s.dir+"/"+entity+".order")))
}

func (s *soak) illness(name, rule string, within time.Duration) faultKind {
	return faultKind{name: "an agent: " + name, do: func(f *fault) {
		f.victim = "sickly-" + f.host.name
		pid, shown := f.host.pid(f.victim), rises(f.host, "rig_entity_restarts_total", `entity="`+f.victim+`"`)
		if rule != "" {
			shown = rises(f.host, "rig_entity_wedges_total", `entity="`+f.victim+`"`, `rule="`+rule+`"`)
		}
		s.await(f, within, shown, func() { s.order(f.victim, name) })
		f.host.awaitReplacement(f.victim, pid)
	}}
}

// hostFaults are those that one host can have. Each deadline is what is configured, and 3 s for a sample, a scrape and a restart.
func (s *soak) hostFaults() []faultKind {
	const slack = 3 * time.Second
	return []faultKind{
		s.illness("crash", "", slack), s.illness("leak", "rss", 2*time.Second+slack), s.illness("freeze", "frozen", 2*time.Second+slack), s.illness("spin", "cpu", 4*time.Second+slack),
		{name: "an agent: silence", do: func(f *fault) {
			s.await(f, 5*time.Second+slack, `rig_capability_up{entity="sickly-`+f.host.name+`", capability="alive"} == 0`, func() { s.order("sickly-"+f.host.name, "fall silent") })
			s.order("sickly-"+f.host.name, "speak")
		}},
		{name: "a killed keeper", do: func(f *fault) {
			f.victim = []string{"writer-a-", "steady-"}[s.random.IntN(2)] + f.host.name
			agent := identify(s.t, f.host.pid(f.victim))
			s.await(f, slack, rises(f.host, "rig_entity_restarts_total", `entity="`+f.victim+`"`), func() { check(s.t, identify(s.t, agent.Parent).Signal(syscall.SIGKILL)) })
			f.host.awaitReplacement(f.victim, agent.PID)
		}},
		s.killedDaemon("a killed daemon", 0),
		{name: "a model outage", do: func(f *fault) {
			s.await(f, 2*time.Second+slack, `rig_capability_up{entity="buyer", capability="model"} == 0`, func() { s.world.modelDown.Store(true) })
			time.Sleep(time.Duration(len(s.hosts)-1) * orderEvery)
			s.world.modelDown.Store(false)
			before := s.world.orders()
			eventually(s.t, "the buyer orders again", func() bool { // a run that was refused may be settled only now
				s.resumeBuyer(f.host)
				return s.world.orders() > before
			})
		}},
		{name: "approvals expire", do: func(f *fault) {
			before := s.world.expired.Load()
			s.await(f, orderEvery+2*time.Second+slack, `rig_approvals_oldest_age_seconds > 2`, func() { s.world.nobodyApproves.Store(true) })
			eventually(s.t, "an order is given up", func() bool { return s.world.expired.Load() > before })
			s.world.nobodyApproves.Store(false)
		}},
		{name: "dropped replies", do: func(f *fault) {
			s.await(f, orderEvery+2*time.Second+slack, `rig_effects_unknown > 0`, func() { s.world.supplierMute.Store(true) })
			time.Sleep(time.Duration(len(s.hosts)-1) * orderEvery)
			s.world.supplierMute.Store(false)
		}},
	}
}

// resumeBuyer spares the minute for which a failed model holds its account. There may be no hold.
func (s *soak) resumeBuyer(h *host) { _ = h.rig.ResumeAccount(s.t.Context(), "buyer") }

// spared returns any host but the first, whose daemon has to live long enough to show a leak.
func (s *soak) spared(f *fault) {
	if f.host == s.hosts[0] {
		f.host = s.hosts[len(s.hosts)-1]
	}
}

func (s *soak) killedDaemon(name string, down time.Duration) faultKind {
	return faultKind{name: name, do: func(f *fault) {
		s.spared(f)
		f.ofHost, f.moves = true, down > 0
		s.await(f, 3*time.Second, `up{instance="`+f.host.name+`"} == 0`, func() { f.host.end(syscall.SIGKILL) })
		time.Sleep(down)
		f.host.start()
	}}
}

func (s *soak) fleetFaults() []faultKind {
	return append(s.hostFaults(), s.killedDaemon("a daemon that stays down", soakLease+4*time.Second),
		faultKind{name: "a paused host", do: s.pause},
		faultKind{name: "a killed leader", do: func(f *fault) {
			f.ofHost, f.host = true, s.leader()
			node := identify(s.t, f.host.pid("_rqlite"))
			// Its first cooldown can pass between two scrapes, and its later ones outlast the deadline.
			down := `rig_entity_state{host="` + f.host.name + `", entity="_rqlite", state="cooling"} == 1 or ` + rises(f.host, "rig_entity_restarts_total", `entity="_rqlite"`)
			s.await(f, 3*time.Second, down, func() { check(s.t, node.Signal(syscall.SIGKILL)) })
			s.whole()
		}},
		faultKind{name: "a partition", do: func(f *fault) {
			f.ofHost, f.moves = true, true
			s.await(f, 8*time.Second, `rig_fleet_store_up{host="`+f.host.name+`"} == 0`, func() { ip(s.t, 0, "link set dev "+f.host.name+" nomaster") })
			time.Sleep(time.Until(f.from.Add(soakLease + 4*time.Second)))
			ip(s.t, 0, "link set dev "+f.host.name+" master switch")
			s.whole()
			s.resumeBuyer(f.host) // the host could not reach the model either
		}},
		faultKind{name: "a full disk", do: func(f *fault) {
			f.ofHost, f.moves = true, true
			filler := got(os.Create(f.host.path("data/filler"))).must(s.t)
			fill := func() {
				for size := 1 << 20; size >= 1<<12; size >>= 4 {
					for _, err := filler.Write(make([]byte, size)); err == nil; _, err = filler.Write(make([]byte, size)) {
						continue
					}
				}
			}
			s.await(f, 3*time.Second, `rig_data_dir_free_bytes{host="`+f.host.name+`"} < 64 * 2^20`, fill)
			for range 20 { // also what rigd frees
				time.Sleep(500 * time.Millisecond)
				fill()
			}
			check(s.t, errors.Join(filler.Close(), os.Remove(filler.Name())))
			s.whole()
		}},
		faultKind{name: "a rolling upgrade", once: true, do: func(f *fault) {
			f.ofHost, f.inTurns = true, true
			s.await(f, 3*time.Second, `count(rig_build_info{version="soak-next"}) == 3`, func() {
				for _, h := range s.hosts {
					h.end(syscall.SIGTERM)
					h.program = s.upgrade + "/rigd"
					h.start()
					s.whole()
				}
			})
		}})
}

// pause freezes a daemon and the keeper of its rover until that runs elsewhere too, and has the old run write when they thaw.
func (s *soak) pause(f *fault) {
	f.ofHost, f.moves, f.overlaps = true, true, true
	rovers := got(f.host.rig.Status(s.t.Context(), "rover", client.Page{})).must(s.t).Entities
	rover := rovers[s.random.IntN(len(rovers))]
	f.host = s.hosts[slices.IndexFunc(s.hosts, func(h *host) bool { return h.name == rover.Host })]
	_, token, _ := strings.Cut(string(got(os.ReadFile(fmt.Sprintf("/proc/%d/environ", *rover.PID))).must(s.t)), "RIG_TOKEN=")
	token, _, _ = strings.Cut(token, "\x00")
	keeper := identify(s.t, identify(s.t, *rover.PID).Parent)
	s.await(f, 3*time.Second, `up{instance="`+f.host.name+`"} == 0`, func() {
		f.host.signal(syscall.SIGSTOP)
		check(s.t, keeper.Signal(syscall.SIGSTOP))
	})
	eventually(s.t, "the rover runs elsewhere", func() bool {
		return slices.ContainsFunc(s.notes().of("started"), func(n note) bool { return n.slot == fmt.Sprint("rover/", rover.Instance) && n.at.After(f.from) })
	})
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() { s.formerWrite(f.host, token, i) })
	}
	time.Sleep(200 * time.Millisecond) // so that they wait in its socket
	f.host.signal(syscall.SIGCONT)
	writers.Wait()
	check(s.t, keeper.Signal(syscall.SIGCONT))
	s.whole()
}

func (s *soak) formerWrite(h *host, token string, n int) {
	text := fmt.Sprint("late-", s.at(note{at: time.Now()}), "-", n)
	h.send(token, "POST /v1/messages", `{"to": "reader", "body": "`+text+`"}`) // whatever it answers, a reader must never get this
}

// whole waits until the fleet could stand the next failure.
func (s *soak) whole() {
	for _, h := range s.hosts {
		h.awaitFleet(len(s.hosts))
		h.awaitVoters(len(s.hosts), len(s.hosts))
	}
}

// leader returns the host whose rqlited last logged that it leads.
func (s *soak) leader() (leader *host) {
	eventually(s.t, "an rqlited says that it leads", func() bool {
		for _, h := range s.hosts {
			if news := slices.DeleteFunc(h.output("_rqlite"), func(line string) bool { return !strings.Contains(line, "is now Leader") }); len(news) > 0 && strings.Contains(news[len(news)-1], "this node") {
				leader = h
			}
		}
		return leader != nil
	})
	return leader
}
