package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"runtime/debug"
	"sync/atomic"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/rigd/client"
)

// visit is one request to the MCP endpoint, and the way by which its tool reaches the API.
type visit struct {
	server            *Server
	token, key, trace string
	ended             <-chan struct{}
	unknown           atomic.Pointer[client.Problem] // the API's 503, if it gave one
}

type visitKey struct{}

// run calls do with a client of the caller's own.
func (v *visit) run(do func(context.Context, *client.Client) (result, error)) (out result, err error) {
	defer func() {
		// net/http recovers only on its own goroutines, and this is one of the SDK's.
		if cause := recover(); cause != nil {
			v.server.log.Error().Interface("cause", cause).Bytes("stack", debug.Stack()).Msg("cannot finish an MCP call")
			err = fault.Internal.Errorf("the call broke off, and its outcome is unknown; see the log of rigd")
		}
	}()
	rig, err := client.New("http://localhost", v.token)
	if err != nil {
		return nil, err
	}
	rig.Patience, rig.HTTP = 0, &http.Client{Transport: v}
	// Not the SDK's context, which under the older protocols outlives a caller that hangs up.
	ctx, cancel := context.WithCancel(client.WithIdempotencyKey(context.Background(), v.key))
	defer cancel()
	go func() {
		select {
		case <-v.ended:
			cancel()
		case <-ctx.Done():
		}
	}()
	out, err = do(ctx, rig)
	if refusal, ok := errors.AsType[*client.Problem](err); ok && refusal.Status == http.StatusServiceUnavailable {
		v.unknown.Store(refusal)
	}
	return out, err
}

// RoundTrip hands a request to the API, in this process.
func (v *visit) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	defer r.Body.Close()
	r.Header.Set("Traceparent", v.trace)
	answer := newRecording()
	v.server.api.ServeHTTP(answer, r)
	return &http.Response{StatusCode: answer.status, Status: http.StatusText(answer.status), Header: answer.header, Body: io.NopCloser(&answer.body)}, nil
}

// recording is a reply that is held in memory.
type recording struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func newRecording() *recording { return &recording{status: http.StatusOK, header: http.Header{}} }

func (r *recording) Header() http.Header         { return r.header }
func (r *recording) WriteHeader(status int)      { r.status = status }
func (r *recording) Write(p []byte) (int, error) { return r.body.Write(p) }

// Flush is there because the API breaks off a download that it cannot flush.
func (r *recording) Flush() {}

func (r *recording) replay(w http.ResponseWriter) {
	r.header.Del("Cache-Control") // the API's own is stricter
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	_, _ = r.body.WriteTo(w) // the caller has gone if this fails
}
