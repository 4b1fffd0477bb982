// Package modeltest is an OpenAI-compatible endpoint that answers as a test scripts it.
package modeltest

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// ErrRefused makes the server answer 400. Any other error from a script gives 500.
var ErrRefused = errors.New("the input is refused")

var errNoScript = errors.New("no script is set")

// Server is safe for concurrent use. Scripts run outside its lock, so one may block or set another.
type Server struct {
	URL      string      // ends in /v1
	Unlisted atomic.Bool // it does not list its one model, tiny

	mu       sync.Mutex
	turns    func(Conversation) Turn
	embed    func(text string) ([]float32, error)
	requests []string
}

type object = map[string]any

// New starts a server on loopback, which answers 500 until it has a script.
// It stops when the test ends, and waits then for scripts that are running.
func New(t testing.TB) *Server {
	s := &Server{}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", s.handle(s.completion))
	mux.Handle("POST /v1/embeddings", s.handle(s.embeddings))
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		if s.Unlisted.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, `{"data": [{"id": "tiny:latest"}]}`)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

// SetChat scripts the reply to each chat.
func (s *Server) SetChat(script func(system, user string) (string, error)) {
	s.SetTurns(func(c Conversation) (t Turn) {
		t.Text, t.Err = script(strings.Join(c.Said("system"), ""), strings.Join(c.Said("user"), ""))
		return t
	})
}

// SetEmbed scripts the vector of each text. An error for one text fails its whole request.
func (s *Server) SetEmbed(script func(text string) ([]float32, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.embed = script
}

// Requests returns the bodies seen, oldest first.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) handle(answer func(Conversation) (object, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in Conversation
		body, err := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, string(body))
		s.mu.Unlock()
		out := object(nil)
		if err != nil || json.Unmarshal(body, &in) != nil {
			err = ErrRefused
		} else {
			out, err = answer(in)
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			code := http.StatusInternalServerError
			if errors.Is(err, ErrRefused) {
				code = http.StatusBadRequest
			}
			w.WriteHeader(code)
			out = object{"error": object{"message": err.Error()}}
		}
		_ = json.NewEncoder(w).Encode(out) // the client has left, or will fail on an empty reply
	}
}

func (s *Server) completion(in Conversation) (object, error) {
	s.mu.Lock()
	script := s.turns
	s.mu.Unlock()
	if script == nil {
		return nil, errNoScript
	}
	if !in.wellFormed() {
		return nil, ErrRefused
	}
	return script(in).completion(in)
}

func (s *Server) embeddings(in Conversation) (object, error) {
	s.mu.Lock()
	script := s.embed
	s.mu.Unlock()
	if script == nil {
		return nil, errNoScript
	}
	data := make([]object, len(in.Input))
	for i, text := range in.Input {
		vector, err := script(text)
		if err != nil {
			return nil, err
		}
		data[i] = object{"index": i, "embedding": vector}
	}
	return object{"data": data}, nil
}
