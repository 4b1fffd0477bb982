package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/mesh"
)

// Any host answers for all by calling the same routes on the others, over the mesh. The host
// that was called knows the caller, and vouches for it in a header. A request that comes this
// way is answered for one host alone, so none is forwarded twice.

const callerHeader = "Rig-Caller"

type vouched struct {
	Holder grant.Holder `json:"holder"`
	Run    string       `json:"run,omitempty"`
}

// ServeForwarded answers a request from another host of the fleet, which the mesh has authenticated.
func (a *API) ServeForwarded(w http.ResponseWriter, r *http.Request) {
	var v vouched
	if err := json.Unmarshal([]byte(r.Header.Get(callerHeader)), &v); err != nil {
		a.problem(r.Context(), fault.Unauthenticated.Errorf("the calling host named no caller")).write(w)
		return
	}
	v.Holder.Sealed = a.Roster.Sealed()
	a.dispatch(context.WithValue(r.Context(), callerKey{}, caller{Holder: v.Holder, runID: v.Run, forwarded: true}), w, r)
}

// vouching is a transport that says for whom a host is calling.
type vouching struct {
	http.RoundTripper
	caller []byte
	trace  string
}

func (v vouching) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set(callerHeader, string(v.caller))
	r.Header.Set("Traceparent", "00-"+v.trace+"-0000000000000001-00")
	return v.RoundTripper.RoundTrip(r)
}

// peer returns a client that calls another host, which must have an address, as the caller of ctx.
func (a *API) peer(ctx context.Context, h fleet.Host) *client.Client {
	c := callerOf(ctx)
	text, _ := json.Marshal(vouched{c.Holder, c.runID}) // plain data always marshals
	rig, _ := client.New(mesh.URL(h.Address), "")       // the address was checked by the host that has it
	rig.Patience, rig.HTTP = 0, &http.Client{Transport: vouching{a.Fleet.Mesh.Client().Transport, text, journal.OriginOf(ctx).Trace}}
	return rig
}

// forward has another host do something that may take long, with the caller's idempotency key.
func forward[T any](ctx context.Context, a *API, h fleet.Host, do func(context.Context, *client.Client) (T, error)) (result T, err error) {
	if err := a.Fleet.Reach(ctx, h); err != nil {
		return result, err
	}
	result, err = do(client.WithIdempotencyKey(ctx, callerOf(ctx).key), a.peer(ctx, h))
	if refusal, ok := errors.AsType[*client.Problem](err); ok && strings.HasPrefix(refusal.Type, problemType) {
		return result, fault.Kind(strings.TrimPrefix(refusal.Type, problemType)).Errorf("%s", refusal.Detail)
	} else if err != nil {
		return result, fault.Unavailable.Errorf("host %s stopped answering, so the outcome is unknown: %w", h.Name, err)
	}
	return result, nil
}

// answers are what the other hosts said to one question.
type answers[T any] struct {
	by     map[string]T      // by the host's id
	silent map[string]string // likewise: for how long it has been silent
	notes  []string          // the same, in the order of the hosts' names
}

// gather asks other hosts at once, and gives each a short time. A request that was itself forwarded asks nobody.
func gather[T any](ctx context.Context, a *API, hosts []fleet.Host, ask func(context.Context, *client.Client) (T, error)) answers[T] {
	out := answers[T]{by: map[string]T{}, silent: map[string]string{}}
	if callerOf(ctx).forwarded {
		return out
	}
	results, errs := make([]T, len(hosts)), make([]error, len(hosts))
	var calls sync.WaitGroup
	for i, h := range hosts {
		if h.ID != a.Fleet.ID() {
			calls.Go(func() {
				errs[i] = a.Fleet.Ask(ctx, h, func(ctx context.Context) (err error) {
					results[i], err = ask(ctx, a.peer(ctx, h))
					return err
				})
			})
		}
	}
	calls.Wait()
	for i, h := range hosts {
		if errs[i] != nil {
			out.silent[h.ID], out.notes = errs[i].Error(), append(out.notes, errs[i].Error())
		} else if h.ID != a.Fleet.ID() {
			out.by[h.ID] = results[i]
		}
	}
	return out
}

// hostsOf returns the hosts on which an entity runs or may run. For no entity, that is all of them.
func (a *API) hostsOf(entity string) (hosts []fleet.Host) {
	v := a.Fleet.View()
	spec := v.Specs[entity]
	involved := map[string]bool{}
	for _, l := range v.Leases {
		involved[l.Host] = involved[l.Host] || l.Entity == entity
	}
	for _, h := range v.Hosts {
		if entity == "" || involved[h.ID] || spec != nil && spec.Concerns(h) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// pastHostsOf is hostsOf with every other host that is up, if the entity is movable: its hosts can change.
func (a *API) pastHostsOf(entity string) []fleet.Host {
	hosts := a.hostsOf(entity)
	if spec, _ := a.Roster.Spec(entity); !spec.Movable() {
		return hosts
	}
	return slices.DeleteFunc(a.hostsOf(""), func(h fleet.Host) bool {
		return !a.Fleet.Alive(h) && !slices.ContainsFunc(hosts, func(named fleet.Host) bool { return named.ID == h.ID })
	})
}

// home returns the other host to which an entity is pinned, if it is.
func (a *API) home(ctx context.Context, entity string) (fleet.Host, bool) {
	v := a.Fleet.View()
	if spec := v.Specs[entity]; spec != nil && !spec.Movable() && spec.Source != a.Fleet.ID() && !callerOf(ctx).forwarded {
		return v.Host(spec.Source)
	}
	return fleet.Host{}, false
}

// requireQuorum refuses a token from the shared store while there is no quorum, since it may have been revoked.
func (a *API) requireQuorum(c caller) error {
	if err := a.Fleet.Shared.Outage(); err != nil && c.shared {
		return fault.Unavailable.Errorf("without quorum this token may only look, stop, halt and spool; use the host's own owner token (%w)", err)
	}
	return nil
}
