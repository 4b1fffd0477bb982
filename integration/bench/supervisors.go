package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/rig/rig/internal/store/storetest"
)

// site is a directory in which a supervisor keeps some copies of the program "agent" running, and their output in logs.
type site struct {
	dir   string
	names []string
	rules bool // on CPU and RSS, every second
}

// supervisor writes its configuration, and returns the commands that start it and that list its agents.
type supervisor func(site) (daemon, status []string)

func (b *bench) newSite(count int, script string) site {
	s := site{dir: must(os.MkdirTemp(b.root, ""))}
	for i := range count {
		s.names = append(s.names, fmt.Sprintf("a%04d", i))
	}
	write(s.dir+"/agent", strings.ReplaceAll(script, "$DIR", s.dir))
	return s
}

func (b *bench) rig(s site) (daemon, status []string) {
	config := "listen: " + storetest.Loopback() + ":27420\ndefaults: {command: [./agent], restart: {cooldown: 0s, limit: 100}"
	if s.rules {
		config += ", wedge: {cpu: {above: 40%, for: 3s}, rss: {above: 100MiB}}}\nwatchdog: {interval: 1s"
	}
	write(s.dir+"/rig.yaml", config+"}\nentities: [{name: "+strings.Join(s.names, "}, {name: ")+"}]")
	return []string{b.bin + "/rigd", "--config", "rig.yaml"}, []string{b.bin + "/rigctl", "--data-dir", "data", "status"}
}

// runit has a directory that was written a while ago, as at a boot.
func runit(s site) (daemon, status []string) {
	daemon, status = newRunit(s)
	check(os.Chtimes(s.dir+"/sv", time.Time{}, time.Now().Add(-time.Minute)))
	return daemon, status
}

// newRunit has one that was just written, for which runsvdir first waits a second.
func newRunit(s site) (daemon, status []string) {
	for _, name := range s.names {
		write(s.dir+"/sv/"+name+"/run", read(s.dir+"/agent"))
		write(s.dir+"/sv/"+name+"/log/run", "#!/bin/sh\nexec svlogd "+s.dir+"/logs/"+name+"\n")
		write(s.dir+"/logs/"+name+"/config", "")
	}
	return []string{"runsvdir", "-P", s.dir + "/sv"}, append([]string{"sv", "status"}, s.names...)
}

func supervisord(s site) (daemon, status []string) {
	config := "[supervisord]\nnodaemon=true\nsilent=true\nchildlogdir=" + s.dir + "\n"
	for _, name := range s.names {
		write(s.dir+"/logs/"+name+".log", "")
		config += fmt.Sprintf("[program:%s]\ncommand=%s/agent\nautorestart=true\nstartsecs=0\nredirect_stderr=true\nstdout_logfile=%[2]s/logs/%[1]s.log\n", name, s.dir)
	}
	write(s.dir+"/supervisord.conf", config)
	return []string{"supervisord", "-c", s.dir + "/supervisord.conf"}, nil
}

// monit only watches pid files, so a shell starts its agents.
func monit(s site) (daemon, status []string) {
	config := fmt.Sprintf("set daemon 1\nset log %s/monit.log\nset pidfile %[1]s/monit.pid\nset idfile %[1]s/monit.id\nset statefile %[1]s/monit.state\n", s.dir)
	write(s.dir+"/start", "#!/bin/sh\n"+s.dir+"/agent >/dev/null 2>&1 &\necho $! >"+s.dir+"/$1.pid\n")
	for _, name := range s.names {
		config += fmt.Sprintf("check process %s pidfile %s/%[1]s.pid\n start program = \"%[2]s/start %[1]s\"\n", name, s.dir) +
			" if total memory > 100 MB then alert\n if total cpu > 20% for 3 cycles then alert\n"
	}
	write(s.dir+"/monitrc", config)
	return []string{"monit", "-I", "-c", s.dir + "/monitrc"}, nil
}
