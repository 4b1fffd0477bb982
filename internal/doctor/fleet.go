package doctor

import (
	"maps"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

// brokenSkew is the difference between clocks at which claims and approvals visibly expire too soon or too late.
const brokenSkew = 30 * time.Second

// Store is how a host stands with the shared store.
type Store struct {
	Embedded          bool
	Outage            error
	Hosts             int
	Voters, Reachable *int // nil if rqlite does not say
}

// Quorum judges whether the shared store answers, and whether it still would after a failure.
func Quorum(s Store) []Finding {
	r := report{check: "quorum"}
	switch {
	case s.Outage != nil:
		r.add(Fail, `%s; bring back a majority of the voters, and look at "rigctl fleet" and "rigctl hosts"`, s.Outage)
	case s.Embedded:
		r.add(OK, "the store is embedded, and needs none")
	case s.Voters == nil:
		r.add(Unknown, "rqlite does not say who its voters are; let Rig's user read its status")
	case *s.Reachable <= *s.Voters/2:
		r.add(Fail, "only %d of %d voters answer; bring back the others", *s.Reachable, *s.Voters)
	case *s.Reachable < *s.Voters:
		r.add(Warn, "only %d of %d voters answer; bring back the others, or remove those that are gone for good", *s.Reachable, *s.Voters)
	case *s.Voters == 1 && s.Hosts > 1:
		r.add(Warn, "%d hosts depend on one voter, and survive no failure of it; have three", s.Hosts)
	case *s.Voters%2 == 0:
		r.add(Warn, "%d voters survive no more failures than %d; add one, or remove one", *s.Voters, *s.Voters-1)
	default:
		r.add(OK, "%d of %[1]d voters answer, and %d may fail", *s.Voters, *s.Voters/2)
	}
	return r.findings
}

// Rqlite judges the way to a cluster that Rig does not manage, which is nil for any other store.
func Rqlite(c *configs.Rqlite) []Finding {
	if c == nil {
		return nil
	}
	r := report{check: "rqlite"}
	anonymous := slices.ContainsFunc(c.URLs, func(text string) bool {
		u, err := url.Parse(text)
		return err != nil || u.User == nil
	})
	if anonymous && c.User == "" && c.CertFile == "" {
		r.add(Warn, "rqlite has no password, so any agent that reaches it can read all memory and mint tokens; start it with -auth, and set store.rqlite.user and password_file")
	}
	if c.InTheClear() {
		r.add(Warn, "memory, mail and the login cross the network in the clear; use https in store.rqlite.urls")
	}
	return r.or("rigd logs in to rqlite, on loopback or over TLS")
}

// Host is what one host knows of each. Lists of them have that host first.
type Host struct {
	Name, Version string
	BacksUp       bool
	Skew          *time.Duration // how far its clock is ahead of the first's; nil if that is not known
}

// Clocks compares the others' clocks with the first host's.
func Clocks(hosts []Host, tolerated time.Duration) []Finding {
	if len(hosts) < 2 {
		return nil
	}
	r := report{check: "clock"}
	for _, h := range hosts[1:] {
		if h.Skew == nil {
			r.add(Unknown, "the clock of %s has not been measured; run this again when it has been up for a minute", h.Name)
		} else if h.Skew.Abs() > tolerated {
			direction := "ahead of"
			if *h.Skew < 0 {
				direction = "behind"
			}
			r.add(failIf(h.Skew.Abs() > brokenSkew), "the clock of %s is %s %s that of %s; run NTP on both", h.Name, unit.Duration(h.Skew.Abs()), direction, hosts[0].Name)
		}
	}
	return r.or("the clocks are within %s of that of %s", unit.Duration(tolerated), hosts[0].Name)
}

// Versions finds an upgrade that was left half done.
func Versions(hosts []Host) []Finding {
	if len(hosts) < 2 {
		return nil
	}
	r := report{check: "versions"}
	running := map[string][]string{}
	for _, h := range hosts {
		running[h.Version] = append(running[h.Version], h.Name)
	}
	if len(running) > 1 {
		var groups []string
		for _, version := range slices.Sorted(maps.Keys(running)) {
			groups = append(groups, version+" ("+listed(running[version])+")")
		}
		r.add(Warn, "the versions are mixed: %s; bring all to one, since only adjacent ones are meant to work together", strings.Join(groups, ", "))
	}
	return r.or("all are at %s", hosts[0].Version)
}

// Backups looks for a host that makes them. One is enough, since the store is shared.
func Backups(hosts []Host) []Finding {
	r := report{check: "backups"}
	var making []string
	for _, h := range hosts {
		if h.BacksUp {
			making = append(making, h.Name)
		}
	}
	if making == nil {
		r.add(Warn, `no backups are scheduled, so memory and mail are not safe from a lost disk or a mistake; add "backup:" to the configuration`)
	}
	return r.or("scheduled on %s", listed(making))
}

// Alerts judges whether anybody would hear of trouble. An outside watcher is not known to the fleet.
func Alerts(list client.Alerts, heartbeat bool) []Finding {
	r := report{check: "alerts"}
	for _, receiver := range list.Receivers {
		if receiver.Failure != "" {
			r.add(Fail, "the last delivery to %s failed: %s; check that entry of alerts.to on %s", receiver.Name, receiver.Failure, list.Sender)
		}
	}
	if len(list.Receivers) > 0 {
		return r.or("receivers: %d, of which none is known to fail", len(list.Receivers))
	} else if !heartbeat {
		r.add(Warn, `Rig sends alerts to nobody; add a receiver to alerts.to, unless Prometheus or "rigctl watch" looks on`)
	}
	return r.or("there is a heartbeat, and no receiver")
}

// Backup judges a host's own schedule, by the program of its command and by why the last try failed, if it did.
func Backup(b *configs.Backup, failure error) []Finding {
	if b == nil {
		return nil
	}
	r := report{check: "backups"}
	program := programOf(b.Command)
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(string(b.CommandDir), program)
	}
	if _, err := exec.LookPath(program); program != "" && err != nil {
		r.add(Fail, "backup.command cannot be run: %s; give its full path", err)
	} else if failure != nil {
		r.add(Fail, `the last backup failed: %s; mend that, and run "rigctl backup"`, failure)
	}
	return r.findings
}
