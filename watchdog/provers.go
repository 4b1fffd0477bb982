package watchdog

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	// hostProofLife is how many periods a proof of the host lasts, so that one slow check is no outage.
	hostProofLife = 3
	// hostRetry is the longest wait after a check of the host has failed, so that its gauge rises soon after an outage.
	hostRetry = 2 * time.Second
	// stagger spaces the first checks of probes, so that hundreds do not start at once.
	stagger = 5 * time.Millisecond
)

// HostCheck proves one of the host's own capabilities.
type HostCheck struct {
	Name  string
	Needs []string
	Check func(context.Context) error
	// Evidence says what a check that passes has shown, and Revision changes when Check does. Both may be empty.
	Evidence, Revision string
	// Outage, if set, says why the capability is known to be lost now, whatever its last proof.
	Outage func() error

	// Look takes the place of Check for a capability whose proof is made elsewhere. It is called at each
	// scrape, and must not wait. A proof lasts for Within.
	Look   func() Observation
	Within time.Duration
}

// Declare makes the capabilities those of specs and of the host's checks. One that stays
// keeps its proof, unless its source changes. The probers run until ctx ends; see [Capabilities.Wait].
func (c *Capabilities) Declare(ctx context.Context, specs []configs.Entity, checks []HostCheck, every time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer wake(c.examine)
	defer wake(c.follow)
	declared := map[key]bool{}
	declare := func(k key) *proof {
		if declared[k] = true; c.proofs[k] == nil {
			c.proofs[k] = newProof(k)
		}
		return c.proofs[k]
	}
	for _, host := range checks {
		c.declareCheck(ctx, declare(key{"", host.Name}), host, every)
	}
	for i := range specs {
		for _, capability := range specs[i].Capabilities {
			p := declare(key{specs[i].Name, capability.Name})
			source := capability.Source() + "/" + capability.Schedule
			if former := cmp.Or(p.source, source); former != source {
				p.source = source
				c.update(ctx, p, Observation{})
			}
			p.source = source
			p.declared, p.spec = capability, &specs[i]
			c.setProbe(ctx, p, capability.Probe, time.Duration(len(declared))*stagger)
		}
	}
	for k, p := range c.proofs {
		if !declared[k] {
			if p.stopProbe != nil {
				p.stopProbe()
			}
			delete(c.proofs, k)
			c.recorder.Record(journal.Entry{Statements: []store.Statement{
				store.SQL(`DELETE FROM proofs WHERE entity = ? AND capability = ?`, k.entity, k.name),
			}})
		}
	}
	c.every = every
}

func (c *Capabilities) declareCheck(ctx context.Context, p *proof, host HostCheck, every time.Duration) {
	p.declared = configs.Capability{Name: host.Name, Within: configs.Duration(cmp.Or(host.Within, hostProofLife*every)), Needs: host.Needs}
	if p.look, p.outage = host.Look, host.Outage; host.Check != nil && (every != c.every || p.stopProbe == nil || p.revision != host.Revision) {
		p.revision = host.Revision
		c.startProver(ctx, p, 0, every, cmp.Or(host.Evidence, "a round trip through the API"), func(ctx context.Context, _ *configs.Entity) error {
			ctx, cancel := context.WithTimeout(ctx, hostProofLife*every)
			defer cancel()
			return host.Check(ctx)
		})
	}
}

// Wait returns when the probers have ended.
func (c *Capabilities) Wait() { c.probers.Wait() }

func (c *Capabilities) setProbe(ctx context.Context, p *proof, probe *configs.Probe, delay time.Duration) {
	if sameProbe(p.probe, probe) {
		return
	}
	if p.probe, p.Failure, p.voids = probe, nil, false; probe == nil {
		p.stopProbe()
		p.stopProbe = nil
		return
	}
	every := probe.Every.Duration()
	c.startProver(ctx, p, delay%every, every, "its probe passed", func(ctx context.Context, spec *configs.Entity) error {
		_, err := check(ctx, *probe, c.entities, spec, 0)
		return err
	})
}

// startProver replaces p's prover. One that gets stuck proves nothing more, and so the gauge falls.
func (c *Capabilities) startProver(ctx context.Context, p *proof, delay, every time.Duration, evidence string, prove func(context.Context, *configs.Entity) error) {
	if p.stopProbe != nil {
		p.stopProbe()
	}
	ctx, p.stopProbe = context.WithCancel(ctx)
	c.probers.Go(func() {
		for next := time.Now().Add(delay); sleepUntil(ctx, next); {
			began := time.Now() // a proof is as old as its check's start
			c.mu.Lock()
			spec, paused := p.spec, c.paused(p)
			c.mu.Unlock()
			if next = began.Add(every); paused {
				next = began.Add(min(every, time.Second)) // so that it is proven soon after its entity starts
				continue
			}
			err := prove(ctx, spec)
			c.mu.Lock()
			if ctx.Err() == nil && err == nil {
				c.update(ctx, p, Observation{ProvenAt: began, Evidence: evidence})
			} else if ctx.Err() == nil {
				if p.Failure = printable(err); spec == nil {
					next = began.Add(min(every, hostRetry))
				}
			}
			c.mu.Unlock()
		}
	})
}

// printable returns an error whose text can be stored and sent.
func printable(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.ToValidUTF8(err.Error(), "\uFFFD"))
}
