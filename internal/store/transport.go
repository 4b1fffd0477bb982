package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// silence is a request to rqlite that brought no result.
type silence struct {
	host, cause string
	// harmless is set if the request certainly changed nothing. Otherwise it may yet be applied.
	harmless bool
	// misconfigured is set if the node was reached, and waiting will not help.
	misconfigured bool
}

func (s silence) Error() string { return "rqlite at " + s.host + " " + s.cause }
func (silence) Unwrap() error   { return errUnanswered }

// Misconfigured reports whether rqlite is there, but its login, certificate or version is wrong.
func Misconfigured(err error) bool {
	s, ok := errors.AsType[silence](err)
	return ok && s.misconfigured
}

// exchange is how the transport tells a caller why a request failed, since gorqlite passes on only text.
type exchange struct{ failure *silence }

type exchangeKey struct{}

func watchExchange(ctx context.Context) (context.Context, *exchange) {
	x := &exchange{}
	return context.WithValue(ctx, exchangeKey{}, x), x
}

func (x *exchange) silence(host string, err error) silence {
	s := *cmp.Or(x.failure, &silence{cause: "failed: " + oneLine(err.Error())})
	s.host = host
	return s
}

func oneLine(text string) string {
	return fmt.Sprintf("%.200s", strings.ToValidUTF8(strings.Join(strings.Fields(text), " "), "?"))
}

// transport logs in, and stops the server from rewriting SQL, which makes replicas diverge.
type transport struct {
	*http.Transport
	login func() (user, password string)
}

func newTransport(r Rqlite) transport {
	return transport{&http.Transport{
		// A dial outlives the request that began it, so it needs limits of its own.
		DialContext: (&net.Dialer{Timeout: patience}).DialContext, TLSHandshakeTimeout: patience,
		TLSClientConfig: r.TLS, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
	}, r.Login}
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if r.URL.RawQuery += "&noparse"; t.login != nil {
		r.SetBasicAuth(t.login())
	}
	response, err := t.Transport.RoundTrip(r)
	failure := judge(response, err)
	if failure == nil {
		return response, nil
	}
	if x, ok := r.Context().Value(exchangeKey{}).(*exchange); ok {
		x.failure = failure
	}
	if err == nil {
		_ = response.Body.Close()
	}
	return nil, failure
}

// judge returns nil for a response that can be used.
func judge(response *http.Response, err error) *silence {
	wrong := func(format string, args ...any) *silence {
		return &silence{cause: fmt.Sprintf(format, args...), harmless: true, misconfigured: true}
	}
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return wrong("is not trusted (%v); name its authority in store.rqlite.ca_file", err)
	case errors.As(err, new(tls.RecordHeaderError)):
		return wrong("does not speak TLS; use an http URL")
	case network != nil && network.Op == "remote error":
		return wrong("refused this host's certificate (%v); check store.rqlite.cert_file", network.Err)
	case network != nil && network.Op == "dial":
		return &silence{cause: fmt.Sprintf("cannot be reached (%v)", network.Err), harmless: true}
	case errors.Is(err, context.DeadlineExceeded):
		return &silence{cause: "did not answer in time"}
	case err != nil:
		return &silence{cause: "did not answer (" + oneLine(err.Error()) + ")"}
	case response.StatusCode == http.StatusUnauthorized && response.Request.URL.Path == backupPath:
		return wrong("refused a backup; give store.rqlite.user the permission backup, in the file that rqlited has as -auth")
	case response.StatusCode == http.StatusUnauthorized:
		return wrong("refused the login; check store.rqlite.user and password_file, and that the user may query and execute")
	case response.StatusCode != http.StatusOK:
		text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10)) // the status says enough without it
		if strings.Contains(string(text), "leader not found") {
			return &silence{cause: "has no leader, so most of its voters may be down or cut off", harmless: true}
		}
		return &silence{cause: "answered " + response.Status + ": " + oneLine(string(text))}
	}
	if version := response.Header.Get("X-Rqlite-Version"); RqliteAge(version) < 0 {
		return wrong("is version %s, which is too old; install %s", oneLine(version), RqliteRelease)
	}
	return nil
}

// RqliteRelease is the server that Rig is tested with, and where to get it.
const RqliteRelease = "rqlite 8.43.4 from https://github.com/rqlite/rqlite/releases/tag/v8.43.4"

// RqliteAge is negative for a version before 8.43, positive for one after 8, and otherwise zero.
// A server that was built from source calls itself just "8".
func RqliteAge(version string) int {
	major, minor := 8, 43
	_, _ = fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d", &major, &minor) // what it does not say is not held against it
	return cmp.Or(cmp.Compare(major, 8), min(0, cmp.Compare(minor, 43)))
}
