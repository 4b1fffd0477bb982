package api

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/rigd/client"
)

const (
	hooksPath = "/hooks/"
	// maxHooks bounds the calls under way, since a signed body has to be read before its caller is known.
	maxHooks      = 32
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

	places := make(chan struct{}, maxHooks)
	a.mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
		default:
			a.problem(r.Context(), fault.Busy.Errorf("%d webhooks are under way, which is the limit; retry shortly", maxHooks)).write(w)
			return
		}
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
	payload, err := readBytes(w, r)
	if err != nil {
		return out, err
	} else if !knowsSecret(r.Header, payload, secret) {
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

func knowsSecret(header http.Header, payload []byte, secret string) bool {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(payload)
	same := func(given, want string) bool { return hmac.Equal([]byte(digest(given)), []byte(digest(want))) }
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && same(strings.TrimSpace(token), secret) || same(header.Get("X-Gitlab-Token"), secret) ||
		same(header.Get("X-Hub-Signature-256"), "sha256="+hex.EncodeToString(mac.Sum(nil)))
}
