package api

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// Go shares the processors out by goroutine, so a token with 256 costly requests under way would get 256 times
// the share of a token with one. Its costly requests therefore take turns. They wait, and are not refused.
const (
	turnsPerToken = 64
	turnsPerRead  = 16      // a search or a page; so four at a time
	bytesPerTurn  = 1 << 10 // of a body; smaller writes need none, and share their commits
	// turnTime ends the turn of a request that takes long, since that may be waiting for something else. Or the machine
	// is overloaded, and more requests would make each slower still. So a turn lasts as long again for each that has overrun.
	turnTime = 250 * time.Millisecond
)

// turns are those of one token.
type turns struct {
	free    *semaphore.Weighted
	overrun atomic.Int64 // requests that are still at work after their turn
}

func newTurns() *turns { return &turns{free: semaphore.NewWeighted(turnsPerToken)} }

func turnsOf(r *http.Request) int64 {
	switch query := r.URL.Query(); {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return min(max(r.ContentLength, 0)/bytesPerTurn, turnsPerToken)
	case query.Has("wait"), query.Has("follow"), strings.HasSuffix(r.URL.Path, "/stream"):
		return 0
	}
	return turnsPerRead
}

// take waits until a request whose body has been read may work. It has to call done.
func (t *turns) take(ctx context.Context, n int64) (done func(), err error) {
	if t == nil || n == 0 { // one from another host has had its turn there
		return func() {}, nil
	} else if err := t.free.Acquire(ctx, n); err != nil {
		return nil, err
	}
	timer := time.AfterFunc(turnTime*time.Duration(1+max(t.overrun.Load(), 0)), func() {
		t.overrun.Add(1)
		t.free.Release(n)
	})
	return func() {
		if timer.Stop() {
			t.free.Release(n)
		} else {
			t.overrun.Add(-1) // perhaps just before the timer has counted it
		}
	}, nil
}
