package conns

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

const (
	maxHeaderBytes = 32 << 10
	// headerTimeout runs from the first byte of a request.
	headerTimeout = 10 * time.Second
	// idleTimeout is longer than that of common clients, so that they close first. When the server
	// does, a request may be on its way, and its sender cannot tell whether it arrived.
	idleTimeout = 2 * time.Minute
)

// NewServer returns a server for listeners made by [Limit], or for TLS on top of them.
func NewServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		ConnContext: withConn,
		ConnState: func(c net.Conn, state http.ConnState) {
			if c := beneath(c); c != nil && state == http.StateActive {
				c.used.Store(true)
			}
		},
	}
}

// beneath returns nil for a connection of another listener.
func beneath(c net.Conn) *conn {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	ours, _ := c.(*conn)
	return ours
}

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, beneath(c))
}

// Hold keeps the connection of a request open until release is called.
func Hold(ctx context.Context) (release func()) {
	c, _ := ctx.Value(connKey{}).(*conn)
	if c == nil { // the request was made within the process
		return func() {}
	}
	c.hold(1)
	return func() { c.hold(-1) }
}

// SetReadDeadline lets a connection be idle before its first request, as it may be between two. net/http
// starts headerTimeout when it accepts, but clients dial ahead, and keep in their pools what they do not need yet.
func (c *conn) SetReadDeadline(t time.Time) error {
	unused := !t.IsZero() && !c.used.Load()
	if c.silent.Store(unused); unused {
		t = time.Now().Add(idleTimeout)
	}
	return c.Conn.SetReadDeadline(t)
}

// Read starts the headerTimeout that SetReadDeadline has put off.
func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && c.silent.Swap(false) {
		// A TLS handshake has a deadline for writes too, from the accept. These fail only once it is closed.
		_, _ = c.Conn.SetReadDeadline(time.Now().Add(headerTimeout)), c.SetWriteDeadline(time.Time{})
	}
	return n, err
}
