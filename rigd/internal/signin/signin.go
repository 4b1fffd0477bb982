// Package signin keeps the one-time links of the web console, and the sessions that they open.
//
// A link or a session has no authority of its own. It stands for the token that made
// it, and whoever accepts one has to ask whether that token still works. Only hashes are
// kept. Sessions are in the host store, so they outlast a restart and need no quorum.
package signin

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	linkLife = 10 * time.Minute
	// maxPerToken bounds the links of one token, and its sessions. One more ends the one that would end first.
	maxPerToken = 16
)

// Schema returns the table, which is in the host store.
func Schema() store.Schema {
	return store.Schema{Name: "signin", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE console_sessions (hash TEXT PRIMARY KEY, token TEXT NOT NULL, expires_at INTEGER NOT NULL) STRICT`,
	}}}}
}

// Pass is a link or a session, without its secret.
type Pass struct {
	Token     string // the hash of the token that it stands for
	ExpiresAt time.Time
	hash      string
}

// passes holds links or sessions by their hashes.
type passes map[string]Pass

// issue adds a pass, and removes those that have expired or have to make room for it.
func (ps passes) issue(token string, now time.Time, life time.Duration) (secret string, p Pass, removed []string) {
	var own []Pass
	for hash, p := range ps {
		if !now.Before(p.ExpiresAt) {
			removed = append(removed, hash)
		} else if p.Token == token {
			own = append(own, p)
		}
	}
	if len(own) >= maxPerToken {
		removed = append(removed, slices.MinFunc(own, func(a, b Pass) int { return a.ExpiresAt.Compare(b.ExpiresAt) }).hash)
	}
	for _, hash := range removed {
		delete(ps, hash)
	}
	secret, hash := identity.NewSecret()
	ps[hash] = Pass{token, now.Add(life).UTC().Truncate(time.Millisecond), hash}
	return secret, ps[hash], removed
}

func (ps passes) find(hash string, now time.Time) (Pass, bool) {
	p, ok := ps[hash]
	return p, ok && now.Before(p.ExpiresAt)
}

// Sessions is the links and sessions of one host.
type Sessions struct {
	recorder *journal.Recorder

	mu          sync.Mutex
	links, open passes
}

// Open loads the sessions.
func Open(ctx context.Context, host *store.Store, recorder *journal.Recorder) (*Sessions, error) {
	stored, err := store.Select(ctx, host, store.Current, store.SQL(`SELECT hash, token, expires_at FROM console_sessions`),
		func(p *Pass) []any { return []any{&p.hash, &p.Token, &p.ExpiresAt} })
	s := &Sessions{recorder: recorder, links: passes{}, open: passes{}}
	for _, p := range stored {
		s.open[p.hash] = p
	}
	return s, err
}

// Invite makes a link for the token with this hash.
func (s *Sessions) Invite(token string, now time.Time) (secret string, link Pass) {
	s.mu.Lock()
	defer s.mu.Unlock()
	secret, link, _ = s.links.issue(token, now, linkLife)
	return secret, link
}

// Redeem uses a link up, and returns the hash of the token that made it.
func (s *Sessions) Redeem(secret string, now time.Time) (token string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	link, ok := s.links.find(identity.Hash(secret), now)
	if delete(s.links, link.hash); !ok {
		return "", fault.Unauthenticated.Errorf(`this link was used, has expired or is for another host; make a new one with "rigctl console"`)
	}
	return link.Token, nil
}

// Arrival is the data of a sign-in's event.
type Arrival struct {
	Token string `json:"token"` // its id
	Role  string `json:"role"`
	From  string `json:"from"`
}

// Begin opens a session. It does not wait for the disk, since a full one is a reason to sign in.
func (s *Sessions) Begin(ctx context.Context, token string, now time.Time, life time.Duration, a Arrival) (secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	secret, p, removed := s.open.issue(token, now, life)
	statements := []store.Statement{store.SQL(`INSERT INTO console_sessions VALUES (?, ?, ?)`, p.hash, p.Token, p.ExpiresAt)}
	for _, hash := range removed {
		statements = append(statements, store.SQL(`DELETE FROM console_sessions WHERE hash = ?`, hash))
	}
	s.recorder.Record(journal.Entry{Statements: statements, Events: []journal.Event{journal.New(ctx, event.ConsoleSignedIn, "", a)}})
	return secret
}

// Find returns the session with this hash, unless it has expired.
func (s *Sessions) Find(hash string, now time.Time) (Pass, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open.find(hash, now)
}

// End ends the session with this hash or, if that is a token's, all its sessions and links. They end even if it returns an error.
func (s *Sessions) End(ctx context.Context, hash string) (ended int, err error) {
	meant := func(_ string, p Pass) bool { return p.hash == hash || p.Token == hash }
	s.mu.Lock()
	ended = len(s.open)
	maps.DeleteFunc(s.links, meant)
	maps.DeleteFunc(s.open, meant)
	ended -= len(s.open)
	s.mu.Unlock()
	return ended, s.recorder.Save(ctx, journal.Entry{Statements: []store.Statement{store.SQL(`DELETE FROM console_sessions WHERE ? IN (hash, token)`, hash)}})
}
