package api

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
)

func (a *API) routeSpecs() {
	handle(a, operation("GET /v1/specs", "specs", "List the fleet's names, and where each is declared"), needing(grant.Status, a.specs))
	handle(a, operation("POST /v1/specs", "apply", "Store specs for the whole fleet, or show what that would change"), needing(grant.Apply, a.apply))
	handle(a, operation("DELETE /v1/specs/{name}", "remove-spec", "Remove a spec that was applied, and keep its memory and mail"),
		needing(grant.Apply, func(ctx context.Context, in *byName) (client.Done, error) {
			_, err := a.Fleet.Apply(ctx, fleet.Order{Remove: []string{in.Name}})
			return done(err)
		}))
}

func (a *API) specs(_ context.Context, in *Paging) (out client.Specs, err error) {
	v := a.Fleet.View()
	out.Specs, out.Paging, err = pageOf(convert(slices.Sorted(maps.Keys(v.Specs)), func(name string) client.Spec {
		spec := v.Specs[name]
		row := client.Spec{Name: name, Source: "orphaned", Hosts: spec.Hosts, Instances: spec.Instances}
		if h, member := v.Host(spec.Source); member {
			row.Source, row.Host = "file", h.Name
		} else if spec.Source == "" {
			row.Source = "applied"
		}
		return row
	}), *in, func(s client.Spec) string { return s.Name })
	return out, err
}

func (a *API) apply(ctx context.Context, in *body[client.Application]) (client.Plan, error) {
	file := in.Body
	if err := cmp.Or(ident.CheckText("dir", file.Dir, maxBody), ident.CheckText("file", file.File, maxBody)); err != nil {
		return client.Plan{}, err
	}
	specs, err := configs.ParseApplied(cmp.Or(file.File, "text"), file.Dir, file.Text, a.Roster.Config().Fleet.Lease)
	if err != nil {
		return client.Plan{}, fault.Invalid.Errorf("nothing was changed:\n%s", strings.ToValidUTF8(err.Error(), "\uFFFD"))
	}
	for _, token := range a.Roster.People() {
		if slices.ContainsFunc(specs, func(e configs.Entity) bool { return e.Name == token }) {
			return client.Plan{}, fault.Conflict.Errorf("nothing was changed, because %s is a person's name; choose another", token)
		}
	}
	plan, err := a.Fleet.Apply(ctx, fleet.Order{Specs: specs, Prune: file.Prune, DryRun: file.DryRun, Digest: file.Digest})
	return client.Plan{Warnings: plan.Warnings, Digest: plan.Digest, Applied: !file.DryRun, Differences: convert(plan.Differences, func(d fleet.Difference) client.Difference {
		return client.Difference{Name: d.Entity, Action: string(d.Action), Changes: convert(d.Changes, func(c configs.Change) client.Change { return client.Change(c) })}
	})}, err
}
