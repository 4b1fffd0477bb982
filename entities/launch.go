package entities

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/keeper"
	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/identity"
)

// digest identifies what a run is given at its start, and so cannot change without a restart.
// WATCHDOG_USEC is left out, so that tuning a rule restarts nothing.
func (h *Host) digest(spec configs.Entity) string {
	text, _ := json.Marshal([]any{spec.Process, spec.Logs, h.opts.URL}) // plain data always marshals
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

// watchdogInterval is what WATCHDOG_USEC tells an sd_notify client, or zero.
func watchdogInterval(spec configs.Entity) time.Duration {
	if !slices.Contains(spec.Wedge.Progress, configs.Notify) {
		return 0
	}
	return spec.Wedge.SilentFor.Duration()
}

func (h *Host) logDir(entity string) string { return filepath.Join(h.opts.DataDir, "logs", entity) }

func (h *Host) launch(at slot, p *plan, current *atomic.Pointer[plan], until time.Duration) (*Run, error) {
	h.launches <- struct{}{}
	defer func() { <-h.launches }()
	order, err := prepare(p.spec.Process, h.opts.Environ)
	var k *keeper.Keeper
	if err == nil {
		k, err = h.site.New()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", at.entity, err)
	}
	order.Grace, order.Notify = p.spec.StopGrace.Duration(), h.site.NotifyAddress(k.Run, order.SetUser)
	order.LogDir, order.LogInstance, order.LogMaxBytes = h.logDir(at.entity), int64(at.instance), int64(p.spec.Logs.MaxBytes)
	order.Env = append(order.Env, "NOTIFY_SOCKET="+order.Notify)
	if interval := watchdogInterval(p.spec); interval > 0 {
		order.Env = append(order.Env, "WATCHDOG_USEC="+strconv.FormatInt(interval.Microseconds(), 10))
	}
	run := h.newRun(k, label{Entity: at.entity, Instance: at.instance, Digest: p.digest, Epoch: p.epoch})
	run.plan, run.until, order.Until = current, until, until
	if err = h.confine(&p.spec, &order); err == nil {
		err = run.start(order)
	} else {
		h.site.Discard(k)
	}
	if err != nil {
		h.site.Forget(k.Run)
		return nil, fmt.Errorf("cannot start %s: %w", at.entity, err)
	}
	return run, nil
}

// start gives the run its identity and has its keeper execute it. The token is
// accepted first, since the agent may use it before the keeper has answered.
func (r *Run) start(order wire.Order) error {
	var token string
	token, r.label.TokenHash = identity.NewSecret()
	text, err := json.Marshal(r.label)
	if err != nil {
		return err
	}
	order.Label, order.Secrets = string(text), append(order.Secrets, token)
	order.Env = append(order.Env, "RIG_URL="+r.host.opts.URL, "RIG_TOKEN="+token,
		"RIG_ENTITY="+r.Entity(), "RIG_INSTANCE="+strconv.Itoa(r.Instance()), "RIG_RUN="+r.ID())
	r.host.addToken(r)
	if err = r.keeper.Start(order); err != nil {
		r.host.dropToken(r)
	}
	return err
}

// exitError is the wait status of a command that failed.
type exitError unix.WaitStatus

func (e exitError) Error() string { return wire.DescribeExit(unix.WaitStatus(e)) }

// ExitCode is -1 for a command that was killed.
func (e exitError) ExitCode() int { return unix.WaitStatus(e).ExitStatus() }

// Exec runs a command to its end as the entity would: under a keeper, with its
// user, directory, environment and grants. When ctx ends, so does the whole tree.
// It returns the end of the output, with secrets masked.
func (h *Host) Exec(ctx context.Context, spec *configs.Entity, instance int, command configs.Command) (output string, err error) {
	process := spec.Process
	process.Command = command
	order, err := prepare(process, h.opts.Environ)
	if err == nil {
		err = h.confine(spec, &order)
	}
	if err != nil {
		return "", err
	}
	k, err := h.site.NewProbe()
	if err != nil {
		return "", err
	}
	run := h.newRun(k, label{Entity: spec.Name, Instance: instance})
	if err := run.start(order); err != nil {
		return "", err
	}
	defer h.opts.RunEnded(run.ID(), false)
	defer h.dropToken(run)
	defer context.AfterFunc(ctx, func() { k.Stop("out of time", 0) })()
	<-k.Done()
	status := k.Status()
	switch output = strings.ToValidUTF8(strings.TrimSpace(status.Tail), "\uFFFD"); {
	case k.Fate() != keeper.Recorded:
		return output, errors.New("its keeper died")
	case status.Cause != "":
		return output, ctx.Err()
	case status.WaitStatus != 0:
		return output, exitError(status.WaitStatus)
	}
	return output, nil
}
