package botapi

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Telegram's rates. It allows short bursts in a chat.
const (
	perSecond    = 30 // in all chats together
	privateEvery = time.Second
	groupEvery   = time.Minute / 20
	privateBurst = 3
)

// A call that is told to wait is made again, within these limits. Beyond them it fails, as do the next until the time has passed.
const (
	maxTries = 3
	maxHold  = time.Minute
)

// The calls that belong to no chat are not paced, but can be told to wait as any other.
const noChat = 0

type pace struct {
	all *rate.Limiter

	mu    sync.Mutex
	chats map[int64]*lane // only those that the configuration names
}

// lane is the pace of one chat.
type lane struct {
	rate  *rate.Limiter
	until time.Time // set by retry_after
	held  error     // the refusal that set it
}

func newPace() *pace {
	return &pace{all: rate.NewLimiter(perSecond, 1), chats: map[int64]*lane{noChat: {rate: rate.NewLimiter(rate.Inf, 0)}}}
}

func (p *pace) lane(chat int64) lane {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.chats[chat] != nil:
	case chat < 0: // a group or a channel
		p.chats[chat] = &lane{rate: rate.NewLimiter(rate.Every(groupEvery), 1)}
	default:
		p.chats[chat] = &lane{rate: rate.NewLimiter(rate.Every(privateEvery), privateBurst)}
	}
	return *p.chats[chat]
}

func (p *pace) hold(chat int64, refusal *Refusal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.chats[chat].until, p.chats[chat].held = time.Now().Add(max(refusal.RetryAfter, time.Second)), refusal
}

// await returns when it is the chat's turn.
func (p *pace) await(ctx context.Context, chat int64) error {
	l := p.lane(chat)
	if left := time.Until(l.until); left > 0 {
		if deadline, ok := ctx.Deadline(); left > maxHold || ok && deadline.Before(l.until) {
			return l.held
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(left):
		}
	}
	if err := l.rate.Wait(ctx); err != nil || chat == noChat {
		return err
	}
	return p.all.Wait(ctx)
}

// paced makes a call in its turn, and again if it is told to wait.
func paced[Result, Params any](ctx context.Context, b *Bot, chat int64, method string, params Params, wait time.Duration) (result Result, err error) {
	for range maxTries {
		if err := b.pace.await(ctx, chat); err != nil {
			return result, err
		}
		result, err = call[Result](ctx, b, method, params, wait)
		refusal, ok := errors.AsType[*Refusal](err)
		if !ok || refusal.Code != http.StatusTooManyRequests {
			break
		}
		b.pace.hold(chat, refusal)
	}
	return result, err
}
