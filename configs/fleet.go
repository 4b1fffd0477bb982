package configs

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/weburl"
)

// DefaultLease is the term of a movable entity's lease when nothing sets it.
const DefaultLease = Duration(30 * time.Second)

const (
	maxHosts = 100 // that one entity names
	// FleetPorts is how many ports a host uses, from that of fleet.listen up: for gossip,
	// for calls between hosts, and for the HTTP and Raft of an rqlited that Rig manages.
	FleetPorts = 4
)

// Store says where Loom and Agora are kept.
type Store struct {
	Rqlite *Rqlite `yaml:"rqlite" doc:"An rqlite cluster that you run. Default: embedded SQLite, or the cluster that rigctl fleet init sets up."`
}

// Rqlite is a cluster that Rig does not manage.
type Rqlite struct {
	URLs         []string `yaml:"urls" required:"true" doc:"Its nodes, the nearest first."`
	User         string   `yaml:"user" doc:"A user that may query and execute."`
	PasswordFile Path     `yaml:"password_file" doc:"The file that holds the user's password."`
	CAFile       Path     `yaml:"ca_file" doc:"PEM certificates to trust. Default: the system's."`
	CertFile     Path     `yaml:"cert_file" doc:"PEM certificate, if the cluster asks its clients for one."`
	KeyFile      Path     `yaml:"key_file" doc:"PEM private key of that certificate."`
}

// InTheClear reports whether a node is reached without TLS on another machine.
func (r *Rqlite) InTheClear() bool {
	return slices.ContainsFunc(r.URLs, func(text string) bool {
		u, err := url.Parse(text)
		return err == nil && u.Scheme == "http" && !isLoopback(u.Hostname())
	})
}

// Fleet says how a host finds and talks to the others.
type Fleet struct {
	Listen     string   `yaml:"listen" doc:"IP address and port for gossip. Calls between hosts use the next port, and a managed rqlited the two after that."`
	Advertise  string   `yaml:"advertise" doc:"The same as other hosts reach it, if that differs. Default: listen."`
	Join       []string `yaml:"join" doc:"Gossip addresses of other hosts, against which a new host checks its secret and its store."`
	SecretFile Path     `yaml:"secret_file" doc:"A file with any text of 32 characters or more, the same on every host. Read again at each reload."`
	Lease      Duration `yaml:"lease" min:"2s" max:"1h" doc:"How long a movable entity outlasts its host's silence. Default: 30s."`
}

// Movable reports whether the entity runs wherever its leases are held.
func (e *Entity) Movable() bool { return len(e.Hosts) > 0 }

// ParseFleetAddress reads an address for gossip.
func ParseFleetAddress(text string) (netip.AddrPort, error) {
	address, err := netip.ParseAddrPort(text)
	switch {
	case err != nil || address.Port() == 0 || address.Addr().Zone() != "":
		return address, fmt.Errorf("%.80q is not an IP address with a port; write it as in 10.0.0.5:7421", text)
	case int(address.Port())+FleetPorts > 1<<16:
		return address, fmt.Errorf("port %d is too high, since the next %d are used too", address.Port(), FleetPorts-1)
	}
	return address, nil
}

func checkStore(s *section, r *Rqlite) {
	if r == nil {
		return
	}
	for i, text := range r.URLs {
		// The URL is never shown, since it may hold a password.
		switch u, err := weburl.Parse(text, "http://127.0.0.1:4001"); {
		case err != nil:
			s.check(item("store.rqlite.urls", i), err)
		case u.Path != "" && u.Path != "/" || u.RawQuery != "" || u.Fragment != "":
			s.fail(item("store.rqlite.urls", i), "only the scheme, host and port are used; remove the rest")
		case u.User != nil && r.User != "":
			s.fail(item("store.rqlite.urls", i), "store.rqlite.user gives a login too; remove this one")
		}
	}
	if (r.User == "") != (r.PasswordFile == "") {
		s.fail("store.rqlite.user", "user and password_file go together; give both or neither")
	}
	if (r.CertFile == "") != (r.KeyFile == "") {
		s.fail("store.rqlite.cert_file", "cert_file and key_file go together; give both or neither")
	}
}

func checkFleet(s *section, f Fleet, r *Rqlite) {
	reachable := errors.New("other hosts cannot reach this address; give this machine's own, here or in fleet.advertise")
	for key, text := range map[string]string{"fleet.listen": f.Listen, "fleet.advertise": f.Advertise} {
		if address, err := ParseFleetAddress(text); text != "" && err != nil {
			s.check(key, err)
		} else if address.Addr().IsUnspecified() && (f.Advertise == "" || text == f.Advertise) {
			s.check(key, reachable)
		}
	}
	for i, text := range f.Join {
		_, err := splitAddress(text)
		s.check(item("fleet.join", i), err)
	}
	switch {
	case f.Listen == "" && (f.Advertise != "" || f.SecretFile != "" || len(f.Join) > 0):
		s.fail("fleet.listen", "this key is required; add this host's address for gossip, as in 10.0.0.5:7421")
	case r != nil && f.Listen != "" && f.SecretFile == "":
		s.fail("fleet.secret_file", "this key is required; name a file with any text of 32 characters or more, the same on every host")
	case r == nil && len(f.Join) > 0:
		s.fail("fleet.join", `these hosts would share no store; add store.rqlite.urls, or remove this key and use "rigctl fleet join"`)
	}
}

func checkHosts(s *section, e Entity) {
	for i, name := range e.Hosts {
		if s.check(item("hosts", i), ident.CheckName(name)); slices.Contains(e.Hosts[:min(i, maxHosts)], name) {
			s.fail(item("hosts", i), "%s is listed twice; remove one", name)
		}
	}
	switch {
	case len(e.Hosts) > maxHosts:
		s.fail("hosts", "an entity names at most %d hosts", maxHosts)
	case e.Movable() && len(e.After) > 0:
		s.fail("after", "an order of starts holds on one host, and this entity can move; remove after, or hosts")
	}
}
