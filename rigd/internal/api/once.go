package api

import (
	"context"
	"sync"

	"github.com/rig/rig/internal/store"
)

// keyLocks makes a retry wait for the attempt that is still under way. The zero value is ready to use.
type keyLocks struct {
	mu   sync.Mutex
	held map[string]chan struct{}
}

func (l *keyLocks) lock(ctx context.Context, key string) (unlock func(), err error) {
	for {
		l.mu.Lock()
		released, taken := l.held[key]
		if !taken {
			break
		}
		l.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	released := make(chan struct{})
	l.held[key] = released
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, key)
		close(released)
	}, nil
}

// once gives an idempotency key its meaning for an action that is not a write to
// a store, such as a restart. The key is recorded after the action, so only a
// crash of rigd between the two lets a retry act again.
func once[T any](ctx context.Context, a *API, action func(context.Context) (T, error)) (result T, err error) {
	op, keyed := store.OperationOf(ctx)
	if !keyed {
		return action(ctx)
	}
	unlock, err := a.actions.lock(ctx, op.ID)
	if err != nil {
		return result, err
	}
	defer unlock()
	// A caller that gives up is the one that retries, so the action is seen through and recorded.
	ctx = context.WithoutCancel(ctx)
	acted := false
	result, err = store.Once(ctx, a.HostStore, func() (T, []store.Statement, error) {
		result, err := action(ctx)
		acted = err == nil
		return result, nil, err
	})
	if acted {
		return result, nil // a full disk may keep the key from being recorded, but it is done
	}
	return result, err
}
