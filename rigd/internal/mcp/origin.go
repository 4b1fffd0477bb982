package mcp

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/rig/rig/internal/fault"
)

// CheckOrigin refuses a request that a web page of another site may have made, as MCP requires.
func CheckOrigin(r *http.Request) error {
	scheme := "https"
	if r.TLS == nil {
		scheme = "http"
		// A page whose name has been rebound to loopback is its own origin, and only its Host shows it.
		// Over TLS the certificate stops such a page, and none can reach the Unix socket.
		if _, err := netip.ParseAddrPort(r.RemoteAddr); err == nil && !namesLoopback(r.Host) {
			return fault.Denied.Errorf("cannot serve MCP to the host name %.100q without TLS; call localhost or a loopback address, or use tls.listen", r.Host)
		}
	}
	for _, origin := range r.Header.Values("Origin") {
		if !strings.EqualFold(origin, scheme+"://"+r.Host) {
			return fault.Denied.Errorf("cannot serve MCP to a page of %.100q; use a client that is not a browser", origin)
		}
	}
	return nil
}

func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	ip, _ := netip.ParseAddr(name)
	return ip.IsLoopback() || strings.EqualFold(name, "localhost")
}
