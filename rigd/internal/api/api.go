// Package api is the daemon's HTTP API. A handler parses, calls a service and
// converts the answer; the wire types are those of the client package.
//
// Every request passes the gate (gate.go), which knows its caller, and then the
// checks that all routes share (request.go), before it reaches a handler.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/metrics"
	"github.com/rig/rig/rigd/internal/roster"
	"github.com/rig/rig/rigd/internal/signin"
	"github.com/rig/rig/rigd/internal/survey"
	"github.com/rig/rig/rigd/internal/work"
	"github.com/rig/rig/watchdog"
)

// Daemon is what the API asks of the process that serves it.
type Daemon interface {
	Reload(ctx context.Context) (client.Reloaded, error)
	// Shutdown returns when the agents are gone, and the daemon exits soon after.
	Shutdown(ctx context.Context)
	// Turning returns an error if one of the daemon's own loops is stuck.
	Turning() error

	// Found and Join return when the host has begun to enter a fleet. The daemon starts afresh soon after.
	Found(ctx context.Context, listen string) error
	Join(ctx context.Context, token, listen string) error
	// Leave is like Shutdown, unless the host had not been admitted, and goes on alone.
	Leave(ctx context.Context, force bool) (alone bool, err error)
	// Kept returns the file of the embedded store that was carried over, or "".
	Kept() string
}

// Services are what the API serves.
type Services struct {
	Daemon       Daemon
	Roster       *roster.Roster
	Fleet        *fleet.Fleet
	Tokens       *identity.Tokens
	Sessions     *signin.Sessions
	Entities     *entities.Host
	Watchdog     *watchdog.Watchdog
	Capabilities *watchdog.Capabilities
	Survey       *survey.Survey
	Secrets      func(entity string) []string
	Alerts       Alerts
	Loom         *loom.Loom
	Spool        *loom.Spool
	Agora        *agora.Agora
	Work         *work.Dispatcher
	Backups      Backups
	Doctor       Doctor
	Events       journal.Reader
	HostStore    *store.Store
	Metrics      *metrics.Metrics
	Log          zerolog.Logger
	// SelfCheckHash is the hash of the token with which the host calls itself.
	SelfCheckHash string
}

// API is an [http.Handler].
type API struct {
	Services
	http.Handler
	huma    huma.API
	mux     *http.ServeMux
	gate    gate
	actions keyLocks
	hooks   hookCalls
	heavy   chan struct{} // see [API.weigh]
}

// New returns the API, with its metrics registered.
func New(s Services) *API {
	a := &API{Services: s, mux: http.NewServeMux(), gate: gate{byToken: map[string]*visits{}}, heavy: make(chan struct{}, maxHeavy)}
	a.huma = humago.New(a.mux, document())
	a.routeEntities()
	a.routeJobs()
	a.routeMemories()
	a.routeMail()
	a.routeBoard()
	a.routeAttachments()
	a.routeTasks()
	a.routeLocks()
	a.routeSchedules()
	a.routeApprovals()
	a.routePlans()
	a.routeEffects()
	a.routeBudgets()
	a.routeTranscripts()
	a.routeRoutines()
	a.routeOversight()
	a.routeHalts()
	a.routeHost()
	a.routeCapabilities()
	a.routeAlerts()
	a.routeFleet()
	a.routeHosts()
	a.routeSpecs()
	a.routeTokens()
	a.routeWatchers()
	a.routeDiscovery()
	a.routeReport()
	a.routeDoctor()
	a.routeBackups()
	a.routeConsole()
	a.routeMCP()
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "rig_http_requests_total", Help: "Requests answered, by status."}, []string{"code"})
	s.Metrics.MustRegister(requests)
	a.Handler = promhttp.InstrumentHandlerCounter(requests, http.HandlerFunc(a.serve))
	return a
}

func document() huma.Config {
	huma.ValidateStrictCasing = true // or "TEXT" would silently replace "text"
	config := huma.DefaultConfig("Rig", "1")
	config.Info.Description = "The API of rigd. Errors are RFC 9457 problems, whose type is urn:rig: and a code."
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // they would load scripts from outside, and add fields to replies
	config.RejectUnknownQueryParameters = true
	config.Transformers = []huma.Transformer{explainValidation}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	return config
}

// reply is a response with a JSON body.
type reply[T any] struct {
	Status int
	Body   T
}

// body is a request with a JSON body and no parameters.
type body[T any] struct{ Body T }

// operation describes a route given as "METHOD /path".
func operation(route, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	op := huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: -1, BodyReadTimeout: -1}
	if method == http.MethodPost {
		op.Parameters = []*huma.Param{{
			Name: "Idempotency-Key", In: "header", Schema: &huma.Schema{Type: huma.TypeString, MaxLength: new(maxKey)},
			Description: "A retry with the same key, within 24 hours, gets the first result and changes nothing.",
		}}
	}
	return op
}

func creating(op huma.Operation) huma.Operation {
	op.DefaultStatus = http.StatusCreated
	return op
}

// handle registers a route whose handler gets its caller and returns its body.
func handle[I, O any](a *API, op huma.Operation, handler func(context.Context, caller, *I) (O, error)) {
	_, takesBody := reflect.TypeFor[I]().FieldByName("Body")
	huma.Register(a.huma, op, func(ctx context.Context, in *I) (*reply[O], error) {
		if !takesBody && ctx.Value(hasFieldsKey{}) != nil {
			return nil, a.problem(ctx, fault.Invalid.Errorf("this route takes no body; its parameters go in the URL"))
		}
		out, err := handler(ctx, callerOf(ctx), in)
		if err != nil {
			return nil, a.problem(ctx, err)
		}
		status := cmp.Or(op.DefaultStatus, http.StatusOK)
		if stored, ok := any(out).(client.Stored); ok && stored.Spooled {
			status = http.StatusAccepted
		}
		return &reply[O]{status, out}, nil
	})
}

// needing returns a handler for those who may apply a verb to everything.
func needing[I, O any](verb grant.Verb, handler func(context.Context, *I) (O, error)) func(context.Context, caller, *I) (O, error) {
	return func(ctx context.Context, c caller, in *I) (out O, err error) {
		if err := c.Require(verb, grant.Everything); err != nil {
			return out, err
		}
		return handler(ctx, in)
	}
}

// done is the reply of a route that has nothing to report.
func done(err error) (client.Done, error) { return client.Done{OK: true}, err }

// then converts a service's answer.
func then[From, To any](f func(From) To) func(From, error) (To, error) {
	return func(from From, err error) (To, error) { return f(from), err }
}

// raw returns stored JSON as it is, and nothing for none.
func raw(text string) json.RawMessage {
	if text == "" {
		return nil
	}
	return json.RawMessage(text)
}

// convert maps a list, and never returns nil, so that an empty list is [] on the wire.
func convert[From, To any](list []From, f func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

// known turns the zero time, which stands for never or unknown, into null.
func known(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Millisecond))
}
