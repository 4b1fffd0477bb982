package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/console"
	"github.com/rig/rig/rigd/internal/fleet"
)

const beatPath = "/v1/beat"

// Limits on a request.
const (
	maxBody     = 1 << 20
	maxDepth    = 32
	maxKey      = 255
	bodyTimeout = 30 * time.Second
	// replyTimeout bounds a whole reply, and is longer than any wait. A stream renews it as it goes.
	replyTimeout = 2 * time.Hour
)

func (a *API) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(replyTimeout))
	if r.ContentLength != 0 { // net/http waits even for the body of a request that is refused
		_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	}
	// The mux would take HEAD for GET, and so make a backup or follow a stream for nobody.
	if _, pattern := a.mux.Handler(r); pattern == "" || r.Method == http.MethodHead && strings.HasPrefix(r.URL.Path, "/v1/") {
		a.noRoute(w, r)
		return
	}
	// MCP checks the token itself, a webhook has a secret of its own, and the console's pages hold no data.
	if path := r.URL.Path; path == mcpPath || strings.HasPrefix(path, hooksPath) || forConsole(path) || !strings.HasPrefix(path, "/v1/") && isLocal(r) {
		a.mux.ServeHTTP(w, r)
		return
	}
	token, err := bearer(r)
	if err != nil {
		a.problem(r.Context(), err).write(w)
		return
	}
	ctx, leave, err := a.admit(r, identity.Hash(token))
	if err != nil {
		a.problem(r.Context(), err).write(w)
		return
	}
	defer leave()
	if callerOf(ctx).session {
		if err := console.CheckCall(r, a.Roster.Config().Console.URLs); err != nil {
			a.problem(r.Context(), err).write(w)
			return
		}
	}
	a.dispatch(ctx, w, r)
}

// dispatch serves a request whose caller is in ctx.
func (a *API) dispatch(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	ctx, err := a.prepare(ctx, w, r)
	if err != nil {
		a.problem(r.Context(), err).write(w)
		return
	}
	done, err := callerOf(ctx).turns.take(ctx, turnsOf(r))
	if err != nil {
		a.problem(ctx, err).write(w)
		return
	}
	defer done()
	a.mux.ServeHTTP(w, r.WithContext(ctx))
}

func bearer(r *http.Request) (string, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", fault.Unauthenticated.Errorf(`there is no token; send "Authorization: Bearer TOKEN"`)
	}
	return strings.TrimSpace(token), nil
}

// isLocal reports whether a request came over loopback or the Unix socket. One that a proxy has
// passed on from elsewhere, or that a page makes whose name was rebound to loopback, did not.
func isLocal(r *http.Request) bool {
	from, err := netip.ParseAddrPort(r.RemoteAddr)
	proxied := cmp.Or(r.Header.Get("Forwarded"), r.Header.Get("X-Forwarded-For"), r.Header.Get("X-Real-Ip")) != ""
	return r.TLS == nil && !proxied && (err != nil || from.Addr().IsLoopback() && console.NamesLoopback(r.Host))
}

func (a *API) noRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := a.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		a.problem(r.Context(), fault.NotFound.Errorf("there is no route %.200q; GET /openapi.json lists them", r.URL.Path)).write(w)
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	newRefusal(http.StatusMethodNotAllowed, fault.Malformed, "this route takes "+strings.Join(allowed, " or ")).write(w)
}

// hasFieldsKey marks the context of a request whose body is more than an empty object.
type hasFieldsKey struct{}

// prepare checks what all routes share, and returns a context that carries the
// request's origin, fence and operation.
func (a *API) prepare(ctx context.Context, w http.ResponseWriter, r *http.Request) (context.Context, error) {
	c := callerOf(ctx)
	a.Roster.Saw(c.Name, time.Now())
	origin := journal.Origin{Host: a.Roster.Config().Host, Actor: c.Name, Run: c.runID, Trace: journal.TraceFrom(r.Header.Get("Traceparent"))}
	fence := a.Fleet.Fence()
	if c.lease() != "" {
		fence = fleet.RunFence(c.run.Entity(), c.run.Instance(), c.run.Epoch())
	}
	if ctx = journal.WithOrigin(ctx, origin); !c.forwarded && r.URL.Path != beatPath { // the calling host has done it, and a beat must not wait for a store
		ctx, c.Holder = a.Agora.Enter(ctx, c.Holder, origin, agora.Runner{Lease: c.lease(), New: c.run != nil && !c.run.Adopted()})
	}
	ctx = a.Fleet.Shared.Fenced(context.WithValue(ctx, callerKey{}, c), fence)
	if err := checkURL(r.URL); err != nil || r.Method != http.MethodPost {
		return ctx, err
	}
	if r.URL.Path == importPath || r.URL.Path == attachmentsPath {
		return context.WithValue(ctx, streamKey{}, patientReader{r.Body, http.NewResponseController(w)}), nil
	}
	text, err := readBody(w, r)
	if err != nil {
		return ctx, err
	}
	// The body is JSON whatever the header says, since curl -d calls it a form.
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(text)), int64(len(text))
	r.Header.Set("Content-Type", "application/json")
	if bytes.ContainsRune(text, ':') {
		ctx = context.WithValue(ctx, hasFieldsKey{}, true)
	}
	key := r.Header.Get("Idempotency-Key")
	if len(key) > maxKey {
		return ctx, fault.Invalid.Errorf("Idempotency-Key is %d bytes; the limit is %d", len(key), maxKey)
	} else if key == "" {
		return ctx, nil
	}
	canonical := jsontext.Value(bytes.Clone(text))
	if err := canonical.Canonicalize(); err != nil {
		return ctx, fault.Malformed.Errorf("the body is not valid JSON: %.300s", err)
	}
	c.key = key
	return store.WithOperation(context.WithValue(ctx, callerKey{}, c), store.Operation{
		ID: digest(string(c.Role), c.Name, r.URL.Path, key), Digest: digest(r.URL.Query().Encode(), string(canonical)),
	}), nil
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

// checkURL refuses what a handler would otherwise misread or silently drop.
func checkURL(u *url.URL) error {
	parameters, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return fault.Malformed.Errorf("the query is malformed (%.100s); percent-encode its values", err)
	}
	texts := []string{u.Path}
	for name, values := range parameters {
		if texts = append(texts, values...); len(values) > 1 {
			return fault.Malformed.Errorf("the parameter %.40q is given twice; give it once", name)
		}
	}
	if all := strings.Join(texts, " "); strings.Contains(all, "\x00") || strings.ToValidUTF8(all, "") != all {
		return fault.Malformed.Errorf("the URL holds a NUL character, or is not UTF-8")
	}
	return nil
}

// readBytes returns a body that is within the limits.
func readBytes(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	tooLarge := fault.TooLarge.Errorf("the body is over the limit of 1MiB")
	if r.ContentLength > maxBody {
		return nil, tooLarge
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // also of a call from another host
	text, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	switch {
	case err != nil:
		return nil, fault.Malformed.Errorf("cannot read the body: %w", err)
	case len(text) > maxBody:
		return nil, tooLarge
	}
	_ = control.SetReadDeadline(time.Time{})
	return text, nil
}

// readBody returns a body that is one JSON object. No body stands for {}.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	text, err := readBytes(w, r)
	if err != nil {
		return nil, err
	} else if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))); len(text) == 0 {
		return []byte("{}"), nil
	}
	return text, checkJSON(text)
}

// checkJSON refuses what encoding/json would accept and misread: duplicate keys and invalid UTF-8.
func checkJSON(text []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	if decoder.PeekKind() != '{' {
		return fault.Malformed.Errorf(`the body is not a JSON object; write it as in {"text": "hello"}`)
	}
	for {
		if _, err := decoder.ReadToken(); err != nil {
			return fault.Malformed.Errorf("the body is not valid JSON: %.300s", strings.TrimPrefix(err.Error(), "jsontext: "))
		}
		if decoder.StackDepth() > maxDepth {
			return fault.Malformed.Errorf("the body nests more than %d deep", maxDepth)
		}
		if decoder.StackDepth() == 0 {
			break
		}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return fault.Malformed.Errorf("text follows the body's JSON object; send one object")
	}
	return nil
}
