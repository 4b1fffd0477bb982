package tools

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/model"
)

// httpTool is a program that serves /health, /execute and /shutdown.
type httpTool struct {
	*server           // nil for one that runs already
	url, token string // as it was last started
}

func (b *Box) addHTTPTools() {
	for _, spec := range b.job.Spec.Native.Tools.HTTP {
		h := &httpTool{url: strings.TrimRight(spec.URL, "/")}
		if spec.URL == "" {
			h.server = &server{name: spec.Name, command: spec.Command, box: b, connect: h.connect}
			b.servers = append(b.servers, h.server)
		}
		b.add(Tool{Tool: model.Tool{Name: spec.Name, Description: spec.Description, Schema: []byte(spec.Schema)}, Class: spec.Class, outside: true, cost: spec.Cost, run: h.execute})
	}
}

func (h *httpTool) connect(ctx context.Context, c *exec.Cmd, start func() error) (leave func(), err error) {
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(free.Addr().String()) // a listener's address has both
	url, token := "http://"+free.Addr().String(), rand.Text()
	h.url, h.token, c.Stdout, c.Env = url, token, c.Stderr, append(c.Env, "PORT="+port, "TOOL_TOKEN="+token)
	if err := cmp.Or(free.Close(), start()); err != nil {
		return nil, err
	}
	for {
		if _, err = exchange(ctx, nil, request{method: http.MethodGet, url: url + "/health", token: token}); err == nil {
			return func() {
				ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
				defer cancel()
				_, _ = exchange(ctx, nil, request{method: http.MethodPost, url: url + "/shutdown", token: token}) // a signal follows
			}, nil
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("/health does not answer: %w", err)
		case <-time.After(pollEvery):
		}
	}
}

func (h *httpTool) execute(ctx context.Context, c Call) (output formula.Value, err error) {
	body, _ := formula.Encode(struct { // plain data always marshals
		Tool      string          `json:"tool"`
		Operation string          `json:"operation,omitempty"`
		Arguments json.RawMessage `json:"arguments"`
	}{c.Name, c.Operation, c.Arguments})
	call := func() error {
		output, err = exchange(ctx, nil, request{method: http.MethodPost, url: h.url + "/execute", body: string(body), token: h.token})
		return err
	}
	if h.server == nil {
		err = call()
	} else {
		err = h.use(ctx, call)
	}
	return output, err
}
