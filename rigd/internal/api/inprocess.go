package api

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
)

// ClientFor returns a client that calls the API's own handlers, for a person whom the daemon has recognised
// by other means than a token. It makes one attempt at each call, and cannot follow a stream.
func (a *API) ClientFor(person grant.Holder) *client.Client {
	rig, _ := client.New("http://localhost", "") // that is a URL, and it is never dialled
	rig.Patience, rig.HTTP = 0, &http.Client{Transport: inProcess{a, caller{Holder: person, shared: true}}}
	return rig
}

type inProcess struct {
	api    *API
	caller caller
}

// RoundTrip behaves as a server would: a caller that gives up leaves the handler to finish, and a panic ends only its request.
func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, done := httptest.NewRecorder(), make(chan error, 1)
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("panic: %v", cause)
			}
		}()
		p.api.dispatch(context.WithValue(r.Context(), callerKey{}, p.caller), answer, r.Clone(r.Context()))
	}()
	select {
	case <-r.Context().Done():
		return nil, r.Context().Err()
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return answer.Result(), nil
	}
}
