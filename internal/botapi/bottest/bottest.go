// Package bottest is a Bot API server that a test scripts. It refuses what the documentation says that Telegram refuses.
//
// It shares no type with the client, so that a misspelt field fails a test.
package bottest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Secret is the part of the first token that must never be shown.
const Secret = "scripted-secret_of-the-test-bot_0001"

const patience = time.Minute

type object = map[string]any

// Server is safe for concurrent use.
type Server struct {
	URL       string
	TokenFile string

	t       testing.TB
	mu      sync.Mutex
	changed chan struct{} // closed and replaced at each change
	token   string
	script  func(Call) *Refusal
	calls   []Call

	updates  []object
	nextID   int64
	poller   int // counts polls, of which only the last may go on
	messages []Message
	lastID   int64 // of a message
	presses  map[string]*string
	credit   map[int64]time.Time // by chat: when it will have used none of its burst
}

// Call is a request with the right token.
type Call struct {
	Method string
	Chat   int64
	Offset int64
	Text   string
	At     time.Time
	Status int // 0 until it is answered
}

// Refusal is an error of the API.
type Refusal struct {
	Code        int
	Description string
	RetryAfter  int
}

// Blocked is the answer for a person who has blocked the bot.
func Blocked() *Refusal {
	return &Refusal{Code: http.StatusForbidden, Description: "Forbidden: bot was blocked by the user"}
}

// Flood tells the caller to wait.
func Flood(seconds int) *Refusal {
	return &Refusal{http.StatusTooManyRequests, fmt.Sprintf("Too Many Requests: retry after %d", seconds), seconds}
}

func bad(why string) *Refusal {
	return &Refusal{Code: http.StatusBadRequest, Description: "Bad Request: " + why}
}

// New starts a server on loopback, which stops when the test ends.
func New(t testing.TB) *Server {
	s := &Server{
		t: t, TokenFile: filepath.Join(t.TempDir(), "bot.token"), changed: make(chan struct{}),
		nextID: 7000, presses: map[string]*string{}, credit: map[int64]time.Time{},
	}
	s.SetToken("4242:" + Secret)
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// SetToken revokes the token, and writes another to TokenFile.
func (s *Server) SetToken(token string) {
	if err := os.WriteFile(s.TokenFile, []byte(token+"\n"), 0o600); err != nil {
		s.t.Fatal(err)
	}
	s.change(func() { s.token = token })
}

// Script sees each call first, and may refuse it. It runs outside the lock, so it may block.
func (s *Server) Script(script func(Call) *Refusal) { s.change(func() { s.script = script }) }

// Calls returns all so far.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *Server) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	close(s.changed)
	s.changed = make(chan struct{})
}

// until waits for done, which runs under the lock. It reports false if either channel comes first.
func (s *Server) until(gone <-chan struct{}, timeout <-chan time.Time, done func() bool) bool {
	for {
		s.mu.Lock()
		ok, changed := done(), s.changed
		s.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-gone:
			return false
		case <-timeout:
			return false
		}
	}
}

func (s *Server) await(what string, done func() bool) {
	s.t.Helper()
	if !s.until(nil, time.After(patience), done) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.t.Fatalf("the bot's server waited in vain for %s; it has the messages %+v", what, s.messages)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	result, refusal := s.answer(r)
	w.Header().Set("Content-Type", "application/json")
	reply := object{"ok": true, "result": result}
	if refusal != nil {
		w.WriteHeader(refusal.Code)
		reply = object{"ok": false, "error_code": refusal.Code, "description": refusal.Description, "parameters": object{"retry_after": refusal.RetryAfter}}
	}
	_ = json.NewEncoder(w).Encode(reply) // the caller may have been killed
}

func (s *Server) answer(r *http.Request) (result any, refusal *Refusal) {
	var p params
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&p); err != nil {
		return nil, bad(err.Error())
	}
	token, method, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/bot"), "/")
	call := Call{Method: method, Chat: p.Chat, Offset: p.Offset, Text: p.Text, At: time.Now()}
	var script func(Call) *Refusal
	n := -1
	s.change(func() {
		if token == s.token {
			script, n, s.calls = s.script, len(s.calls), append(s.calls, call)
		}
	})
	if n < 0 {
		return nil, &Refusal{Code: http.StatusUnauthorized, Description: "Unauthorized"}
	}
	if script != nil {
		refusal = script(call)
	}
	if refusal == nil {
		result, refusal = s.carryOut(r.Context(), method, p)
	}
	s.change(func() {
		if s.calls[n].Status = http.StatusOK; refusal != nil {
			s.calls[n].Status = refusal.Code
		}
	})
	return result, refusal
}
