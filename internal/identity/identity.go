// Package identity mints, finds and revokes the tokens of people and entities.
//
// Only hashes are stored. Minted tokens live in the shared store and a host's own
// owner token in its host store; all are cached, so finding one reads no database.
// The tokens of runs belong to their supervisors.
package identity

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
)

const (
	// maxTokens bounds the tokens that are usable at one time.
	maxTokens = 10_000
	// endedAge is how long a token that was revoked or has expired is still listed, and its holder told so.
	endedAge = 30 * 24 * time.Hour
)

// Schema returns the tables, which both stores have.
func Schema() store.Schema {
	return store.Schema{Name: "identity", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE tokens (
			id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
			created_by TEXT NOT NULL, created_at INTEGER NOT NULL, expires_at INTEGER, revoked_at INTEGER) STRICT`,
		`CREATE TABLE token_cache (tokens TEXT NOT NULL) STRICT`, // in a host store: the shared tokens, as last seen
	}}}}
}

// Token describes a token, without its secret.
type Token struct {
	ID        string
	Name      string // of the person or entity
	Role      grant.Role
	Creator   string
	CreatedAt time.Time
	ExpiresAt time.Time // zero: never
	RevokedAt time.Time // zero: not revoked
	Local     bool      // the host's own owner token
	hash      string
}

// Usable returns why the token cannot be used at now, or nil.
func (t Token) Usable(now time.Time) error {
	switch {
	case !t.RevokedAt.IsZero():
		return fault.Unauthenticated.Errorf("this token was revoked at %s; ask an owner for a new one", t.RevokedAt.Format(time.RFC3339))
	case !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt):
		return fault.Unauthenticated.Errorf("this token expired at %s; ask an owner for a new one", t.ExpiresAt.Format(time.RFC3339))
	}
	return nil
}

// NewSecret returns a fresh token secret and its hash.
func NewSecret() (secret, hash string) {
	secret = "rig_" + rand.Text()
	return secret, Hash(secret)
}

// Hash returns the form in which a secret is stored. A secret has 130 random
// bits, so a slow hash would add nothing.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Tokens is the set of tokens that a host accepts.
type Tokens struct {
	host, shared *store.Store
	ownerFile    string

	change sync.Mutex // held from a change until byHash shows it
	cached []stored   // what token_cache holds; guarded by change
	mu     sync.RWMutex
	byHash map[string]Token
}

// Open loads the tokens that the host store knows, and makes sure that ownerFile holds
// the host's owner token. It does not need the shared store; see [Tokens.Refresh].
func Open(ctx context.Context, host, shared *store.Store, ownerFile string) (*Tokens, error) {
	t := &Tokens{host: host, shared: shared, ownerFile: ownerFile, byHash: map[string]Token{}}
	if err := cmp.Or(t.loadOwn(ctx), t.loadCached(ctx)); err != nil {
		return nil, err
	}
	return t, t.ensureOwner(ctx)
}

// Find returns the token with this hash, usable or not.
func (t *Tokens) Find(hash string) (Token, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	token, ok := t.byHash[hash]
	return token, ok
}

// List returns every token, oldest first.
func (t *Tokens) List() []Token {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.SortedFunc(maps.Values(t.byHash), func(a, b Token) int { return cmp.Compare(a.ID, b.ID) })
}

// People returns the names of those who hold a usable token in a role that can read mail.
func (t *Tokens) People() (names []string) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	now := time.Now()
	for _, token := range t.byHash {
		if (token.Role == grant.Owner || token.Role == grant.Operator) && token.Usable(now) == nil {
			names = append(names, token.Name)
		}
	}
	return names
}

func (t *Tokens) get(id string) (Token, error) {
	for _, token := range t.List() {
		if token.ID == id {
			return token, nil
		}
	}
	return Token{}, fault.NotFound.Errorf("there is no token with id %.40q; list the tokens to see their ids", id)
}

// Mint creates a token that lasts for life, or for ever if life is zero. The
// secret is empty when the call replays an earlier one.
func (t *Tokens) Mint(ctx context.Context, name string, role grant.Role, life time.Duration) (Token, string, error) {
	t.change.Lock()
	defer t.change.Unlock()
	token, secret := newToken(ctx, name, role, life)
	// The cache has to learn of a commit even if the caller has gone.
	ctx = context.WithoutCancel(ctx)
	id, err := store.Once(ctx, t.shared, func() (string, []store.Statement, error) {
		room := store.Guard("room", `(SELECT count(*) FROM tokens WHERE revoked_at IS NULL AND coalesce(expires_at > ?, 1)) <= ?`,
			token.CreatedAt, maxTokens)
		return token.ID, append(token.insert(ctx), token.record(ctx, event.TokenCreated), room, store.Increment(Version)), nil
	})
	if store.Tripped(err, "room") {
		err = fault.OverBudget.Errorf("cannot create a token: %d are in use, which is the limit; revoke some", maxTokens)
	}
	if err != nil {
		return Token{}, "", err
	}
	if id != token.ID {
		all, err := readTokens(ctx, t.shared) // the first attempt may have gone to another host, or gone unanswered
		if err != nil {
			return Token{}, "", err
		}
		t.replace(all, false)
		first, err := t.get(id)
		return first, "", err
	}
	t.cache(token)
	return token, secret, nil
}

// Revoke ends a token at once. The host's own owner token is replaced, so that
// its file always holds one that works.
func (t *Tokens) Revoke(ctx context.Context, id string) (Token, error) {
	t.change.Lock()
	defer t.change.Unlock()
	token, err := t.get(id)
	if err != nil || !token.RevokedAt.IsZero() {
		return token, err
	}
	ctx = context.WithoutCancel(ctx)
	if token.Local {
		if err := t.replaceOwner(ctx); err != nil {
			return Token{}, err
		}
		return t.get(id)
	}
	token.RevokedAt = now()
	if err := t.shared.Commit(ctx, append(token.revoke(ctx), token.record(ctx, event.TokenRevoked), store.Increment(Version))...); err != nil {
		return Token{}, err
	}
	t.cache(token)
	return token, nil
}

// Prune drops the shared tokens that ended long ago, since every host reads all of them at each change.
func (t *Tokens) Prune(ctx context.Context, now time.Time) error {
	before := now.Add(-endedAge)
	if !slices.ContainsFunc(t.List(), func(k Token) bool { return !k.Local && k.endedBefore(before) }) {
		return nil
	}
	err := t.shared.Commit(ctx, store.SQL(`DELETE FROM tokens WHERE revoked_at < ? OR expires_at < ?`, before, before), store.Increment(Version))
	if err != nil {
		return err
	}
	return t.Refresh(ctx, t.shared)
}

func (t Token) endedBefore(when time.Time) bool {
	return !t.RevokedAt.IsZero() && t.RevokedAt.Before(when) || !t.ExpiresAt.IsZero() && t.ExpiresAt.Before(when)
}

func (t *Tokens) cache(token Token) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byHash[token.hash] = token
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func newToken(ctx context.Context, name string, role grant.Role, life time.Duration) (Token, string) {
	secret, hash := NewSecret()
	token := Token{ID: ident.New(), Name: name, Role: role, Creator: journal.OriginOf(ctx).Actor, CreatedAt: now(), hash: hash}
	if life > 0 {
		token.ExpiresAt = token.CreatedAt.Add(life)
	}
	return token, secret
}

func (t Token) insert(ctx context.Context) []store.Statement {
	return []store.Statement{
		store.SQL(`INSERT INTO tokens (id, hash, name, role, created_by, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?, ?)`,
			t.ID, t.hash, t.Name, t.Role, t.Creator, t.CreatedAt, t.ExpiresAt),
		t.event(ctx, event.TokenCreated),
	}
}

func (t Token) revoke(ctx context.Context) []store.Statement {
	return []store.Statement{
		store.SQL(`UPDATE tokens SET revoked_at = ? WHERE id = ? AND revoked_at IS NULL`, t.RevokedAt, t.ID),
		t.event(ctx, event.TokenRevoked),
	}
}

// record adds a change of a shared token to the ledger.
func (t Token) record(ctx context.Context, what event.Type) store.Statement {
	return ledger.Add(ctx, string(what), t.Name, t.ID, ledger.Digest(t))
}

func (t Token) event(ctx context.Context, what event.Type) store.Statement {
	entity := ""
	if t.Role == grant.Entity {
		entity = t.Name
	}
	return journal.New(ctx, what, entity, struct {
		ID   string     `json:"id"`
		Name string     `json:"name"`
		Role grant.Role `json:"role"`
	}{t.ID, t.Name, t.Role}).Statement()
}
