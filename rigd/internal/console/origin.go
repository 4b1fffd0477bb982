package console

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/rig/rig/internal/fault"
)

// NamesLoopback reports whether a Host header names this machine in a way that no DNS record can change.
func NamesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	ip, _ := netip.ParseAddr(name)
	return ip.IsLoopback() || strings.EqualFold(name, "localhost")
}

// CheckHost refuses a page whose name has been rebound to loopback. That is its own origin, so only its Host
// shows it. Over TLS the certificate stops such a page. The origins are those of console.urls.
func CheckHost(r *http.Request, origins []string) error {
	if r.TLS != nil || NamesLoopback(r.Host) || slices.Contains(origins, "https://"+strings.TrimSuffix(strings.ToLower(r.Host), ":443")) {
		return nil
	}
	return fault.Denied.Errorf("cannot serve the console to the host name %.100q; use localhost or tls.listen, or add the address of your proxy to console.urls", r.Host)
}

// CheckCall is [CheckHost] for a call of the API, which also has to come from the console's own pages.
// Another port of the same host counts as another site.
func CheckCall(r *http.Request, origins []string) error {
	own := "http://" + r.Host
	if r.TLS != nil {
		own = "https://" + r.Host
	}
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	if site != "" && site != "same-origin" {
		return fault.Denied.Errorf("only the console's own pages may use a session or a link; a program needs a token")
	} else if origin != "" && !strings.EqualFold(origin, own) && !slices.Contains(origins, origin) {
		return fault.Denied.Errorf("a page of %.100q may not use a session or a link; if that is your proxy, add it to console.urls", origin)
	}
	return CheckHost(r, origins)
}
