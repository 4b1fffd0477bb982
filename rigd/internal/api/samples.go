package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/watchdog"
)

type samplesInput struct {
	Name     string `path:"name"`
	Instance int    `query:"instance" minimum:"0" doc:"Numbered from 0. Default: 0."`
}

// samples gives a series for each host on which the instance has run, since one that moves leaves its past behind.
func (a *API) samples(ctx context.Context, c caller, in *samplesInput) (client.Samples, error) {
	out := client.Samples{Series: []client.Series{}}
	if err := a.reach(c, grant.Status, in.Name); err != nil {
		return out, err
	}
	if spec, _ := a.Roster.Spec(in.Name); in.Instance >= max(spec.Instances, 1) && !c.forwarded {
		return out, fault.NotFound.Errorf("%s has no instance %d; they are numbered from 0", in.Name, in.Instance)
	}
	if points, wedges := a.Watchdog.History(in.Name, in.Instance); points != nil {
		out.Series = append(out.Series, client.Series{
			Host:    a.Roster.Config().Host,
			Samples: convert(points, func(p watchdog.Point) client.Sample { return client.Sample(p) }),
			Wedges: convert(wedges, func(w watchdog.Wedge) client.Wedge {
				return client.Wedge{At: w.At, Rule: string(w.Rule), Reason: w.Reason}
			}),
		})
	}
	others := gather(ctx, a, a.pastHostsOf(in.Name), func(ctx context.Context, rig *client.Client) (client.Samples, error) {
		return rig.Samples(ctx, in.Name, in.Instance)
	})
	for _, answer := range others.by {
		out.Series = append(out.Series, answer.Series...)
	}
	slices.SortFunc(out.Series, func(a, b client.Series) int { return cmp.Compare(a.Host, b.Host) })
	out.Silent = others.notes
	return out, nil
}
