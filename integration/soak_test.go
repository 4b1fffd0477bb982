package integration

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

// A soak leaves agents alone under faults, and then asks records that Rig does not write whether it kept its
// promises: the agents' own, the supplier's ledger, and Prometheus. The seed chooses the faults and their victims.

const (
	soakLease   = 10 * time.Second
	soakDisk    = 256 << 20
	tickEvery   = 3 * time.Second
	logBytes    = 64 << 10
	callBudget  = 20              // which the spenders use up again and again, since the world refunds some
	levelsAfter = 8 * time.Minute // in whose first half the retention and rqlite's log fill up
)

type soak struct {
	t       *testing.T
	random  *rand.Rand
	hosts   []*host
	dir     string // of the records
	world   *world
	gauges  *gauges
	faults  []fault
	began   time.Time
	upgrade string // the directory of another version's programs

	tickEvents map[string]client.Event // by id
}

func newSoak(t *testing.T, seed uint64) *soak {
	t.Logf("the seed is %d", seed)
	return &soak{t: t, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir(), tickEvents: map[string]client.Event{}}
}

// TestSoak is "make soak": three hosts, each with its own network, disk and rqlited.
func TestSoak(t *testing.T) {
	length, err := time.ParseDuration(os.Getenv("RIG_SOAK_FOR"))
	if err != nil {
		t.Skip(`"make soak" runs this`)
	}
	for _, need := range []string{cmp.Or(os.Getenv("RQLITED"), "rqlited"), "prometheus", "ip", "nsenter"} {
		if _, err := exec.LookPath(need); err != nil {
			t.Fatal(err)
		}
	}
	if logs := os.Getenv("RIG_SOAK_LOGS"); logs != "" {
		check(t, os.MkdirAll(logs, 0o755)) // now, and not when there is a soak to lose
	}
	if os.Getenv("RIG_TEST_INSIDE") == "" {
		buildForSoak(t, os.Getenv("RIG_SOAK_BREAK"))
	}
	if !inNamespaces(t, syscall.CLONE_NEWNET|syscall.CLONE_NEWNS) {
		return
	}
	s := newSoak(t, got(strconv.ParseUint(os.Getenv("RIG_SOAK_SEED"), 10, 64)).must(t))
	for _, command := range []string{"link set dev lo up", "link add name switch up type bridge", "address add 10.77.0.254/24 dev switch"} {
		ip(t, 0, command)
	}
	s.world, s.upgrade = newWorld(s, "10.77.0.254"), binary("soak-next")
	names := []string{"alpha", "beta", "gamma"}
	for i, name := range names {
		h := wiredHost(t, name, i+1, "")
		h.program = binary("soak/rigd")
		check(t, os.Mkdir(h.path("data"), 0o700))
		check(t, syscall.Mount("tmpfs", h.path("data"), "tmpfs", 0, fmt.Sprint("mode=700,size=", soakDisk)))
		h.configure("entities: []")
		if h.start(); i == 0 {
			h.ctl("fleet", "init")
		} else {
			h.join(s.hosts[0])
		}
		s.hosts = append(s.hosts, h)
	}
	s.hosts[0].awaitVoters(3, 3)
	s.run(length, s.fleetFaults())
	s.checkReplicas()
	if length < levelsAfter {
		t.Logf("the levels are not checked, since that takes %s", levelsAfter)
		return
	}
	s.checkLevels()
}

// TestASoakOnOneHost has one of each fault that takes neither a fleet nor namespaces.
func TestASoakOnOneHost(t *testing.T) {
	program(t, "prometheus")
	t.Parallel()
	s := newSoak(t, 1)
	s.world, s.hosts = newWorld(s, storetest.Loopback()), []*host{newHost(t, "entities: []")}
	s.hosts[0].program = binary("plain/rigd")
	s.hosts[0].start()
	s.run(0, s.hostFaults())
}

// declare gives a host five agents of its own, and its share of fifteen instances that can move. A fleet of three has thirty.
func (s *soak) declare(h *host, first bool) {
	var names []string
	for _, h := range s.hosts {
		names = append(names, h.name)
	}
	movable := fmt.Sprintf("hosts: [%s], lease: %s, instances: %d", strings.Join(names, ", "), soakLease, len(names))
	config := `watchdog: {interval: 250ms, prove_every: 2s}
loom: {every: 2s}
defaults:
  env: {RECORDS: ` + s.dir + `}
  stop_grace: 1s
  logs: {max_bytes: ` + fmt.Sprint(logBytes) + `}
  restart: {cooldown: 100ms, max_cooldown: 1s, limit: 1000}
  inbox: {max_attempts: 100}
  memory: {episodic: {max_bytes: 4KiB}, history: {max_bytes: 4KiB}, summary: {max_bytes: 4KiB}}
x-well: &well
  wedge: {grace: 1s, cpu: {above: 25%, for: 3s}, rss: {above: 100MiB, for: 500ms}, frozen_for: 1s}
  capabilities: [{name: alive, within: 5s}]
entities:
- {<<: *well, name: writer-a-HOST, command: [drudge, writer], grants: [default, "memory.write:notebook"]}
- {<<: *well, name: writer-b-HOST, command: [drudge, writer], grants: [default, "memory.write:notebook"]}
- {<<: *well, name: steady-HOST, command: [drudge, steady]}
- {<<: *well, name: sickly-HOST, command: [drudge, steady]}
- {name: ticked-HOST, mode: on-demand, command: [drudge, ticked], input: body, caps: {runs_per_hour: off}, schedules: [{name: tick, every: ` + tickEvery.String() + `}]}
- {<<: *well, name: reader, command: [drudge, reader], MOVABLE}
- {<<: *well, name: rover, command: [drudge, rover], MOVABLE}
- {<<: *well, name: spender, command: [drudge, spender], budgets: [{unit: calls, limit: ` + fmt.Sprint(callBudget) + `}], MOVABLE}
- {name: clerk, mode: on-demand, command: [drudge, clerk], input: body, caps: {runs_per_hour: off}, schedules: [{name: in, webhook: {secret_file: hook}}], MOVABLE}
- name: buyer
  <<: {MOVABLE}
  runtime: native
  model: {url: "` + s.world.url + `/v1", name: tiny, timeout: 10s}
  capabilities: [{name: model, within: 2s, probe: {model: on, every: 500ms}}]
  caps: {runs_per_hour: off}
  workflows: [buy.yaml]
  budgets: [{unit: eur, limit: 10000}]
  policy: {rules: [{action: tool.order, decision: allow}]}
  reconcile: [drudge, find, "` + s.world.url + `"]
  tools:
    timeout: 10s
    http: [{name: order, description: x, url: "` + s.world.url + `", cost: {argument: eur, unit: eur}, schema: {type: object, required: [n, eur]}}]
`
	if first {
		config += "- {name: notebook, mode: external, memory: {episodic: {max_bytes: 64MiB}}}\n"
	}
	h.write("hook", hookSecret)
	h.write("buy.yaml", `version: 1
description: x
inputs: {n: {type: integer}}
budget: {eur: 3}
steps:
- {id: worth, model: classify, prompt: x, choices: ["yes"]}
- {id: gate, approve: x, within: 4s}
- {id: order, tool: order, with: {n: "${{ inputs.n }}", eur: 3}, retries: 10, backoff: 10ms}`)
	h.configure(strings.NewReplacer("HOST", h.name, "MOVABLE", movable).Replace(config))
	h.ctl("reload")
}

// run deals the faults in shuffled rounds, of which the first is always finished.
func (s *soak) run(length time.Duration, kinds []faultKind) {
	for i, h := range s.hosts {
		s.declare(h, i == 0)
	}
	s.t.Cleanup(s.tearDown)
	s.gauges = watchGauges(s.t, s.hosts)
	eventually(s.t, "every agent runs", s.healthy)
	s.began = time.Now()
	stopWorld := s.world.start()
	for round := 0; round == 0 || time.Since(s.began) < length; round++ {
		s.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		for _, kind := range kinds {
			if round == 0 || time.Since(s.began) < length && !kind.once {
				s.inflict(kind)
				s.keepTickEvents()
			}
		}
	}
	check(s.t, os.WriteFile(s.dir+"/quiet", nil, 0o644))
	stopWorld()
	s.checkRecords()
}

// healthy reports whether every host is up, and has seen each of its agents prove itself.
func (s *soak) healthy() bool {
	alive := 0
	for _, h := range s.hosts {
		metrics := h.send("", "GET /metrics", "").body
		silent := regexp.MustCompile(`(?m)^rig_capability_up\{capability="alive",.*host="` + h.name + `"\} 0$`).MatchString(metrics)
		if h.running() && !silent && strings.Contains(metrics, `rig_capability_up{capability="agora",entity="",host="`+h.name+`"} 1`) {
			alive += len(slices.DeleteFunc(strings.Split(metrics, "\n"), func(line string) bool {
				return !strings.HasPrefix(line, "rig_entity_state{") || !strings.Contains(line, `host="`+h.name+`"`) || !strings.HasSuffix(line, " 1") ||
					strings.Contains(line, `entity="_`) || !strings.Contains(line, `state="running"`) && !strings.Contains(line, `state="idle"`)
			}))
		}
	}
	return alive == 10*len(s.hosts)
}

// tearDown stops the hosts together, since the last would otherwise wait for quorum. The hosts then check that nothing is left.
func (s *soak) tearDown() {
	for _, h := range s.hosts {
		if h.running() {
			h.signal(syscall.SIGINT)
		}
	}
	for _, h := range s.hosts {
		eventually(s.t, h.name+" has shut down", func() bool { return !h.running() })
		if left := h.allProcesses(); len(left) > 0 {
			s.t.Errorf("ORPHAN: %d processes have outlived %s, such as %s", len(left), h.name, left[0].Name)
		}
		if log := os.Getenv("RIG_SOAK_LOGS"); log != "" {
			check(s.t, os.WriteFile(log+"/"+h.name+".log", []byte(h.read("rigd.log")), 0o644))
			check(s.t, os.RemoveAll(log+"/"+h.name+"-rqlite"))                             // an earlier soak's, which CopyFS would not replace
			_ = os.CopyFS(log+"/"+h.name+"-rqlite", os.DirFS(h.path("data/logs/_rqlite"))) // a lone host has none
		}
		_ = syscall.Unmount(h.path("data"), syscall.MNT_DETACH) // if it is a mount
	}
}
