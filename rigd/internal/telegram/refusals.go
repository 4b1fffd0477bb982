package telegram

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
)

// Anyone can write to a bot, so these bound the events that it can be made to leave.
const (
	refusalsAtOnce = 20
	refusalEvery   = time.Minute // after those
	sameChatEvery  = time.Hour
)

// refusals leaves an event for whom the bot ignores, and for whom it cannot reach.
type refusals struct {
	recorder *journal.Recorder
	all      *rate.Limiter

	mu    sync.Mutex
	noted map[int64]time.Time // by chat
}

func newRefusals(recorder *journal.Recorder) *refusals {
	return &refusals{recorder: recorder, all: rate.NewLimiter(rate.Every(refusalEvery), refusalsAtOnce), noted: map[int64]time.Time{}}
}

func (r *refusals) note(ctx context.Context, user, chat int64, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.noted, func(_ int64, at time.Time) bool { return time.Since(at) >= sameChatEvery })
	if _, known := r.noted[chat]; known || !r.all.Allow() {
		return
	}
	r.noted[chat] = time.Now()
	r.recorder.Emit(journal.New(ctx, event.TelegramRefused, "", struct {
		User   int64  `json:"user"`
		Chat   int64  `json:"chat"`
		Reason string `json:"reason"`
	}{user, chat, reason}))
}
