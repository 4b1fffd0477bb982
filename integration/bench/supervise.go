package main

import (
	"bytes"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	agents   = 200
	idleTime = time.Minute // in which all of a host's regular work comes round
	logLines = 1_000_000   // of 100 bytes
)

func (b *bench) restart() {
	if installed("runsvdir", "svlogd", "bash") {
		row{work: "From killing an agent to its replacement", unit: " ms", peer: "runit", target: 1}.print(b.replacement(b.rig), b.replacement(runit))
	}
}

func (b *bench) replacement(by supervisor) float64 {
	defer endAll()
	s := b.newSite(1, "#!/bin/bash\necho $$ $EPOCHREALTIME >>$DIR/starts; exec sleep 3600")
	daemon, _ := by(s)
	launch(s.dir, daemon...)
	start := func(n int) (pid int, at float64) {
		until("the agent starts", func() bool { return strings.Count(read(s.dir+"/starts"), "\n") > n })
		must(fmt.Sscan(strings.Split(read(s.dir+"/starts"), "\n")[n], &pid, &at))
		return pid, at
	}
	var took []float64
	for n := range 5 * b.rounds {
		pid, _ := start(n)
		time.Sleep(1200*time.Millisecond + rand.N(300*time.Millisecond)) // runit pauses after a run of under a second
		killed := time.Now()
		check(syscall.Kill(pid, syscall.SIGKILL))
		time.Sleep(100 * time.Millisecond)
		_, at := start(n + 1)
		took = append(took, at*1000-float64(killed.UnixMicro())/1000)
	}
	return quantile(took, 0.5)
}

// rest is how a supervisor does with agents that only sleep.
type rest struct {
	up, status, cpu float64 // milliseconds; the CPU's are for each second
	daemon, keeper  float64 // MiB
}

// atRest watches the agents for a time, and without one only starts them.
func (b *bench) atRest(by supervisor, count int, rules bool, watch time.Duration) (r rest) {
	defer endAll()
	s := b.newSite(count, "#!/bin/sh\necho >>$DIR/up; exec sleep 3600")
	s.rules = rules
	daemon, status := by(s)
	began := time.Now()
	launch(s.dir, daemon...)
	until("the agents are up", func() bool { return len(read(s.dir+"/up")) >= count })
	if r.up = milliseconds(must(os.Stat(s.dir + "/up")).ModTime().Sub(began)); watch == 0 {
		return r
	}
	time.Sleep(5 * time.Second)
	processes := supervising()
	before := cpuOf(processes)
	time.Sleep(watch)
	r.cpu = (cpuOf(processes) - before) / watch.Seconds()
	if keepers := pssOf(processes, "rig-keeper"); keepers != nil {
		r.daemon, r.keeper = quantile(pssOf(processes, "rigd"), 1), quantile(keepers, 0.5)
	}
	took := []float64{0}
	for i := 0; status != nil && i < 7*b.rounds; i++ {
		began := time.Now()
		listed := must(command(s.dir, status...).Output())
		if took = append(took[:i], milliseconds(time.Since(began))); !bytes.Contains(listed, []byte(s.names[count-1])) {
			log.Panicf("%s does not list every agent", status[0])
		}
	}
	r.status = quantile(took, 0.5)
	return r
}

func (b *bench) idle() {
	ours := b.atRest(b.rig, agents, false, idleTime)
	if installed("runsvdir", "svlogd", "sv") {
		up := func(by supervisor) func() float64 {
			return func() float64 { return b.atRest(by, agents, false, 0).up }
		}
		row{work: "200 agents up", unit: " ms", peer: "runit", target: 0.5}.print(b.inTurns(up(b.rig), up(runit)))
		row{work: "The same, just after they were declared", unit: " ms", peer: "runit", target: 0.5}.print(b.inTurns(up(b.rig), up(newRunit)))
		row{work: "The status of 200 agents", unit: " ms", peer: "runit", target: 2}.print(ours.status, b.atRest(runit, agents, false, time.Second).status)
	}
	if installed("supervisord") {
		row{work: "CPU with 200 idle agents", unit: " ms/s", peer: "supervisord", target: 1}.print(ours.cpu, b.atRest(supervisord, agents, false, idleTime).cpu)
	}
	if installed("monit") {
		row{work: "The same with rules on CPU and RSS, every second", unit: " ms/s", peer: "monit", target: 0.5}.
			print(b.atRest(b.rig, agents, true, idleTime).cpu, b.atRest(monit, agents, true, idleTime).cpu)
	}
	row{work: "PSS of `rigd` with 200 agents", unit: " MiB", peer: "its limit", target: 1}.print(ours.daemon, 45)
	row{work: "PSS of a keeper", unit: " MiB", peer: "its limit", target: 1}.print(ours.keeper, 0.6)
}

func (b *bench) logs() {
	if !installed("supervisord") {
		return
	}
	var lines bytes.Buffer
	for i := range logLines {
		fmt.Fprintf(&lines, "L%07d %s\n", i, strings.Repeat("x", 90))
	}
	write(b.root+"/lines", lines.String())
	keep := func(by supervisor, show ...string) func() float64 {
		return func() float64 {
			defer endAll()
			s := b.newSite(1, "#!/bin/sh\nmkfifo $DIR/go; read _ <$DIR/go; cat "+b.root+"/lines; echo >$DIR/done; exec sleep 3600")
			defer os.RemoveAll(s.dir)
			daemon, _ := by(s)
			launch(s.dir, daemon...)
			time.Sleep(2 * time.Second)
			processes := supervising()
			before := cpuOf(processes)
			check(os.WriteFile(s.dir+"/go", []byte("\n"), 0))
			until("the agent has printed all", func() bool { return read(s.dir+"/done") != "" })
			time.Sleep(time.Second)
			used := cpuOf(processes) - before
			if kept := bytes.Count(must(command(s.dir, show...).Output()), []byte("\n")); kept < logLines {
				log.Panic("only " + strconv.Itoa(kept) + " lines were kept")
			}
			return used
		}
	}
	row{work: "CPU to keep all of 100 MB of output", unit: " ms", peer: "supervisord", target: 1}.print(b.inTurns(
		keep(b.rig, b.bin+"/rigctl", "--data-dir", "data", "logs", "a0000", "--all"), keep(supervisord, "sh", "-c", "cat logs/*")))
}
