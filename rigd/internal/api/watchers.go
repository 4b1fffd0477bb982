package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
)

// routeWatchers adds the routes for those who watch from outside.
func (a *API) routeWatchers() {
	tokenOptional := []map[string][]string{{}, {"token": {}}}

	health := operation("GET /healthz", "health", "Say whether the daemon's own loops are turning; needs no token on loopback")
	health.Security = tokenOptional
	handle(a, health, func(context.Context, caller, *struct{}) (client.Done, error) {
		if err := a.Daemon.Turning(); err != nil {
			return done(fault.Unavailable.Errorf("%w", err))
		}
		return done(nil)
	})

	scrape := operation("GET /metrics", "metrics", "Serve the gauges to Prometheus; needs no token on loopback")
	scrape.Security = tokenOptional
	scrape.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"text/plain": {}}}}
	a.huma.OpenAPI().AddOperation(&scrape)
	a.mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if err := callerOf(r.Context()).Require(grant.Status, grant.Everything); err != nil && !isLocal(r) {
			a.problem(r.Context(), err).write(w)
			return
		}
		a.Metrics.ServeHTTP(w, r)
	})
}
