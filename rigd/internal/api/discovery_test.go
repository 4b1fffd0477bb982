package api

import (
	"strings"
	"testing"

	"github.com/rig/rig/rigd/internal/fleet"
)

func TestAScraperIsGivenOnlyAddressesThatLeadToTheHost(t *testing.T) {
	host := func(name, gossip, tls string) fleet.Host {
		return fleet.Host{Name: name, Report: fleet.Report{Address: gossip, Listen: "127.0.0.1:7420", TLS: tls}}
	}
	local, remote := scraper{local: true, called: "127.0.0.1"}, scraper{called: "rig.example"}
	plain, secure := host("a", "192.0.2.1:7421", ""), host("a", "192.0.2.1:7421", "0.0.0.0:7443")
	for name, c := range map[string]struct {
		from  scraper
		hosts []fleet.Host
		want  string
	}{
		"alone":                        {local, []fleet.Host{host("a", "", "")}, "a=http://127.0.0.1:7420"},
		"alone, on every interface":    {remote, []fleet.Host{host("a", "", ":7443")}, "a=https://rig.example:7443"},
		"asked by another name":        {remote, []fleet.Host{secure}, "a=https://192.0.2.1:7443"},
		"asked on loopback":            {local, []fleet.Host{secure}, "a=https://192.0.2.1:7443"},
		"a peer without TLS":           {local, []fleet.Host{plain, host("b", "192.0.2.2:7421", "")}, "a=http://127.0.0.1:7420"},
		"a peer with TLS on loopback":  {local, []fleet.Host{plain, host("b", "192.0.2.2:7421", "localhost:7443")}, "a=http://127.0.0.1:7420"},
		"a peer on this machine":       {local, []fleet.Host{plain, host("b", "192.0.2.1:7431", "")}, "a=http://127.0.0.1:7420 b=http://127.0.0.1:7420"},
		"the same, from elsewhere":     {remote, []fleet.Host{secure, host("b", "192.0.2.1:7431", "")}, "a=https://192.0.2.1:7443"},
		"a peer with a name":           {remote, []fleet.Host{secure, host("b", "192.0.2.2:7421", "b.example:443")}, "a=https://192.0.2.1:7443 b=https://b.example:443"},
		"a peer on IPv6":               {remote, []fleet.Host{secure, host("b", "[2001:db8::2]:7421", "[::]:7443")}, "a=https://192.0.2.1:7443 b=https://[2001:db8::2]:7443"},
		"peers that have no addresses": {local, []fleet.Host{host("a", "", ""), host("b", "", ":7443"), host("c", "", "")}, "a=http://127.0.0.1:7420 b=https://b:7443"},
	} {
		var got []string
		for _, g := range c.from.targets(c.hosts[0], c.hosts[1:]) {
			got = append(got, g.Labels.Instance+"="+g.Labels.Scheme+"://"+g.Targets[0])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
