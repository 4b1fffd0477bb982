package entities

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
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
	text, _ := json.Marshal([]any{spec.Mode, spec.Runtime, spec.Process, spec.Logs, h.opts.URL}) // plain data always marshals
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

// launch starts a run, which is that of a booking if there is one.
func (h *Host) launch(l label, p *plan, current *atomic.Pointer[plan], until time.Duration, booking *Booking) (_ *Run, err error) {
	h.launches <- struct{}{}
	defer func() { <-h.launches }()
	at := slot{l.Entity, l.Instance}
	var k *keeper.Keeper
	if booking != nil {
		k = booking.keeper
		defer os.Remove(h.jobFile(k.Run, inputFile))
	} else if k, err = h.site.New(); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", at.entity, err)
	}
	order, err := h.orderFor(at, p.spec, k.Run, booking)
	if err != nil {
		h.site.Discard(k)
		return nil, fmt.Errorf("cannot start %s: %w", at.entity, err)
	}
	run := h.newRun(k, l)
	run.plan, run.until, order.Until = current, until, until
	if err := run.start(order); err != nil {
		h.site.Forget(k.Run)
		return nil, fmt.Errorf("cannot start %s: %w", at.entity, err)
	}
	return run, nil
}

// orderFor works out what an instance's run executes.
func (h *Host) orderFor(at slot, spec configs.Entity, run string, booking *Booking) (order wire.Order, err error) {
	if spec.Process, err = placed(spec.Process, at.instance); err == nil {
		order, err = prepare(spec.Process, h.opts.Environ)
	}
	program := order.Path // a job may put its driver in front
	if err == nil && booking != nil {
		err = h.give(&order, run, booking.job, spec.Work.Caps.RunTime.Duration())
	}
	if err != nil {
		return order, err
	}
	order.Grace, order.Notify = spec.StopGrace.Duration(), h.site.NotifyAddress(run, order.SetUser)
	order.LogDir, order.LogInstance, order.LogMaxBytes = h.logDir(at.entity), int64(at.instance), int64(spec.Logs.MaxBytes)
	order.Env = append(order.Env, "NOTIFY_SOCKET="+order.Notify)
	if interval := watchdogInterval(spec); interval > 0 {
		order.Env = append(order.Env, "WATCHDOG_USEC="+strconv.FormatInt(interval.Microseconds(), 10))
	}
	err = h.confine(&spec, &order, program)
	return order, err
}

// orderAs works out how another command is executed in an instance's place.
func (h *Host) orderAs(spec configs.Entity, instance int, command configs.Command) (order wire.Order, err error) {
	spec.Process.Command = command
	if spec.Process, err = placed(spec.Process, instance); err == nil {
		order, err = prepare(spec.Process, h.opts.Environ)
	}
	if err != nil {
		return order, err
	}
	err = h.confine(&spec, &order)
	return order, err
}

// start has the run's keeper execute it. The token is accepted first, since the agent may use it before the keeper has answered.
func (r *Run) start(order wire.Order) error {
	if err := r.identify(&order); err != nil {
		return err
	}
	r.host.addToken(r)
	err := r.keeper.Start(order)
	if err != nil {
		r.host.dropToken(r)
	}
	return err
}

// identify gives the run a token, and adds who it is to its order.
func (r *Run) identify(order *wire.Order) error {
	var token string
	token, r.label.TokenHash = identity.NewSecret()
	text, err := json.Marshal(r.label)
	order.Label, order.Secrets = string(text), append(order.Secrets, token)
	order.Env = append(order.Env, "RIG_URL="+r.host.opts.URL, "RIG_TOKEN="+token,
		"RIG_ENTITY="+r.Entity(), "RIG_INSTANCE="+strconv.Itoa(r.Instance()), "RIG_RUN="+r.ID())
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
	order, err := h.orderAs(*spec, instance, command)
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
