package client

import (
	"context"
	"time"
)

// NewLock asks for a lock.
type NewLock struct {
	Name string `json:"name" doc:"Any text. As a path, it also excludes the paths above and below it."`
	LockTerm
	Wait Duration `json:"wait,omitempty" doc:"For it to be free, up to 5m. Default: none."`
}

// LockTerm is how long a lock lasts unless it is renewed.
type LockTerm struct {
	Lease Duration `json:"lease,omitempty" doc:"From now, up to 1d. Default: 5m, or as before."`
}

// Lock is the sole right to a name.
type Lock struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Holder    string    `json:"holder"`
	Fence     int64     `json:"fence" doc:"Higher than that of any lock before it, so that another system can refuse a former holder."`
	ExpiresAt time.Time `json:"expires_at"`
}

// Locks is a page of locks.
type Locks struct {
	Locks []Lock `json:"locks"`
	Paging
}

// Lock takes a lock, or gets 409. It is released when the run that took it ends.
func (c *Client) Lock(ctx context.Context, l NewLock) (Lock, error) {
	return call[Lock](ctx, c, post(l, "locks"))
}

// RenewLock makes a lock last longer, or gets 409 if it is lost. A lease of zero is as long as the last.
func (c *Client) RenewLock(ctx context.Context, id string, lease time.Duration) (Lock, error) {
	return call[Lock](ctx, c, post(LockTerm{Duration(lease)}, "locks", id, "renew"))
}

// Unlock releases a lock, or gets 409 if it was lost.
func (c *Client) Unlock(ctx context.Context, id string) error {
	_, err := call[Done](ctx, c, post(nil, "locks", id, "release"))
	return err
}

// Locks lists the locks that are held.
func (c *Client) Locks(ctx context.Context, page Page) (Locks, error) {
	return call[Locks](ctx, c, get(page.query(), "locks"))
}
