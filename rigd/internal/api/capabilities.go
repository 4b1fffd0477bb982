package api

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/redact"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/survey"
)

const maxEvidence = 500

type proofInput struct {
	Name string `path:"name"`
	Body client.Proof
}

func (a *API) routeCapabilities() {
	handle(a, operation("GET /v1/capabilities", "capabilities", "List capabilities, with their states, evidence and root causes"), a.capabilities)
	handle(a, operation("POST /v1/capabilities/{name}/proof", "prove", "Report proof or a failure, from the entity that declares the capability"), a.prove)
}

func (a *API) capabilities(ctx context.Context, c caller, in *Filter) (out client.Capabilities, err error) {
	shown, err := a.viewer(c, in.Entity)
	if err != nil {
		return out, err
	}
	// The cause of one entity's trouble may be another's, on any host.
	asked := in.Entity
	if spec, _ := a.Roster.Spec(asked); !c.forwarded && c.Has(grant.Status, grant.Everything) && len(spec.Capabilities) > 0 {
		asked = ""
	}
	others := gather(ctx, a, a.hostsOf(asked), func(ctx context.Context, rig *client.Client) (client.Capabilities, error) {
		return rig.Capabilities(ctx, asked, client.Page{})
	})
	rows := a.Survey.Own()
	for _, page := range others.by {
		rows = append(rows, page.Capabilities...)
	}
	if !c.forwarded {
		rows = append(rows, a.Survey.Absent(others.silent, true)...)
	}
	rows = slices.DeleteFunc(rows, func(k client.Capability) bool { return !shown(k.Entity) && !c.Has(grant.Status, k.Entity) })
	rows = slices.DeleteFunc(survey.Merge(rows), func(k client.Capability) bool { return !shown(k.Entity) })
	out.Silent = others.notes
	out.Capabilities, out.Paging, err = pageOf(append([]client.Capability{}, rows...), in.Paging, survey.Key)
	return out, err
}

func (a *API) prove(ctx context.Context, c caller, in *proofInput) (client.Done, error) {
	p := in.Body
	switch err := cmp.Or(ident.CheckText("evidence", p.Evidence, maxEvidence), ident.CheckText("failure", p.Failure, maxEvidence)); {
	case c.Role != grant.Entity:
		return done(fault.Denied.Errorf("only the entity that declares a capability can prove it; use that entity's token"))
	case err != nil:
		return done(err)
	case p.Failure != "" && (p.Evidence != "" || strings.TrimSpace(p.Failure) == ""):
		return done(fault.Invalid.Errorf("give either evidence that it works, or a failure that says why it does not"))
	}
	if home, elsewhere := a.prover(ctx, c); elsewhere {
		return forward(ctx, a, home, func(ctx context.Context, rig *client.Client) (client.Done, error) {
			return done(rig.ReportProof(ctx, in.Name, p))
		})
	}
	return once(ctx, a, func(ctx context.Context) (client.Done, error) {
		evidence, _ := redact.Text(p.Evidence, a.Secrets(c.Name))
		failure, _ := redact.Text(p.Failure, a.Secrets(c.Name))
		return done(a.Capabilities.Report(ctx, c.Name, in.Name, evidence, failure))
	})
}

// prover returns the other host that keeps the caller's proofs, if one does. A token that is not a run's may be used on any.
func (a *API) prover(ctx context.Context, c caller) (fleet.Host, bool) {
	v := a.Fleet.View()
	if id := v.Lease(c.Name, 0).Host; id != "" && id != a.Fleet.ID() && c.run == nil && !c.forwarded {
		return v.Host(id)
	}
	return a.home(ctx, c.Name)
}
