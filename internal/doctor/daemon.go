package doctor

import (
	"crypto/tls"
	"os"
	"os/exec"
	"reflect"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/unit"
)

// renewBefore is when a certificate counts as near its end, unless that is over a third of its life.
const renewBefore = 14 * 24 * time.Hour

// Daemon judges a daemon that answers. stuck says which of its loops does not turn.
func Daemon(version string, stuck error) []Finding {
	r := report{check: "daemon"}
	if stuck != nil {
		r.add(Fail, "rigd is stuck: %s; restart it, which leaves the agents running", stuck)
	}
	return r.or("rigd %s is running", version)
}

// Programs compares the rigd that is running with the one that is installed, and looks for its keeper.
func Programs(running, rigd, keeper string) []Finding {
	r := report{check: "programs"}
	if _, err := exec.LookPath(keeper); err != nil {
		r.add(Fail, "%s is gone, or not executable, so no agent can start; install Rig again", keeper)
	}
	was, _ := os.Stat(running) // a process can always see its own
	if is, err := os.Stat(rigd); err != nil {
		r.add(Fail, "%s is gone, so no sandbox or agent CLI can start, nor rigd again; install Rig again", rigd)
	} else if !os.SameFile(was, is) {
		r.add(Warn, "%s was replaced, and the old one is still running; restart rigd, which leaves the agents running", rigd)
	}
	return r.or("rigd and rig-keeper are in place")
}

// Configuration compares the one in force with the one on disk, which is refused if it would not be accepted.
func Configuration(inForce, onDisk *configs.Config, refused error, conflicts []string) []Finding {
	r := report{check: "config"}
	if refused != nil {
		r.add(Fail, `a reload is refused, and rigd would not start again: %s; mend the file, and run "rigctl reload"`, refused)
	} else if !reflect.DeepEqual(inForce, onDisk) {
		r.add(Warn, `the file has changes that are not in force; run "rigctl reload", which says if they need a restart`)
	}
	for _, conflict := range conflicts {
		r.add(Fail, "%s; remove it from one host's file, or rename it", conflict)
	}
	for _, doubt := range inForce.Doubts() {
		r.add(Warn, "%s", doubt)
	}
	return r.or("the file is valid, and in force")
}

// Certificate judges the one that the API serves, which is nil without TLS.
func Certificate(c *tls.Certificate, now time.Time) []Finding {
	if c == nil {
		return nil
	}
	const renew = `renew tls.cert_file, and run "rigctl reload"`
	r := report{check: "tls"}
	left := c.Leaf.NotAfter.Sub(now)
	switch {
	case left < 0:
		r.add(Fail, "the certificate expired %s ago; %s", unit.Duration(-left), renew)
	case now.Before(c.Leaf.NotBefore):
		r.add(Fail, "the certificate is not valid for another %s; check this machine's clock", unit.Duration(c.Leaf.NotBefore.Sub(now)))
	case left < min(renewBefore, c.Leaf.NotAfter.Sub(c.Leaf.NotBefore)/3):
		r.add(Warn, "the certificate expires in %s; %s", unit.Duration(left), renew)
	}
	return r.or("the certificate is good for %s", unit.Duration(left))
}
