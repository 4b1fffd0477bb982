package api

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/doctor"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
)

// examineWait is how long a host spends on its checks. Trying many sandboxes takes longer than [gather] allows.
const examineWait = 8 * time.Second

// Doctor examines the host.
type Doctor interface {
	// Examine reports as unknown what it has not checked when ctx ends.
	Examine(ctx context.Context, standing client.Fleet) []doctor.Finding
}

func (a *API) routeDoctor() {
	handle(a, operation("GET /v1/doctor", "doctor", "Check what commonly goes wrong, on every host"), needing(grant.Doctor, a.diagnose))
}

func (a *API) diagnose(ctx context.Context, _ *struct{}) (client.Diagnosis, error) {
	var others []fleet.Host
	if !callerOf(ctx).forwarded {
		others = a.Fleet.Others()
	}
	theirs := make([][]client.Finding, len(others))
	var calls sync.WaitGroup
	for i, h := range others {
		calls.Go(func() { theirs[i] = a.examineOther(ctx, h) })
	}
	own, err := a.examine(ctx)
	calls.Wait()
	return client.Diagnosis{
		Findings: append(own, slices.Concat(theirs...)...), Host: a.Roster.Config().Host, Version: release.Version(), Time: time.Now().UTC(),
	}, err
}

func (a *API) examine(ctx context.Context) ([]client.Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, examineWait)
	defer cancel()
	standing, err := a.fleet(ctx, callerOf(ctx), nil)
	if err != nil {
		return nil, err
	}
	findings := doctor.Of(standing.Host, a.Doctor.Examine(ctx, standing))
	if !callerOf(ctx).forwarded {
		findings = append(findings, a.compareHosts(ctx)...)
	}
	return convert(findings, func(f doctor.Finding) client.Finding { return client.Finding(f) }), nil
}

// compareHosts makes the checks that need no more than the store and gossip have told this host.
func (a *API) compareHosts(ctx context.Context) []doctor.Finding {
	config := a.Roster.Config()
	hosts := []doctor.Host{{Name: config.Host, Version: release.Version(), BacksUp: config.Backup != nil}}
	for _, h := range a.Fleet.Others() {
		hosts = append(hosts, doctor.Host{Name: h.Name, Version: h.Version, BacksUp: h.BacksUp, Skew: a.Fleet.Peer(h).Skew})
	}
	alerts, _ := a.sender(ctx)
	return slices.Concat(doctor.Clocks(hosts, fleet.MaxSkew), doctor.Versions(hosts), doctor.Backups(hosts), doctor.Alerts(alerts, config.Alerts.Notices.Heartbeat != nil))
}

func (a *API) examineOther(ctx context.Context, h fleet.Host) []client.Finding {
	if err := a.Fleet.Reach(ctx, h); err != nil {
		return []client.Finding{{
			Host: h.Name, Check: "daemon", Status: doctor.Fail, Detail: err.Error(),
			Remedy: `run "rigctl doctor" on it; if it is gone for good, run "rigctl fleet remove ` + h.Name + `"`,
		}}
	}
	ctx, cancel := context.WithTimeout(ctx, examineWait+time.Second)
	defer cancel()
	diagnosis, err := a.peer(ctx, h).Doctor(ctx)
	if err != nil {
		return []client.Finding{{Host: h.Name, Check: "daemon", Status: doctor.Unknown, Detail: "it is up, and made no checks: " + err.Error(), Remedy: `run "rigctl doctor" on it`}}
	}
	return diagnosis.Findings
}
