// Package agenttest lets a test run the real Claude Code and Codex against a model
// that answers as the test scripts it, with no login and no way off the machine.
package agenttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// What every reply is said to have used. Input excludes the cached tokens.
const (
	InputTokens  = 100
	CachedTokens = 40
	OutputTokens = 10
)

// Reply is the model's answer to one request. The first field that is set decides what it is.
type Reply struct {
	Hang       bool // nothing, until the CLI gives up or the test ends
	Status     int  // an HTTP error
	RetryAfter time.Duration
	Error      string // with Status: the body, in place of the usual one
	Shell      string // a call of the CLI's own tool for commands
	RigTool    string // a call of a tool of the MCP server "rig"
	Tool       string // a call of any other tool, by the CLI's name for it
	Input      string // the JSON arguments of RigTool or Tool
	Text       string // the end of the turn
}

// Server speaks the streaming forms of Anthropic's Messages and OpenAI's Responses.
type Server struct {
	URL string // without /v1

	ended chan struct{}

	mu       sync.Mutex
	script   func(request string) Reply
	requests []string
}

// New starts a server on loopback, which answers 500 until it has a script.
func New(t testing.TB) *Server {
	s := &Server{ended: make(chan struct{})}
	s.Script(Reply{Status: http.StatusInternalServerError})
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/messages", s.handler(messages))
	routes.HandleFunc("POST /v1/responses", s.handler(responses))
	server := httptest.NewServer(routes)
	t.Cleanup(func() {
		close(s.ended)
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Script gives one reply to each request, in order, and repeats the last.
func (s *Server) Script(replies ...Reply) {
	var mu sync.Mutex
	s.Answer(func(string) Reply {
		mu.Lock()
		defer mu.Unlock()
		reply := replies[0]
		if len(replies) > 1 {
			replies = replies[1:]
		}
		return reply
	})
}

// Answer scripts the reply to each request's body. The script may block.
func (s *Server) Answer(script func(request string) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Requests returns the bodies that a script was asked about, oldest first.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// A dialect writes a reply as events. The id is unique to the request.
type dialect func(w io.Writer, id, model string, reply Reply)

func (s *Server) handler(write dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Model string }
		body, err := io.ReadAll(r.Body)
		if err != nil || json.Unmarshal(body, &request) != nil {
			refuse(w, Reply{Status: http.StatusBadRequest})
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, string(body))
		script, id := s.script, fmt.Sprintf("%04d", len(s.requests))
		s.mu.Unlock()

		switch reply := script(string(body)); {
		case reply.Hang:
			select {
			case <-r.Context().Done():
			case <-s.ended:
			}
		case reply.Status != 0:
			refuse(w, reply)
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			write(w, id, request.Model, reply)
		}
	}
}

// refuse writes an error in a form that both APIs' clients read.
func refuse(w http.ResponseWriter, reply Reply) {
	kind := "api_error"
	switch reply.Status {
	case http.StatusBadRequest:
		kind = "invalid_request_error"
	case http.StatusUnauthorized:
		kind = "authentication_error"
	case http.StatusTooManyRequests:
		kind = "rate_limit_error"
	}
	if reply.Error == "" {
		reply.Error = fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":"the script says no"}}`, kind)
	}
	if reply.RetryAfter > 0 {
		w.Header().Set("Retry-After", fmt.Sprint(int(reply.RetryAfter.Seconds())))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, reply.Error) // the CLI may have gone
}
