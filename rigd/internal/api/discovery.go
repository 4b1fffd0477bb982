package api

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
)

// scraper is where a request for targets comes from.
type scraper struct {
	local  bool   // on this machine
	called string // the name or IP address by which it reached this host
}

// Resolve implements [huma.Resolver].
func (s *scraper) Resolve(ctx huma.Context) []error {
	from, err := netip.ParseAddrPort(ctx.RemoteAddr())
	s.local, s.called = err != nil || from.Addr().IsLoopback(), hostOf(ctx.Host())
	return nil
}

func (a *API) routeDiscovery() {
	handle(a, operation("GET /v1/discovery", "discovery", "List the hosts for Prometheus's HTTP service discovery"), needing(grant.Status, a.discover))
}

// discover reads only the view, so it needs no quorum, and lists a dead host until that is removed.
func (a *API) discover(_ context.Context, s *scraper) ([]client.TargetGroup, error) {
	config := a.Roster.Config()
	self := fleet.Host{Name: config.Host, Report: fleet.Report{Address: a.Fleet.Address, Listen: config.Listen}} // it may not be in the view yet
	if config.TLS != nil {
		self.TLS = config.TLS.Listen
	}
	return s.targets(self, a.Fleet.Others()), nil
}

// targets leaves out a host that the scraper cannot reach. To list its loopback
// address would have another machine's daemon answer in its name.
//
// Every host gives the same address for a host, so a scraper that asks several scrapes each once.
func (s *scraper) targets(self fleet.Host, others []fleet.Host) (groups []client.TargetGroup) {
	groups = []client.TargetGroup{}
	for i, h := range append([]fleet.Host{self}, others...) {
		ip, name, beside := hostOf(h.Address), h.Name, false
		if i == 0 {
			name, beside = s.called, true
		} else if ip != "" {
			beside = ip == hostOf(self.Address) || isLoopback(ip)
		}
		address, scheme := h.Listen, "http"
		if at, port, err := net.SplitHostPort(h.TLS); err == nil {
			if at == "" || net.ParseIP(at).IsUnspecified() {
				at = cmp.Or(ip, name)
			}
			address, scheme = net.JoinHostPort(at, port), "https"
		}
		if address != "" && (s.local && beside || scheme == "https" && !isLoopback(hostOf(address))) {
			groups = append(groups, client.TargetGroup{Targets: []string{address}, Labels: client.TargetLabels{Instance: h.Name, Scheme: scheme}})
		}
	}
	return groups
}

func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
