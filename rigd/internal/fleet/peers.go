package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/internal/mesh"
)

const (
	// answerWait is how long a host has to answer what takes it no time. It leaves room for
	// a command to end within 2 seconds. One that gossip takes for dead gets deadWait.
	answerWait = 1500 * time.Millisecond
	deadWait   = 400 * time.Millisecond
	maxMessage = 1 << 20
)

// Alive reports whether a host seems to be up. One that has no address has the benefit of the doubt.
func (f *Fleet) Alive(h Host) bool {
	return h.ID == f.id || f.Mesh == nil || h.Address == "" || f.Mesh.Peer(h.ID).Alive
}

// Steward reports whether the fleet's chores fall to this host. They are safe to do twice, so a hint decides.
func (f *Fleet) Steward() bool {
	_, other := f.OtherSteward()
	return !other
}

// OtherSteward returns the host to which the chores fall, unless that is this one.
func (f *Fleet) OtherSteward() (Host, bool) {
	first, ok := f.View().find(f.Alive)
	return first, ok && first.ID != f.id
}

// Others returns the other hosts, by name.
func (f *Fleet) Others() (others []Host) {
	for _, h := range f.View().Hosts {
		if h.ID != f.id {
			others = append(others, h)
		}
	}
	return others
}

// Peer returns what gossip knows of a host.
func (f *Fleet) Peer(h Host) mesh.Peer {
	if f.Mesh == nil {
		return mesh.Peer{}
	}
	return f.Mesh.Peer(h.ID)
}

// Silence says for how long a host has not been heard from.
func (f *Fleet) Silence(h Host) string {
	switch heard := f.Peer(h).HeardAt; {
	case f.Mesh == nil || h.Address == "":
		return "host " + h.Name + " cannot be asked, since it or this one has no fleet.listen"
	case heard.IsZero():
		return "host " + h.Name + " has not answered since this rigd started, " + unit.Duration(time.Since(f.started)) + " ago"
	default:
		return "host " + h.Name + " does not answer; last heard " + unit.Duration(time.Since(heard)) + " ago"
	}
}

// Ask gives a host a short time to answer a call. If it does not, the error says for how long it has been silent.
func (f *Fleet) Ask(ctx context.Context, h Host, call func(context.Context) error) error {
	wait := answerWait
	if !f.Alive(h) {
		wait = deadWait
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if f.Mesh != nil && h.Address != "" {
		err := call(ctx)
		if err == nil {
			f.Mesh.Heard(h.ID)
			return nil
		}
		f.Log.Debug().Err(err).Str("host", h.Name).Msg("no answer")
	}
	return fault.Unavailable.Errorf("%s", f.Silence(h))
}

// Reach returns nil if a host answers.
func (f *Fleet) Reach(ctx context.Context, h Host) error {
	return f.Ask(ctx, h, func(ctx context.Context) error {
		other, err := f.hello(ctx, h.Address)
		if err == nil && other.ID != h.ID {
			return errors.New("another host has its address")
		}
		return err
	})
}

// eachOther calls do for every other host at once, and returns their errors in order.
func (f *Fleet) eachOther(do func(Host) error) error {
	others := f.Others()
	errs := make([]error, len(others))
	var calls sync.WaitGroup
	for i, h := range others {
		calls.Go(func() { errs[i] = do(h) })
	}
	calls.Wait()
	return errors.Join(errs...)
}

// Announce has every host that answers catch up with a change that was just committed. The others do at their next pass.
func (f *Fleet) Announce(ctx context.Context) {
	var own sync.WaitGroup
	defer own.Wait()
	own.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, 2*answerWait)
		defer cancel()
		_ = f.Sync(ctx)
	})
	_ = f.eachOther(func(h Host) error {
		return f.Ask(ctx, h, func(ctx context.Context) error {
			_, err := post[struct{}](ctx, f.Mesh.Client(), h.Address, "/sync", struct{}{})
			return err
		})
	})
}

// greeting is how a host introduces itself.
type greeting struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Address string `json:"address"`
	Fleet   string `json:"fleet"`
}

func (f *Fleet) hello(ctx context.Context, address string) (greeting, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	return post[greeting](ctx, f.Mesh.Client(), address, "/hello", struct{}{})
}

// Route adds the calls that hosts make of each other's fleets.
func (f *Fleet) Route(mux *http.ServeMux) {
	answer(mux, "/hello", func(context.Context, struct{}) (greeting, error) {
		return greeting{f.id, f.config.Load().Host, f.Address, f.Membership.Get().Fleet}, nil
	})
	answer(mux, "/sync", func(ctx context.Context, _ struct{}) (struct{}, error) { return struct{}{}, f.Sync(ctx) })
	answer(mux, "/secret", func(_ context.Context, s mesh.Secret) (struct{}, error) { return struct{}{}, f.Want(s) })
	answer(mux, "/halts", func(ctx context.Context, theirs halt.Orders) (halt.Orders, error) {
		f.obey(ctx, theirs)
		return f.Halts(), nil
	})
	answer(mux, mesh.OpenPath, f.welcome)
}

// refusal is an error on its way between hosts.
type refusal struct {
	Kind   fault.Kind `json:"kind"`
	Detail string     `json:"detail"`
}

func answer[In, Out any](mux *http.ServeMux, path string, handle func(context.Context, In) (Out, error)) {
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out Out
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(10 * answerWait))
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxMessage)).Decode(&in)
		if err == nil {
			out, err = handle(r.Context(), in)
		}
		if err != nil {
			w.WriteHeader(http.StatusConflict)
			_ = json.NewEncoder(w).Encode(refusal{fault.KindOf(err), err.Error()}) // the caller has gone if this fails
			return
		}
		_ = json.NewEncoder(w).Encode(out) // likewise
	})
}

func post[Out any](ctx context.Context, client *http.Client, address, path string, in any) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, mesh.URL(address)+path, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return out, fault.Unavailable.Errorf("cannot call the host at %s: %w", address, failure.Err)
	} else if err != nil {
		return out, err
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxMessage))
	if response.StatusCode == http.StatusOK {
		return out, decoder.Decode(&out)
	}
	r := refusal{fault.Unavailable, fmt.Sprintf("the host at %s answered %s", address, response.Status)}
	_ = decoder.Decode(&r) // if it is not a host's own refusal, the status stands
	return out, r.Kind.Errorf("%s", r.Detail)
}

// Reports reports whether this host is the one that exports the metrics of a name, so that a sum over the fleet counts it once.
func (f *Fleet) Reports(name string) bool {
	v := f.View()
	switch spec := v.Specs[name]; {
	case spec != nil && !spec.Movable():
		return spec.Source == f.id
	case spec != nil && v.Lease(name, 0).Host != "":
		return v.Lease(name, 0).Host == f.id
	}
	return f.Steward()
}
