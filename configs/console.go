package configs

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// Console is the web console.
type Console struct {
	URLs    []string `yaml:"urls" doc:"Where browsers reach it through a proxy or a tailnet, as in https://rig.example.net. Links use the first. Loopback and tls.listen need no entry."`
	Session Duration `yaml:"session" min:"1s" max:"90d" doc:"How long a sign-in lasts. Default: 7d."`
}

// SessionLife returns how long a sign-in lasts.
func (c Console) SessionLife() time.Duration { return cmp.Or(c.Session.Duration(), 7*24*time.Hour) }

func checkConsole(s *section, c *Config) {
	for i, address := range c.Console.URLs {
		origin, err := ConsoleOrigin(address)
		s.check(item("console.urls", i), err)
		c.Console.URLs[i] = origin
	}
}

// ConsoleOrigin returns an address of the console as a browser writes it in Origin.
func ConsoleOrigin(address string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSpace(address)))
	switch {
	case err == nil && u.User != nil:
		return "", fmt.Errorf("the address of %.80q holds a login; leave that out", u.Host)
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsFunc(u.Host, func(r rune) bool { return r == '*' || r > '~' }):
		return "", fmt.Errorf("%.80q is not an address for a browser; write one host in ASCII, as in https://rig.example.net", address)
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		return "", fmt.Errorf("%.80q is not on loopback, so a session would cross the network in the clear; use https", address)
	case u.RawQuery != "" || u.Fragment != "" || u.Path != "" && u.Path != "/" && strings.TrimSuffix(u.Path, "/") != "/console":
		return "", fmt.Errorf("%.80q has a path; give the console a host name or a port of its own, since all pages of one can read its session", address)
	case u.Port() != "" || strings.HasSuffix(u.Host, ":"):
		if _, err := splitAddress(u.Host); err != nil {
			return "", err
		}
	}
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, usual), nil
}
