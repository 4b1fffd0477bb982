package mesh

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	stdlog "log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxConnections = 1024
	// A connection that has been quiet for pingAfter is pinged, so that a call which
	// may rightly take an hour still fails in seconds if its host freezes.
	pingAfter   = time.Second
	pingTimeout = 4 * time.Second
	dialTimeout = 3 * time.Second
	idleTimeout = time.Minute
)

// OpenPath is the one route that a caller without the secret may use.
const OpenPath = "/join"

type calls struct {
	listener net.Listener
	client   atomic.Pointer[http.Client]
}

// URL returns where the host with this gossip address takes calls.
func URL(gossip string) string { return "https://" + Beside(gossip, 1) }

// Beside returns the address that is n ports above another.
func Beside(address string, n int) string {
	host, port, _ := net.SplitHostPort(address) // it was checked when it was configured
	number, _ := strconv.Atoi(port)
	return net.JoinHostPort(host, strconv.Itoa(number+n))
}

func (c *calls) open(ctx context.Context, keys *Keys, gossip netip.AddrPort) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", Beside(gossip.String(), 1))
	if err != nil {
		return err
	}
	c.client.Store(newClient(keys.ClientTLS()))
	c.listener = tls.NewListener(netutil.LimitListener(listener, maxConnections), &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{"h2", "http/1.1"}, SessionTicketsDisabled: true,
		ClientAuth:     tls.RequestClientCert, // and checked at each request, since the ring can change under a connection
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return keys.certificate(), nil },
	})
	return nil
}

func (c *calls) close() {
	_ = c.listener.Close()
	c.client.Load().CloseIdleConnections()
}

// reconnect keeps new calls off the connections that were made with an old certificate. Calls under way go on.
func (c *calls) reconnect(keys *Keys) {
	c.client.Swap(newClient(keys.ClientTLS())).CloseIdleConnections()
}

func newClient(config *tls.Config) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSHandshakeTimeout: dialTimeout, TLSClientConfig: config,
		IdleConnTimeout: idleTimeout, ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
	}}
}

// Client calls the other hosts.
func (m *Mesh) Client() *http.Client { return m.calls.client.Load() }

// PinnedClient is for a host that is joining, and knows the fleet only by its pin.
func PinnedClient(pin [sha256.Size]byte) *http.Client { return newClient(pinned(pin)) }

// Serve takes the calls of other hosts until ctx ends.
func (m *Mesh) Serve(ctx context.Context, handler http.Handler) {
	server := &http.Server{
		ReadHeaderTimeout: dialTimeout, IdleTimeout: 2 * idleTimeout, ErrorLog: stdlog.New(debugLog{m.opts.Log}, "", 0),
		HTTP2: &http.HTTP2Config{SendPingTimeout: idleTimeout, PingTimeout: pingTimeout},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := m.verify(*r.TLS); err != nil && r.URL.Path != OpenPath {
				w.Header().Set("Connection", "close")
				http.Error(w, "the caller is refused: "+err.Error(), http.StatusServiceUnavailable) // its next connection may do
				return
			}
			handler.ServeHTTP(w, r)
		}),
	}
	stopped := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(stopped)
		finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveWait)
		defer cancel()
		if server.Shutdown(finishing) != nil {
			_ = server.Close()
		}
	})
	_ = server.Serve(m.calls.listener) // it ends only with the shutdown
	<-stopped
}
