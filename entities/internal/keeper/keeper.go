// Package keeper is rigd's side of the keepers. It is the one package in the
// daemon that starts, signals and waits for processes.
//
// Each run has a socket and a record in the run directory, both made before its
// agent starts and removed only after its end is in the host store. So whatever
// moment rigd dies at, the next one finds every run that may be alive.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/proc"
)

const (
	// startWait is how long a keeper has to report its agent before it is killed.
	startWait = 30 * time.Second
	// stopSlack is how long past the grace a keeper has to finish before it is killed.
	stopSlack = 5 * time.Second
)

// Fate says how much is known of a run's end.
type Fate int

// The fates.
const (
	Recorded Fate = iota // the keeper saw it end
	Orphaned             // the keeper died first, and rigd ended what was left
	Rebooted             // the machine went down under it
)

// Keeper is a handle on one keeper process, running or gone.
type Keeper struct {
	Run string

	site    *Site
	conn    net.Conn    // nil if the keeper was gone when it was found
	process *os.Process // nil if an earlier rigd started it
	heard   chan struct{}
	done    chan struct{}
	changed chan struct{}

	sampling sync.Mutex
	sampler  proc.Sampler

	mu       sync.Mutex
	status   wire.Status
	fate     Fate
	seen     []proc.Process // the tree, when it was last read
	overdue  *time.Timer
	detached bool
}

func (s *Site) newKeeper(run string) *Keeper {
	return &Keeper{Run: run, site: s, heard: make(chan struct{}), done: make(chan struct{}), changed: make(chan struct{}, 1)}
}

// Status returns the keeper's latest report.
func (k *Keeper) Status() wire.Status {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.status
}

// Done is closed when every process of the run is gone.
func (k *Keeper) Done() <-chan struct{} { return k.done }

// DropChanged receives when the keeper starts or stops dropping output.
func (k *Keeper) DropChanged() <-chan struct{} { return k.changed }

// Fate is valid once the run is done. Only for [Recorded] is the exit status known.
func (k *Keeper) Fate() Fate { return k.fate }

func (k *Keeper) id() proc.ID {
	status := k.Status()
	return proc.ID{PID: status.KeeperPID, Start: status.KeeperStart}
}

// Tree reads the run's processes, and remembers them in case the keeper dies.
func (k *Keeper) Tree() (proc.Tree, bool) {
	k.sampling.Lock()
	defer k.sampling.Unlock()
	tree, ok := k.sampler.Below(k.id())
	if ok && len(tree.Processes) > 0 {
		k.mu.Lock()
		k.seen = tree.Processes
		k.mu.Unlock()
	}
	return tree, ok
}

// Start has the keeper execute the agent. After an error, no process of the run is left.
func (k *Keeper) Start(order wire.Order) error {
	order.Version, order.Run = wire.Version, k.Run
	timer := time.AfterFunc(startWait, func() { _ = k.process.Kill() })
	defer timer.Stop()
	_, _ = k.conn.Write(order.Append(nil)) // if this fails the keeper is gone, and done follows
	select {
	case <-k.heard:
	case <-k.done:
	}
	status := k.Status()
	if status.AgentPID != 0 {
		return nil
	}
	<-k.done
	if status.StartError != "" {
		return errors.New(status.StartError)
	}
	return fmt.Errorf("the keeper %s ended before it started the agent; check that it is from the same release as rigd", k.site.program)
}

// Stop asks the keeper to end the run, and does not wait. A keeper that has not
// finished soon after the grace is killed, and the run is ended from here.
func (k *Keeper) Stop(cause string, grace time.Duration) {
	if k.conn == nil {
		return
	}
	id := k.id()
	_ = id.Signal(unix.SIGCONT) // whatever froze the agent may have frozen its keeper
	_ = k.conn.SetWriteDeadline(time.Now().Add(time.Second))
	_, _ = k.conn.Write((&wire.Order{Version: wire.Version, Cause: cause, Grace: grace}).Append(nil))
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.overdue == nil && !k.detached {
		k.overdue = time.AfterFunc(grace+stopSlack, func() {
			k.Tree()
			_ = id.Signal(unix.SIGKILL)
		})
	}
}

// Renew moves the run's deadline. If it cannot, the old one stands, and that is safe.
func (k *Keeper) Renew(until time.Duration) {
	if k.conn != nil && until > 0 {
		_ = k.conn.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = k.conn.Write(wire.AppendRenewal(nil, until))
	}
}

// Detach lets go of the keeper and leaves its run alone. Done may never be closed.
func (k *Keeper) Detach() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.detached = true; k.overdue != nil {
		k.overdue.Stop()
	}
	if k.conn != nil {
		_ = k.conn.Close()
	}
}

// listen follows the keeper's reports until the run has ended.
func (k *Keeper) listen(ctx context.Context) {
	for first := true; !k.Status().Ended; first = false {
		status, err := wire.ReadStatus(k.conn)
		if err != nil {
			break
		}
		k.update(status, first)
	}
	k.mu.Lock()
	detached := k.detached
	k.mu.Unlock()
	if detached {
		return
	}
	k.conclude(ctx, true)
	if k.process != nil {
		_, _ = k.process.Wait()
	} else if p, ok := k.id().Read(); ok && p.Parent == os.Getpid() { // the daemon has started afresh within its process
		_, _ = unix.Wait4(p.PID, nil, 0, nil)
	}
}

func (k *Keeper) update(status wire.Status, first bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if (status.DropCause == "") != (k.status.DropCause == "") {
		nudge(k.changed)
	}
	if k.status = status; first {
		close(k.heard)
	}
}

// conclude settles how the run ended, makes sure that it has, and closes Done.
// witnessed says that this rigd was connected when the keeper went.
func (k *Keeper) conclude(ctx context.Context, witnessed bool) {
	if !k.Status().Ended {
		if recorded, err := k.site.readRecord(k.Run); err == nil {
			k.update(recorded, false)
		}
	}
	switch status := k.Status(); {
	case status.Ended:
	case status.Boot != "" && status.Boot != k.site.boot:
		k.fate = Rebooted // its pids now belong to others
	default:
		if k.fate = Orphaned; !k.sweep(ctx, witnessed) {
			return
		}
	}
	k.Detach()
	close(k.done)
}
