package api

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/rigd/internal/conns"
	"github.com/rig/rig/rigd/internal/fleet"
)

// Limits on the requests that one token has under way, long polls included, so that one caller cannot crowd out the others.
const (
	maxInFlight      = 256
	maxBytesInFlight = 16 << 20 // of their bodies
)

// caller is who a request is from.
type caller struct {
	grant.Holder
	hash      string        // of the token
	run       *entities.Run // nil unless the token is a run's
	runID     string        // likewise, even on another host
	expires   time.Time
	shared    bool   // the token is from the shared store
	session   bool   // the token is a session of the console; see console.go
	forwarded bool   // by another host; see forward.go
	key       string // the request's Idempotency-Key

	turns *turns // of the token
}

// lease names the lease under which the caller runs, or is empty.
func (c caller) lease() string {
	if c.run == nil || c.run.Epoch() == 0 {
		return ""
	}
	return fleet.LeaseName(c.run.Entity(), c.run.Instance())
}

type callerKey struct{}

func callerOf(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

// identify returns the caller whose token has this hash.
func (a *API) identify(hash string) (c caller, err error) {
	name, role := "", grant.Entity
	if token, minted := a.Tokens.Find(hash); minted {
		name, role, c.expires, err = token.Name, token.Role, token.ExpiresAt, token.Usable(time.Now())
		c.shared = !token.Local
	} else if c.run = a.Entities.RunByToken(hash); c.run != nil {
		name, c.runID = c.run.Entity(), c.run.ID()
	} else if session, open := a.Sessions.Find(hash, time.Now()); open {
		c, err = a.inSession(session)
		c.hash = hash
		return c, err
	} else if hash == a.SelfCheckHash {
		name = ident.SelfCheck(a.Roster.Config().Host)
	} else {
		err = fault.Unauthenticated.Errorf("this token is not known here; a run's token ends with its run")
	}
	if c.hash = hash; err == nil {
		c.Holder, err = a.Roster.Holder(name, role)
	}
	return c, err
}

// gate keeps the requests that are under way, so that losing a token or a grant
// also ends the long polls and streams that were opened with it.
type gate struct {
	mu      sync.Mutex
	byToken map[string]*visits
	closed  error
}

// visits are the requests of one token.
type visits struct {
	all   map[*visit]struct{}
	bytes int64
	turns *turns
}

type visit struct {
	holder grant.Holder
	end    context.CancelCauseFunc
}

// bodyBytes is the most of a request's body that is held at once.
func bodyBytes(r *http.Request) int64 {
	if r.ContentLength < 0 {
		return maxBytesInFlight / maxInFlight // so that a client that sends every body in chunks has all its places
	}
	return min(r.ContentLength, maxBody)
}

// room refuses a request that would put the token over its limits.
func (t *visits) room(bytes int64) error {
	if len(t.all) >= maxInFlight {
		return fault.Busy.Errorf("this token has %d requests under way, which is the limit; retry when some are done", maxInFlight)
	} else if bytes > bytesPerTurn && t.bytes+bytes > maxBytesInFlight { // a beat must still get through
		return fault.Busy.Errorf("this token has 16MiB of bodies under way, which is the limit; retry when some are done")
	}
	return nil
}

// admit returns the context of a request by the token with this hash, and a function to call when it is over.
func (a *API) admit(r *http.Request, hash string) (context.Context, func(), error) {
	g, bytes := &a.gate, bodyBytes(r)
	g.mu.Lock() // held across identify, so that no revocation falls between that and the entry below
	defer g.mu.Unlock()
	token := g.byToken[hash]
	if token == nil {
		token = &visits{all: map[*visit]struct{}{}, turns: newTurns()}
	}
	c, err := a.identify(hash)
	if err = cmp.Or(g.closed, err, token.room(bytes)); err != nil {
		return nil, nil, err
	}
	c.turns = token.turns
	ctx, end := context.WithCancelCause(context.WithValue(r.Context(), callerKey{}, c))
	v, release, stopExpiry := &visit{c.Holder, end}, conns.Hold(ctx), func() bool { return false }
	g.byToken[hash], token.all[v], token.bytes = token, struct{}{}, token.bytes+bytes
	if !c.expires.IsZero() {
		stopExpiry = time.AfterFunc(time.Until(c.expires), func() { end(fault.Unauthenticated.Errorf("this token has just expired")) }).Stop
	}
	return ctx, func() {
		release()
		stopExpiry()
		end(nil)
		g.mu.Lock()
		defer g.mu.Unlock()
		token.bytes -= bytes
		if delete(token.all, v); len(token.all) == 0 {
			delete(g.byToken, hash)
		}
	}, nil
}

// Recheck ends the requests whose token no longer works, or has lost a grant.
func (a *API) Recheck() {
	a.gate.mu.Lock()
	defer a.gate.mu.Unlock()
	for hash, token := range a.gate.byToken {
		c, err := a.identify(hash)
		for v := range token.all {
			if err != nil {
				v.end(err)
			} else if c.Lost(v.holder) {
				v.end(fault.Unavailable.Errorf("the grants of %s changed during the request; make it again", c.Name))
			}
		}
	}
}

// Close ends every request that is under way, and refuses new ones.
func (a *API) Close() {
	a.gate.mu.Lock()
	defer a.gate.mu.Unlock()
	a.gate.closed = fault.Unavailable.Errorf("rigd is stopping; retry with the same key")
	for _, token := range a.gate.byToken {
		for v := range token.all {
			v.end(a.gate.closed)
		}
	}
}
