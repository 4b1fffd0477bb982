package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/sock"
	"github.com/rig/rig/rigd/internal/api"
	"github.com/rig/rig/rigd/internal/conns"
)

const (
	// maxConnections holds for each listener, so a flood on one leaves the Unix socket to the operator.
	maxConnections = 8192
	// At exit, requests get finishWait to finish. Then those that wait by design are
	// told to retry, and replyWait later the connections are closed.
	finishWait = 200 * time.Millisecond
	replyWait  = 2 * time.Second
)

// listeners are the ways to the API: loopback, the Unix socket, and TLS if it is configured.
type listeners struct {
	all         []net.Listener
	socket      string
	certificate atomic.Pointer[tls.Certificate]
}

// connectionLimit leaves at least half of the descriptors to the keepers and the stores.
func connectionLimit() int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return maxConnections
	}
	return int(min(maxConnections, files.Cur/2))
}

func listen(ctx context.Context, c *configs.Config) (*listeners, error) {
	l := &listeners{socket: filepath.Join(string(c.DataDir), sock.Name)}
	err := l.openTCP(ctx, "listen", c.Listen, nil)
	if err == nil {
		err = l.openSocket(ctx)
	}
	if err == nil && c.TLS != nil {
		err = l.openTLS(ctx, c.TLS)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *listeners) openTCP(ctx context.Context, key, address string, secure *tls.Config) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("cannot serve the API: %w; stop what holds that address, or change %s", err, key)
	}
	if listener = conns.Limit(listener, connectionLimit()); secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	l.all = append(l.all, listener)
	return nil
}

func (l *listeners) openSocket(ctx context.Context) error {
	_ = os.Remove(l.socket) // of a rigd that was killed; the lock shows that none is alive
	return sock.Via(l.socket, func(address string) error {
		listener, err := new(net.ListenConfig).Listen(ctx, "unix", address)
		if err != nil {
			return fmt.Errorf("cannot serve the API on %s: %w", l.socket, err)
		}
		if unix, ok := listener.(*net.UnixListener); ok {
			unix.SetUnlinkOnClose(false) // the address stands for the path only during this call
		}
		l.all = append(l.all, conns.Limit(listener, connectionLimit()))
		return os.Chmod(l.socket, 0o600)
	})
}

func (l *listeners) openTLS(ctx context.Context, c *configs.TLS) error {
	certificate, err := loadCertificate(c)
	if err != nil {
		return err
	}
	l.certificate.Store(certificate)
	return l.openTCP(ctx, "tls.listen", c.Listen, &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return l.certificate.Load(), nil },
	})
}

// loadCertificate returns nil without TLS.
func loadCertificate(c *configs.TLS) (*tls.Certificate, error) {
	if c == nil {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(string(c.CertFile), string(c.KeyFile))
	if err != nil {
		return nil, fmt.Errorf("cannot load tls.cert_file %s with tls.key_file %s: %w", c.CertFile, c.KeyFile, err)
	}
	return &certificate, nil
}

func (l *listeners) close() {
	for _, listener := range l.all {
		_ = listener.Close()
	}
	_ = os.Remove(l.socket)
}

// serve answers requests until stop is called.
func (l *listeners) serve(handler *api.API, log zerolog.Logger) (stop func()) {
	server := conns.NewServer(handler)
	server.ErrorLog = stdlog.New(serverLog{log}, "", 0)
	var serving sync.WaitGroup
	for _, listener := range l.all {
		serving.Go(func() {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				log.Error().Err(err).Stringer("address", listener.Addr()).Msg("cannot accept connections")
			}
		})
	}
	return func() {
		defer time.AfterFunc(finishWait, handler.Close).Stop()
		ctx, cancel := context.WithTimeout(context.Background(), finishWait+replyWait)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
		serving.Wait()
	}
}

// serverLog takes net/http's complaints. A failed handshake is the caller's problem, and so is hanging
// up during a reply, for which huma sets a second status. Callers could fill the log with either.
type serverLog struct{ zerolog.Logger }

func (l serverLog) Write(p []byte) (int, error) {
	level, text := zerolog.WarnLevel, strings.TrimSpace(string(p))
	if strings.Contains(text, "TLS handshake error") || strings.Contains(text, "superfluous response.WriteHeader") {
		level = zerolog.DebugLevel
	}
	l.WithLevel(level).Str("detail", text).Msg("HTTP server")
	return len(p), nil
}
