package api

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
)

// streamTimeout is how long a reader of logs may take no bytes.
const streamTimeout = time.Minute

// Selection names an entity, or one of its instances.
type Selection struct {
	Name     string `path:"name"`
	Instance int    `query:"instance" default:"-1" minimum:"-1" doc:"One instance, numbered from 0. Default: all."`
}

// optional turns the -1 of a parameter that was left out into nil.
func optional(n int) *int {
	if n < 0 {
		return nil
	}
	return &n
}

// Filter is the parameters of a list that can be narrowed to one entity.
type Filter struct {
	Entity string `query:"entity"`
	Paging
}

func (a *API) routeEntities() {
	handle(a, operation("GET /v1/entities", "status", "List every instance, with why it is in its state"), a.status)
	for _, verb := range []entities.Verb{entities.Start, entities.Stop, entities.Restart} {
		op := operation("POST /v1/entities/{name}/"+string(verb), string(verb), fmt.Sprintf("Order a %s, and return when it is done", verb))
		handle(a, op, func(ctx context.Context, c caller, in *Selection) (client.Instances, error) {
			return a.control(ctx, c, verb, in)
		})
	}
	handle(a, operation("GET /v1/entities/{name}/runs", "runs", "List an entity's runs, newest first"), a.runs)
	handle(a, operation("POST /v1/beat", "beat", "Report progress, from a run"), a.beat)

	logs := operation("GET /v1/entities/{name}/logs", "logs", "Stream an entity's output, one JSON object a line")
	line := a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[client.LogLine](), true, "")
	logs.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"application/x-ndjson": {Schema: line}}}}
	huma.Register(a.huma, logs, a.logs)
}

// reach returns an error unless the caller may apply verb to an entity that exists.
func (a *API) reach(c caller, verb grant.Verb, entity string) error {
	if err := c.Require(verb, entity); err != nil {
		return err
	}
	_, err := a.Roster.Spec(entity)
	return err
}

// viewer returns a test for the rows that a list of status should show.
func (a *API) viewer(c caller, entity string) (func(string) bool, error) {
	if entity != "" {
		return func(name string) bool { return name == entity }, a.reach(c, grant.Status, entity)
	}
	if !slices.ContainsFunc(c.Grants, func(g grant.Grant) bool { return g.Verb == grant.Status }) {
		return nil, c.Require(grant.Status, grant.Everything)
	}
	return func(name string) bool { return c.Has(grant.Status, name) }, nil
}

func (a *API) status(_ context.Context, c caller, in *Filter) (out client.Instances, err error) {
	shown, err := a.viewer(c, in.Entity)
	if err != nil {
		return out, err
	}
	out.Entities, out.Paging, err = pageOf(a.Instances(shown), in.Paging, func(i client.Instance) string { return fmt.Sprintf("%s %06d", i.Name, i.Instance) })
	return out, err
}

func (a *API) control(ctx context.Context, c caller, verb entities.Verb, in *Selection) (client.Instances, error) {
	if err := a.reach(c, grant.Control, in.Name); err != nil {
		return client.Instances{}, err
	}
	return once(ctx, a, func(ctx context.Context) (client.Instances, error) {
		err := a.Entities.Command(ctx, verb, in.Name, optional(in.Instance))
		return client.Instances{Entities: a.Instances(func(name string) bool { return name == in.Name })}, err
	})
}

func (a *API) runs(ctx context.Context, c caller, in *struct {
	Name string `path:"name"`
	Paging
},
) (client.Runs, error) {
	if err := a.reach(c, grant.Status, in.Name); err != nil {
		return client.Runs{}, err
	}
	records, next, err := a.Entities.History(ctx, in.Name, in.page())
	return client.Runs{Paging: client.Paging{NextCursor: next}, Runs: convert(records, func(r entities.Record) client.Run {
		return client.Run{
			ID: r.ID, Entity: r.Entity, Instance: r.Instance, PID: r.PID, StartedAt: r.StartedAt, EndedAt: known(r.EndedAt),
			Cause: r.Cause, Reason: r.Reason, ExitCode: r.ExitCode, Signal: r.Signal, DroppedBytes: r.DroppedBytes,
		}
	})}, err
}

func (a *API) beat(ctx context.Context, c caller, _ *struct{}) (client.Done, error) {
	if spec, err := a.Roster.Spec(c.Name); err == nil && spec.Mode == configs.External {
		return done(nil) // it has been seen, which is all that its beat can say
	}
	if c.run == nil {
		return done(fault.Denied.Errorf("only a run can report its own progress; use the RIG_TOKEN that the run was given"))
	}
	return once(ctx, a, func(context.Context) (client.Done, error) {
		c.run.Beat()
		return done(nil)
	})
}

type logsInput struct {
	Selection
	Tail   int  `query:"tail" default:"-1" minimum:"-1" doc:"Lines from the end. Default: all that is kept."`
	Follow bool `query:"follow" doc:"Keep the stream open for more."`
}

func (a *API) logs(ctx context.Context, in *logsInput) (*huma.StreamResponse, error) {
	if err := a.reach(callerOf(ctx), grant.Logs, in.Name); err != nil {
		return nil, a.problem(ctx, err)
	}
	if spec, _ := a.Roster.Spec(in.Name); spec.Mode == configs.External {
		return nil, a.problem(ctx, fault.Conflict.Errorf("%s is external, so Rig has none of its output", in.Name))
	} else if in.Instance >= max(spec.Instances, 1) {
		return nil, a.problem(ctx, fault.NotFound.Errorf("%s has no instance %d; they are numbered from 0", in.Name, in.Instance))
	}
	query := entities.LogQuery{Entity: in.Name, Instance: optional(in.Instance), Tail: optional(in.Tail), Follow: in.Follow}
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		_, w := humago.Unwrap(stream)
		w.Header().Set("Content-Type", "application/x-ndjson")
		out := bufio.NewWriterSize(patientWriter{w}, 32<<10)
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		err := a.Entities.Logs(ctx, query,
			func(line entities.Line) error { return encoder.Encode(client.LogLine(line)) },
			func() { _ = cmp.Or(out.Flush(), http.NewResponseController(w).Flush()) }) // the next Encode reports it
		if err != nil {
			panic(http.ErrAbortHandler) // net/http's way to break a reply off, so that it cannot pass for a whole one
		}
	}}, nil
}

// patientWriter gives each write its own deadline, so that a stream may last and a stalled reader may not.
type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(streamTimeout))
	return w.ResponseWriter.Write(p)
}
