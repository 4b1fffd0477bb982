package api

import (
	"context"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/rigd/client"
)

type execInput struct {
	Name string `path:"name"`
	Body client.Exec
}

func (a *API) routeExec() {
	op := operation("POST /v1/entities/{name}/exec", "exec", "Say how to execute a command as an entity on this machine; its token lasts while the reply is open")
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content[client.Execution](a, ndjson)}}
	huma.Register(a.huma, op, func(ctx context.Context, in *execInput) (*huma.StreamResponse, error) {
		visit, end, err := a.visit(ctx, callerOf(ctx), in)
		if err != nil {
			return nil, a.problem(ctx, err)
		}
		context.AfterFunc(ctx, end)
		out := client.Execution{Path: visit.Path, Args: visit.Args, Env: visit.Env, Dir: visit.Dir, Sandboxed: visit.Sandboxed}
		if u := visit.User; u != nil {
			out.User = &client.User{UID: u.Uid, GID: u.Gid, Groups: append([]uint32{}, u.Groups...)}
		}
		return streamOf(func(line func(client.Execution) error, pause func()) error {
			err := line(out)
			if pause(); err == nil {
				<-ctx.Done()
			}
			return err
		}), nil
	})
}

func (a *API) visit(ctx context.Context, c caller, in *execInput) (entities.Visit, func(), error) {
	if err := a.reach(c, grant.Exec, in.Name); err != nil {
		return entities.Visit{}, nil, err
	}
	spec, err := a.Roster.Spec(in.Name)
	switch home, elsewhere := a.home(ctx, in.Name); {
	case err != nil:
	case c.forwarded || in.Body.Boot != proc.Boot():
		err = fault.Conflict.Errorf("the command would run on your machine, which is not that of host %s; run rigctl there", a.Roster.Config().Host)
	case spec.Mode == configs.External:
		err = fault.Conflict.Errorf("%s is external, so it has no environment here", in.Name)
	case elsewhere:
		err = fault.Conflict.Errorf("%s runs on host %s; run rigctl there", in.Name, home.Name)
	case spec.Movable() && !slices.Contains(spec.Hosts, a.Roster.Config().Host):
		err = fault.Conflict.Errorf("%s runs on %s; run rigctl there", in.Name, strings.Join(spec.Hosts, " or "))
	case in.Body.Instance >= max(spec.Instances, 1):
		err = fault.NotFound.Errorf("%s has no instance %d; they are numbered from 0", in.Name, in.Body.Instance)
	default:
		err = a.requireQuorum(c)
	}
	if err != nil {
		return entities.Visit{}, nil, err
	}
	return a.Entities.Visit(spec, in.Body.Instance, in.Body.Command, in.Body.Terminal)
}
