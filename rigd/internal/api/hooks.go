package api

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/rigd/client"
)

const (
	hooksPath     = "/hooks/"
	maxHookCalls  = 16 // under way, for one webhook
	minHookSecret = 16
	maxHookSecret = 4 << 10
)

func (a *API) routeHooks() {
	const route = "POST " + hooksPath + "{entity}/{name}"
	op := operation(route, "hook", "Give an entity the work of one of its webhooks; the token is the webhook's secret, or X-Hub-Signature-256 signs the body with it")
	op.Security = []map[string][]string{{}, {"token": {}}}
	for _, name := range []string{"entity", "name"} {
		op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	op.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"*/*": {}}}
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content[client.Hooked](a, "application/json")}}
	a.huma.OpenAPI().AddOperation(&op)

	a.mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		hooked, err := a.hook(r.Context(), w, r)
		if err != nil {
			a.problem(r.Context(), err).write(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(hooked) // the caller has gone if this fails
	})
}

func (a *API) hook(ctx context.Context, w http.ResponseWriter, r *http.Request) (out client.Hooked, err error) {
	unknown := fault.Unauthenticated.Errorf("there is no such webhook, or the secret is wrong; send it as a bearer token, or sign the body in X-Hub-Signature-256")
	spec, _ := a.Roster.Spec(r.PathValue("entity"))
	i := slices.IndexFunc(spec.Schedules, func(s configs.Schedule) bool { return s.Webhook != nil && s.Name == r.PathValue("name") })
	if i < 0 {
		return out, unknown
	}
	secret, err := hookSecret(spec.Schedules[i].Webhook)
	if err != nil {
		a.Log.Warn().Err(err).Str("entity", spec.Name).Str("webhook", spec.Schedules[i].Name).Msg("cannot read a webhook's secret")
		return out, fault.Unavailable.Errorf("this host cannot read the webhook's secret; its log says why")
	}
	signature, known := r.Header.Get("X-Hub-Signature-256"), sendsSecret(r.Header, secret)
	if !known && signature == "" {
		return out, unknown
	}
	// A signed body has to be read before its caller is known, so those have places of their own.
	leave, err := a.hooks.enter(fmt.Sprint(r.URL.Path, known))
	if err != nil {
		return out, err
	}
	defer leave()
	payload, err := readBytes(w, r)
	if err != nil {
		return out, err
	} else if !known && !sameSecret(signature, sign(payload, secret)) {
		return out, unknown
	}
	ctx = a.Fleet.Shared.Fenced(journal.WithOrigin(ctx, journal.Origin{
		Host: a.Roster.Config().Host, Actor: journal.Daemon, Trace: cmp.Or(journal.TraceFrom(r.Header.Get("Traceparent")), journal.NewTrace()),
	}), a.Fleet.Fence())
	delivery := cmp.Or(r.Header.Get("Idempotency-Key"), r.Header.Get("X-Github-Delivery"), string(payload))
	out.ID, out.Repeated, err = a.Agora.Hook(ctx, &spec, spec.Schedules[i], digest(delivery), string(payload))
	return out, err
}

// hookSecret reads the file at each call, so that a new secret needs no reload.
func hookSecret(hook *configs.Webhook) (string, error) {
	text, err := textfile.Read(string(hook.SecretFile), maxHookSecret)
	secret := strings.TrimSpace(string(text))
	if err == nil && len(secret) < minHookSecret {
		err = errors.New(string(hook.SecretFile) + " holds fewer than 16 characters")
	}
	return secret, err
}

func sameSecret(given, want string) bool {
	return hmac.Equal([]byte(digest(given)), []byte(digest(want)))
}

func sendsSecret(header http.Header, secret string) bool {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && sameSecret(strings.TrimSpace(token), secret) || sameSecret(header.Get("X-Gitlab-Token"), secret)
}

func sign(payload []byte, secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(payload)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// hookCalls counts the calls under way. The zero value is ready to use.
type hookCalls struct {
	mu     sync.Mutex
	byHook map[string]int
}

func (c *hookCalls) enter(hook string) (leave func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byHook[hook] == maxHookCalls {
		return nil, fault.Busy.Errorf("this webhook has %d calls under way, which is the limit; retry shortly", maxHookCalls)
	} else if c.byHook == nil {
		c.byHook = map[string]int{}
	}
	c.byHook[hook]++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.byHook[hook]--
	}, nil
}
