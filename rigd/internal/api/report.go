package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/work"
)

const (
	reportPeriod = 24 * time.Hour
	maxQuestions = 20
	// reportWait bounds the counting in a shared store that loses its quorum meanwhile.
	reportWait = 20 * time.Second
)

type reportInput struct {
	Since time.Time `query:"since" doc:"Default: 24 hours ago."`
}

func (a *API) routeReport() {
	handle(a, operation("GET /v1/report", "report-since", "Count work done, failures and spend since a time, and what waits for a person"), a.report)
}

// report has each host count its own journal, which needs no quorum. The copy in the
// shared journal stands in for a host that is silent, or has left the fleet.
func (a *API) report(ctx context.Context, c caller, in *reportInput) (client.Report, error) {
	shown, err := a.viewer(c, "")
	if err != nil {
		return client.Report{}, err
	}
	now := time.Now()
	r := newReckoning(cmp.Or(in.Since, now.Add(-reportPeriod)), now, shown)
	if in.Since.After(now) && !c.forwarded { // another host's clock may be ahead
		return client.Report{}, fault.Invalid.Errorf("since is %s, which has yet to come; give a time in the past", in.Since.UTC().Format(time.RFC3339))
	}
	ctx = context.WithValue(ctx, callerKey{}, c) // a scheduled report comes through no gate
	own, err := a.countHost(ctx, r)
	if err != nil || c.forwarded {
		r.Journal = own
		return r.finish(), err
	}

	counted := []string{own}
	others := gather(ctx, a, a.hostsOf(""), func(ctx context.Context, rig *client.Client) (client.Report, error) {
		return rig.ReportSince(ctx, r.Since)
	})
	for _, h := range a.hostsOf("") {
		if theirs, answered := others.by[h.ID]; answered {
			counted = append(counted, theirs.Journal)
			r.addHost(theirs)
		} else if silence := others.silent[h.ID]; silence != "" {
			r.gap("%s, so its latest incidents may be missing", silence)
		}
	}

	ctx, cancel := context.WithTimeout(ctx, reportWait)
	defer cancel()
	ctx, stale := store.AllowStale(ctx)
	switch shared, err := a.readShared(ctx, c, r, counted); {
	case fault.KindOf(err) == fault.Unavailable:
		r.gap("work, spend and what waits are unknown, as are the incidents of hosts that did not answer: %v", err)
	case err != nil:
		return client.Report{}, err
	default:
		if r.addShared(shared, a.isEntity); stale() {
			r.gap("there is no quorum, so work, spend and what waits are from a replica that may be behind")
		}
	}
	return r.finish(), nil
}

func (a *API) isEntity(name string) bool {
	_, err := a.Roster.Spec(name)
	return err == nil
}

// countHost counts this host's journal, and returns its identity.
func (a *API) countHost(ctx context.Context, r *reckoning) (string, error) {
	host := a.Roster.Config().Host
	if unsaved := a.Events.Host.Flush(ctx); len(unsaved) > 0 {
		r.gap("host %s has %d events that it cannot store", host, len(unsaved))
	}
	counts, err := journal.Tally(ctx, a.HostStore, reportedEvents(), r.Since, nil)
	if err != nil {
		return "", err
	}
	horizon, err := journal.Horizon(ctx, a.HostStore, r.Until)
	if err != nil {
		return "", err
	}
	r.addEvents(counts)
	r.keptSince(horizon, fmt.Sprintf("the incidents of host %s", host))
	return journal.KnownIdentity(ctx, a.HostStore)
}

// sharedCounts is all that a report takes from the shared store. It is used whole or not at all.
type sharedCounts struct {
	events                    []journal.Count
	jobs                      []work.Tally
	outlays                   []agora.Outlay
	depths                    []agora.Depth
	approvals, effects        []agora.Question
	eventHorizon, taskHorizon time.Time
}

// readShared leaves out the copies of the journals that are counted already.
func (a *API) readShared(ctx context.Context, c caller, r *reckoning, counted []string) (s sharedCounts, err error) {
	if s.depths, err = a.Agora.Depths(ctx); err != nil { // first, since it gives up soonest
		return s, err
	}
	var readable []string
	for _, d := range s.depths {
		if r.shown(d.Name) && c.Has(grant.Actions, d.Name) {
			readable = append(readable, d.Name)
		}
	}
	var errs [6]error
	s.approvals, s.effects, errs[0] = a.Agora.Questions(ctx, readable, maxQuestions)
	s.events, errs[1] = journal.Tally(ctx, a.Events.Shared, reportedEvents(), r.Since, counted)
	s.jobs, errs[2] = a.Work.Tallies(ctx, r.Since, r.Until)
	s.outlays, errs[3] = a.Agora.Outlays(ctx, r.Since)
	s.eventHorizon, errs[4] = journal.Horizon(ctx, a.Events.Shared, r.Until)
	s.taskHorizon, errs[5] = a.Agora.TaskHorizon(ctx)
	s.jobs = slices.DeleteFunc(s.jobs, func(t work.Tally) bool { return !r.shown(t.Name) })
	s.outlays = slices.DeleteFunc(s.outlays, func(o agora.Outlay) bool { return !r.shown(o.Entity) })
	return s, cmp.Or(errs[:]...)
}
