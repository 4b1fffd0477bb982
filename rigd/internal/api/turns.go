package api

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Go shares the processors out by goroutine, so a token with 256 costly requests under way would get 256 times
// the share of a token with one. Its costly requests therefore take turns. They wait, and are not refused.
const (
	turnsPerToken = 64
	turnsPerRead  = 16      // a search or a page; so four at a time
	bytesPerTurn  = 1 << 10 // of a body; smaller writes need none, and share their commits
	// turnTime ends the turn of a request that takes long, since that is waiting for something else.
	turnTime = 250 * time.Millisecond
)

func turnsOf(r *http.Request) int64 {
	switch query := r.URL.Query(); {
	case r.Method != http.MethodGet:
		return min(max(r.ContentLength, 0)/bytesPerTurn, turnsPerToken)
	case query.Has("wait"), query.Has("follow"), strings.HasSuffix(r.URL.Path, "/stream"):
		return 0
	}
	return turnsPerRead
}

// takeTurn waits until a request whose body has been read may work. It has to call done.
func takeTurn(ctx context.Context, r *http.Request) (done func(), err error) {
	turns, n := callerOf(ctx).turns, turnsOf(r)
	if turns == nil || n == 0 { // one from another host has had its turn there
		return func() {}, nil
	} else if err := turns.Acquire(ctx, n); err != nil {
		return nil, err
	}
	release := sync.OnceFunc(func() { turns.Release(n) })
	timer := time.AfterFunc(turnTime, release)
	return func() { timer.Stop(); release() }, nil
}
