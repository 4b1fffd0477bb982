// Package client is the Go API of a Rig daemon, for agents and for operators' tools.
// Its types are the HTTP API's own: the daemon serves them, and its OpenAPI
// document is generated from them.
//
// An agent that Rig runs needs no settings:
//
//	rig, err := client.FromEnv()
//	id, err := rig.Remember(ctx, client.NewMemory{Text: "the supplier ships on Fridays"})
//
// Every write carries an idempotency key, and is retried while the daemon is
// away, so a restart of rigd neither fails a call nor applies it twice.
package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/rig/rig/internal/sock"
	"github.com/rig/rig/internal/weburl"
)

// DefaultPatience is how long a call is retried unless [Client.Patience] is changed.
const DefaultPatience = 30 * time.Second

const (
	maxProblemBytes = 64 << 10
	// slowRefusal is how much of a first attempt counts against patience. The daemon takes
	// up to this long to give up on its store, and any more was a wait by design.
	slowRefusal = 3 * time.Second
)

// Client calls one daemon with one token. It is safe for concurrent use; set its
// fields before the first call.
type Client struct {
	// Patience is how long a call is retried while the daemon cannot be reached or
	// answers 503. Zero makes one attempt.
	Patience time.Duration
	// HTTP sends the requests. It has no timeout, since some calls wait by design;
	// bound a call with its context.
	HTTP *http.Client

	base, shown, token string
}

// New returns a client for the daemon at address: "https://HOST:PORT",
// "http://" on loopback, or "unix://" and the path of its socket.
func New(address, token string) (*Client, error) {
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext, TLSHandshakeTimeout: 5 * time.Second,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
	}
	c := &Client{
		Patience: DefaultPatience, HTTP: &http.Client{Transport: transport},
		base: strings.TrimRight(address, "/"), shown: address, token: strings.TrimSpace(token),
	}
	if strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token holds characters that no token has; copy it again")
	}
	if path, ok := strings.CutPrefix(address, "unix://"); ok {
		c.base = "http://rigd"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return sock.Dial(ctx, path) }
		return c, nil
	}
	u, err := weburl.Parse(address, "http://127.0.0.1:7420")
	if err != nil {
		return nil, fmt.Errorf("%q is not a daemon's URL: %w", address, err)
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && u.Hostname() != "localhost" && !ip.IsLoopback() {
		return nil, fmt.Errorf("%s is not on loopback, so the token would cross the network in the clear; use https", u.Host)
	}
	return c, nil
}

// FromEnv returns a client for RIG_URL and RIG_TOKEN, which every run is given.
func FromEnv() (*Client, error) {
	address, token := os.Getenv("RIG_URL"), os.Getenv("RIG_TOKEN")
	if address == "" || token == "" {
		return nil, errors.New("RIG_URL and RIG_TOKEN must both be set")
	}
	return New(address, token)
}

// Close releases idle connections.
func (c *Client) Close() { c.HTTP.CloseIdleConnections() }

type keyKey struct{}

// WithIdempotencyKey sets the key of the write made under ctx. Use it to make
// a write safe to repeat across restarts of the caller, for 24 hours.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, keyKey{}, key)
}

// Problem is the daemon's refusal of a call, as RFC 9457 has it.
type Problem struct {
	Type   string `json:"type"` // "urn:rig:" and a code such as not_found
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// StatusOf returns the HTTP status of a call's error, or zero if the daemon gave none.
func StatusOf(err error) int {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.Status
	}
	return 0
}

type request struct {
	method, path string
	query        query
	body         any
	stream       io.Reader   // JSON Lines, in place of a body; it cannot be sent twice
	content      []byte      // bytes of any kind, in place of a body
	repeatable   bool        // harmless to apply twice, so it needs no key
	rpc          http.Header // the headers of a JSON-RPC message, whose refusal in JSON is an answer too
}

func call[T any](ctx context.Context, c *Client, r request) (result T, err error) {
	err = c.do(ctx, r, func(body io.Reader) error {
		text, err := io.ReadAll(body)
		if err != nil {
			return unreachable{err}
		}
		if len(text) > 0 && json.Unmarshal(text, &result) != nil {
			return fmt.Errorf("%s did not answer as a Rig daemon does; check the URL", c.shown)
		}
		return nil
	})
	return result, err
}

// unreachable marks an error after which the daemon may or may not have acted.
type unreachable struct{ error }

func (u unreachable) Unwrap() error { return u.error }

func (c *Client) do(ctx context.Context, r request, read func(io.Reader) error) error {
	body := r.content
	if r.body != nil {
		var buffer bytes.Buffer
		encoder := json.NewEncoder(&buffer)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r.body); err != nil {
			return err
		}
		body = buffer.Bytes()
	}
	key, _ := ctx.Value(keyKey{}).(string)
	if key == "" && !r.repeatable {
		key = rand.Text()
	}
	var giveUp time.Time
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		began := time.Now()
		err := c.attempt(ctx, r, body, key, read)
		lost, away := errors.AsType[unreachable](err)
		if away {
			err = fmt.Errorf("cannot reach rigd at %s: %w", c.shown, lost.error)
		} else if StatusOf(err) != http.StatusServiceUnavailable {
			return err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(c.Patience - min(time.Since(began), slowRefusal))
		}
		if time.Until(giveUp) < pause || r.stream != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}

func (c *Client) attempt(ctx context.Context, r request, body []byte, key string, read func(io.Reader) error) error {
	target := c.base + r.path
	if len(r.query) > 0 {
		target += "?" + url.Values(r.query).Encode()
	}
	content, kind := io.Reader(bytes.NewReader(body)), "application/json"
	if r.stream != nil {
		content, kind = r.stream, "application/x-ndjson"
	} else if r.content != nil {
		kind = "application/octet-stream"
	}
	sent, err := http.NewRequestWithContext(ctx, r.method, target, content)
	if err != nil {
		return err
	}
	sent.Header.Set("Authorization", "Bearer "+c.token)
	if r.method == http.MethodPost {
		if sent.Header.Set("Content-Type", kind); key != "" {
			sent.Header.Set("Idempotency-Key", key)
		}
	}
	maps.Copy(sent.Header, r.rpc)
	response, err := c.HTTP.Do(sent)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return unreachable{failure.Err}
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices || r.rpc != nil && response.Header.Get("Content-Type") == "application/json" {
		return read(response.Body)
	}
	problem := &Problem{}
	if json.NewDecoder(io.LimitReader(response.Body, maxProblemBytes)).Decode(problem) != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("%s answered %s, and not as a Rig daemon does; check the URL", c.shown, response.Status)
	}
	problem.Status = response.StatusCode
	return problem
}
