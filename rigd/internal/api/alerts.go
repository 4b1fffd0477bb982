package api

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/survey"
)

// Alerts is this host's own copy of the fleet's.
type Alerts interface {
	// List names this host as the sender if it is, and otherwise none.
	List() client.Alerts
	Acknowledge(ctx context.Context, ids []string) ([]client.Alert, error)
	Silence(context.Context, client.NewSilence) (client.Silence, error)
	Unsilence(ctx context.Context, id string) error
	// Try sends each of its receivers a test.
	Try(context.Context) []client.Receiver
	// Candidates returns the hosts that may be sending.
	Candidates() []fleet.Host
}

type alertsInput struct {
	Ended bool `query:"ended" doc:"Also list the silences that have ended in the last day."`
}

type silenceInput struct {
	ID string `path:"id"`
}

func (a *API) routeAlerts() {
	handle(a, operation("GET /v1/symptoms", "symptoms", "Look at the whole fleet, and list what is wrong now"), a.symptoms)
	handle(a, operation("GET /v1/alerts", "alerts", "List the alerts that fire, and the silences"), needing(grant.Status, func(ctx context.Context, in *alertsInput) (client.Alerts, error) {
		list, _ := a.sender(ctx)
		list.Silences = slices.DeleteFunc(list.Silences, func(s client.Silence) bool { return !in.Ended && !s.Until.After(time.Now()) })
		return list, nil
	}))
	handle(a, operation("POST /v1/alerts/ack", "acknowledgeAlerts", "Stop the repeats of some alerts, or of all"),
		needing(grant.Alerts, func(ctx context.Context, in *body[client.Acknowledgement]) (client.Alerts, error) {
			return atSender(ctx, a, func(ctx context.Context, rig *client.Client) (client.Alerts, error) {
				return rig.AcknowledgeAlerts(ctx, in.Body.IDs...)
			},
				func(ctx context.Context) (list client.Alerts, err error) {
					list = client.Alerts{Silences: []client.Silence{}, Receivers: []client.Receiver{}, Sender: a.Roster.Config().Host}
					list.Alerts, err = a.Alerts.Acknowledge(ctx, in.Body.IDs)
					return list, err
				})
		}))
	handle(a, operation("POST /v1/alerts/test", "testReceivers", "Send a test to each of this host's receivers"),
		needing(grant.Alerts, func(ctx context.Context, _ *struct{}) (client.Receivers, error) {
			return once(ctx, a, func(ctx context.Context) (client.Receivers, error) {
				return client.Receivers{Receivers: a.Alerts.Try(ctx)}, nil
			})
		}))
	handle(a, creating(operation("POST /v1/silences", "silence", "Keep the alerts that match from being sent, for a time")),
		needing(grant.Alerts, func(ctx context.Context, in *body[client.NewSilence]) (client.Silence, error) {
			return atSender(ctx, a, func(ctx context.Context, rig *client.Client) (client.Silence, error) {
				return rig.Silence(ctx, in.Body)
			},
				func(ctx context.Context) (client.Silence, error) { return a.Alerts.Silence(ctx, in.Body) })
		}))
	handle(a, operation("DELETE /v1/silences/{id}", "unsilence", "End a silence"), needing(grant.Alerts, func(ctx context.Context, in *silenceInput) (client.Done, error) {
		return atSender(ctx, a, func(ctx context.Context, rig *client.Client) (client.Done, error) {
			return done(rig.Unsilence(ctx, in.ID))
		},
			func(ctx context.Context) (client.Done, error) { return done(a.Alerts.Unsilence(ctx, in.ID)) })
	}))
}

func (a *API) symptoms(ctx context.Context, c caller, _ *struct{}) (client.Symptoms, error) {
	if err := c.Require(grant.Status, grant.Everything); err != nil {
		return client.Symptoms{}, err
	}
	facts := survey.Facts{Symptoms: a.Survey.OwnSymptoms()}
	if c.forwarded {
		return client.Symptoms{Symptoms: facts.Symptoms}, nil
	}
	// The three are asked for at once, so that a silent host is waited for once.
	var asking sync.WaitGroup
	var instances client.Instances
	var capabilities client.Capabilities
	var instancesErr, capabilitiesErr error
	asking.Go(func() { instances, instancesErr = a.status(ctx, c, &Filter{}) })
	asking.Go(func() { capabilities, capabilitiesErr = a.capabilities(ctx, c, &Filter{}) })
	others := gather(ctx, a, a.hostsOf(""), func(ctx context.Context, rig *client.Client) (client.Symptoms, error) {
		found, err := rig.Symptoms(ctx)
		if client.StatusOf(err) != 0 { // it is an older Rig, and is not down
			err = nil
		}
		return found, err
	})
	asking.Wait()
	for _, h := range a.Fleet.Others() {
		facts.Symptoms = append(facts.Symptoms, others.by[h.ID].Symptoms...)
	}
	facts.Silent, facts.Instances, facts.Capabilities = others.silent, instances.Entities, capabilities.Capabilities
	return client.Symptoms{Symptoms: a.Survey.Symptoms(ctx, facts)}, cmp.Or(instancesErr, capabilitiesErr)
}

// OthersAlerts returns the copies of those other candidates that answer, by the host's name.
func (a *API) OthersAlerts(ctx context.Context) map[string]client.Alerts {
	if callerOf(ctx).Name == "" {
		ctx = context.WithValue(ctx, callerKey{}, caller{Holder: Onlooker()})
	}
	hosts, copies := a.Alerts.Candidates(), map[string]client.Alerts{}
	others := gather(ctx, a, hosts, func(ctx context.Context, rig *client.Client) (client.Alerts, error) { return rig.AlertsToCopy(ctx) })
	for _, h := range hosts {
		if list, answered := others.by[h.ID]; answered {
			copies[h.Name] = list
		}
	}
	return copies
}

// Onlooker is the daemon itself, when it looks at the fleet for its alerts and reports.
func Onlooker() grant.Holder {
	return grant.Holder{Name: journal.Daemon, Role: grant.Watcher, Grants: append(grant.Watcher.Grants(), grant.Grant{Verb: grant.Actions, Target: grant.Everything})}
}

// sender returns the alerts of the host that sends them, and that host if it is another. While none does, it returns this host's copy.
func (a *API) sender(ctx context.Context) (client.Alerts, *fleet.Host) {
	own := a.Alerts.List()
	if own.Sender != "" {
		return own, nil
	}
	copies := a.OthersAlerts(ctx)
	for _, h := range a.Fleet.Others() {
		if copies[h.Name].Sender != "" {
			return copies[h.Name], &h
		}
	}
	return own, nil
}

// atSender makes a change where it takes effect at once.
func atSender[T any](ctx context.Context, a *API, there func(context.Context, *client.Client) (T, error), here func(context.Context) (T, error)) (T, error) {
	if _, other := a.sender(ctx); other != nil {
		return forward(ctx, a, *other, there)
	}
	return once(ctx, a, here)
}
