package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
)

const maxRedirects = 5

type getArguments struct {
	URL string `json:"url"`
}

type sendArguments struct {
	Method string `json:"method" jsonschema:"POST, PUT, PATCH or DELETE."`
	URL    string `json:"url"`
	Body   string `json:"body,omitempty" jsonschema:"JSON, or plain text."`
}

// allowList is the hosts that may be called. An entry without a port allows 80 and 443.
type allowList []string

func (l allowList) has(host, port string) bool {
	return slices.ContainsFunc(l, func(entry string) bool {
		name, only, err := net.SplitHostPort(entry)
		if err != nil {
			name = entry
		}
		suffix, wild := strings.CutPrefix(strings.ToLower(name), "*")
		return (port == only || only == "" && (port == "80" || port == "443")) && (strings.EqualFold(name, host) || wild && strings.HasSuffix(strings.ToLower(host), suffix))
	})
}

func (l allowList) checkURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.User != nil {
		return fmt.Errorf("%.200q is not an HTTP URL without a login", address)
	} else if !l.has(u.Hostname(), cmp.Or(u.Port(), "443")) {
		return fmt.Errorf("%.200q is not among the hosts that may be called, which are %q", u.Host, l)
	}
	return nil
}

// checkAddress is asked for each address that a name has led to. One that is not public has to be listed itself.
func (l allowList) checkAddress(name string, to netip.AddrPort) error {
	ip := to.Addr().Unmap()
	if isPublic(ip) || l.has(ip.String(), fmt.Sprint(to.Port())) || strings.EqualFold(name, "localhost") && ip.IsLoopback() {
		return nil
	}
	return fmt.Errorf("%.200q leads to %s, which is neither public nor among the hosts that may be called", name, ip)
}

func isPublic(ip netip.Addr) bool {
	// Reserved, shared, and translated to any IPv4 address.
	special := strings.Fields("0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 ::/96 64:ff9b::/32 2001::/32 2002::/16 fec0::/10")
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && ip.Zone() == "" &&
		!slices.ContainsFunc(special, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) })
}

func (l allowList) dial(ctx context.Context, network, address string) (net.Conn, error) {
	name, _, _ := net.SplitHostPort(address) // the transport made it
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(resolved)
		return cmp.Or(err, l.checkAddress(name, to))
	}}
	return dialer.DialContext(ctx, network, address)
}

func (b *Box) addWeb() {
	hosts := allowList(b.job.Spec.Native.Tools.Hosts)
	if len(hosts) == 0 {
		return
	}
	get := builtin("http_get", configs.ReadTool, fmt.Sprintf("Fetch a URL on one of %q.", hosts), func(ctx context.Context, _ Call, in getArguments) (formula.Value, error) {
		return exchange(ctx, hosts, request{method: http.MethodGet, url: in.URL})
	})
	send := builtin("http_send", configs.WriteTool, fmt.Sprintf("Send a request that changes something, to one of %q.", hosts),
		func(ctx context.Context, c Call, in sendArguments) (formula.Value, error) {
			return exchange(ctx, hosts, request{method: in.Method, url: in.URL, body: in.Body, key: c.Operation})
		})
	get.check = func(c Call) error { return hosts.checkURL(formula.Text(configs.Data(c.Arguments).Object()["url"])) }
	send.check = func(c Call) error {
		if !slices.Contains([]string{"POST", "PUT", "PATCH", "DELETE"}, formula.Text(configs.Data(c.Arguments).Object()["method"])) {
			return errors.New("method is POST, PUT, PATCH or DELETE")
		}
		return get.check(c)
	}
	b.add(get.beyondRig())
	b.add(send.beyondRig())
}

type request struct{ method, url, body, key, token string }

// exchange makes one request on a connection of its own, so that nothing sends it again. Without hosts, any address will do.
// Only a GET follows redirects.
func exchange(ctx context.Context, hosts allowList, r request) (formula.Value, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	sent, err := http.NewRequestWithContext(ctx, r.method, r.url, strings.NewReader(r.body))
	if err != nil {
		return nil, notDone{err}
	}
	r.describe(sent.Header)
	transport := &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}
	defer transport.CloseIdleConnections()
	if hosts != nil {
		transport.DialContext = hosts.dial
	}
	response, err := (&http.Client{Transport: transport, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if r.method != http.MethodGet || hosts == nil || len(before) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return hosts.checkURL(next.URL.String())
	}}).Do(sent)
	if failure, ok := errors.AsType[*url.Error](err); ok && !connected.Load() {
		return nil, notDone{noConnection{failure.Err}}
	} else if err != nil {
		return nil, noConnection{cmp.Or(errors.Unwrap(err), err)}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxRead))
	switch class := response.StatusCode / 100; {
	case class == 2 && err == nil:
		return parsed(string(text)), nil
	case class == 4:
		return nil, notDone{fmt.Errorf("HTTP %d: %s", response.StatusCode, text)}
	case err != nil:
		return nil, noConnection{err}
	}
	return nil, fmt.Errorf("HTTP %d: %s", response.StatusCode, text)
}

func (r request) describe(header http.Header) {
	if header.Set("User-Agent", configs.NativeProgram); json.Valid([]byte(r.body)) {
		header.Set("Content-Type", "application/json")
	} else if r.body != "" {
		header.Set("Content-Type", "text/plain; charset=utf-8")
	}
	if r.key != "" {
		header.Set("Idempotency-Key", r.key)
	}
	if r.token != "" {
		header.Set("Authorization", "Bearer "+r.token)
	}
}
