package agentcli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// standIn is as much of rigd as a driver meets: one MCP tool, and one approval at a time.
type standIn struct {
	env       []string
	decisions chan string // the state that a pending approval comes to
	slowStart time.Duration
	overdrawn bool // redemption is refused

	mu    sync.Mutex
	calls []string
}

func newStandIn(t *testing.T, options ...func(*standIn)) *standIn {
	s := &standIn{decisions: make(chan string, 1)}
	for _, option := range options {
		option(s)
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.env = []string{"RIG_URL=" + server.URL, "RIG_TOKEN=" + testToken}
	return s
}

// saw reports whether a request's path and body, with a space between them, held the text.
func (s *standIn) saw(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return anyContains(slices.Clone(s.calls), text)
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+testToken {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	s.calls = append(s.calls, r.URL.Path+" "+string(body))
	s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/mcp" && r.Method == http.MethodPost:
		s.mcp(w, body)
	case r.URL.Path == "/v1/approvals/a1":
		select {
		case state := <-s.decisions:
			fmt.Fprintf(w, `{"id":"a1","state":%q,"reason":"so says the owner"}`, state)
		case <-r.Context().Done():
		}
	case strings.HasSuffix(r.URL.Path, "/redeem") && s.overdrawn:
		http.Error(w, `{"detail":"the budget is spent"}`, http.StatusConflict)
	case strings.HasPrefix(r.URL.Path, "/v1/approvals"):
		fmt.Fprint(w, `{"id":"a1","state":"pending"}`)
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

func (s *standIn) mcp(w http.ResponseWriter, body []byte) {
	call, _ := decode[struct {
		ID     json.RawMessage
		Method string
	}](body)
	reply := `"error":{"code":-32601,"message":"no such method"}`
	switch call.Method {
	case "initialize":
		time.Sleep(s.slowStart)
		reply = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"rig","version":"0"}}`
	case "tools/list":
		reply = `"result":{"tools":[{"name":"memory_write","description":"Remember.","inputSchema":{"type":"object","properties":{"text":{"type":"string"}}}}]}`
	case "tools/call":
		reply = `"result":{"content":[{"type":"text","text":"remembered"}]}`
	}
	if call.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, call.ID, reply)
}

// goneURL is that of a rigd that has stopped.
func goneURL() string {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	return server.URL
}
