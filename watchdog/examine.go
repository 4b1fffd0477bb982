package watchdog

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rig/rig/configs"
)

const dialTimeout = configs.Duration(3 * time.Second)

// Examine finds out which capabilities are configured, after each change and at the pace of the host's proofs, until ctx ends.
func (c *Capabilities) Examine(ctx context.Context) {
	repeat(ctx, c.examine, func() time.Duration {
		subjects, every := c.pick(func(p *proof) bool { return p.spec != nil })
		dials := map[string]func() error{} // once for each address, and all at one time
		var dialling sync.WaitGroup
		defer dialling.Wait()
		for _, s := range subjects {
			for _, address := range s.declared.Requires.Endpoints {
				if dials[address] == nil {
					dial := sync.OnceValue(func() error { return checkTCP(ctx, address) })
					dials[address] = dial
					dialling.Go(func() { _ = dial() })
				}
			}
		}
		for _, s := range subjects {
			lacks := c.entities.Equipped(s.spec, s.declared)
			for _, address := range s.declared.Requires.Endpoints {
				if lacks == nil {
					lacks = dials[address]()
				}
			}
			c.mu.Lock()
			s.examined, s.lacks = true, printable(lacks)
			c.mu.Unlock()
		}
		return every
	})
}

func checkTCP(ctx context.Context, address string) error {
	_, err := check(ctx, configs.Probe{TCP: address, Timeout: dialTimeout}, nil, nil, 0)
	if err != nil {
		return fmt.Errorf("%s takes no connection: %w", address, err)
	}
	return nil
}

// subject is a proof with a copy of its declaration, which can be read without the lock.
type subject struct {
	*proof
	spec     *configs.Entity
	declared configs.Capability
}

// pick returns some proofs, and the time between proofs of the host.
func (c *Capabilities) pick(wanted func(*proof) bool) (picked []subject, every time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.proofs {
		if wanted(p) {
			picked = append(picked, subject{p, p.spec, p.declared})
		}
	}
	return picked, c.every
}

// repeat makes passes until ctx ends. Each says how long to wait for the next, unless it is woken.
func repeat(ctx context.Context, woken <-chan struct{}, pass func() time.Duration) {
	for ctx.Err() == nil {
		select {
		case <-time.After(pass()):
		case <-woken:
		case <-ctx.Done():
		}
	}
}
