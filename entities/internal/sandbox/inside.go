package sandbox

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/proc"
)

// settle is how long init waits to learn whether a keeper is sending TERM to the whole
// tree. It must not add its own then, since many programs take a second one as "quit at once".
const settle = 200 * time.Millisecond

// inside is the sandbox's first process. When it returns, the kernel kills all the others.
func inside(s settings, command []string) error {
	terms := make(chan os.Signal, 1)
	signal.Notify(terms, unix.SIGTERM)
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGHUP, unix.SIGQUIT) // unlike Ignore, this is not inherited
	// The agent has the same user, and could otherwise take init's descriptors and escape its limits.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	line, err := openControl(controlFD)
	if err != nil {
		return err
	}
	if err := errors.Join(offerAPI(line, s.Network), offerNotify(line)); err != nil {
		return err
	}
	if len(command) == 0 { // a trial
		return line.send(ended, 0)
	}
	agent, err := startAgent(s, command[0], command[1:])
	if err != nil {
		return err
	}
	if len(terms) > 0 { // the keeper looked before there was an agent
		_ = unix.Kill(agent, unix.SIGTERM)
	}
	(&tree{line: line, agent: agent, grace: s.Grace}).tend(terms)
	return nil
}

func startAgent(s settings, path string, args []string) (int, error) {
	env := unwrap(os.Environ())
	if s.Limits != (configs.SandboxLimits{}) {
		path, args, env = os.Args[0], slices.Concat(s.call(os.Args[0], stageLimit), []string{path}, args), os.Environ()
	}
	pid, err := spawn(path, args, env, &syscall.SysProcAttr{Setsid: true})
	if err != nil {
		return 0, execError(path, err)
	}
	return pid, nil
}

// tree is the processes of a sandbox, as init sees them.
type tree struct {
	line  control
	agent int // zero once it has ended
	grace time.Duration

	stopped time.Time        // when a keeper sent TERM to all
	warned  map[proc.ID]bool // those that were there then
}

// tend returns when every process has ended, when those that outlive the agent
// have had their grace, or when the outside helper is gone.
func (t *tree) tend(terms <-chan os.Signal) {
	exits, messages := reap(t.agent), t.line.messages()
	var pass, warn, over <-chan time.Time
	for {
		select {
		case <-terms:
			t.noteStop()
		case m, open := <-messages:
			if !open {
				return
			} else if s := syscall.Signal(m.number); s == unix.SIGTERM {
				pass = time.After(settle)
			} else {
				t.signal(s)
			}
		case <-pass:
			if t.stopped.IsZero() {
				t.signal(unix.SIGTERM)
			}
		case status, open := <-exits:
			if !open {
				return
			}
			_ = t.line.send(ended, uint32(status)) // if the outside helper is gone, the messages end
			t.agent, warn, over = 0, time.After(settle), time.After(t.graceLeft())
		case <-warn:
			t.warnTheRest()
		case <-over:
			return
		}
	}
}

func (t *tree) noteStop() {
	if t.stopped.IsZero() {
		t.stopped, t.warned = time.Now(), map[proc.ID]bool{}
		for _, p := range proc.All() {
			t.warned[p.ID] = true
		}
	}
}

func (t *tree) warnTheRest() {
	for _, p := range proc.All() {
		if p.PID != 1 && !t.warned[p.ID] {
			_ = p.Signal(unix.SIGTERM, unix.SIGCONT)
		}
	}
}

// graceLeft ends a little before a keeper's does, whose KILL would take the agent's exit status along.
func (t *tree) graceLeft() time.Duration {
	if t.stopped.IsZero() {
		return t.grace
	}
	return t.grace - time.Since(t.stopped) - min(t.grace/4, settle)
}

func (t *tree) signal(s syscall.Signal) {
	switch {
	case t.agent == 0:
	case s == unix.SIGINT || s == unix.SIGQUIT || s == unix.SIGWINCH: // a terminal gives these to the whole group
		_ = unix.Kill(-t.agent, s)
	default:
		_ = unix.Kill(t.agent, s)
	}
}

// reap collects every process that ends. It delivers the agent's status, and is closed when none is left.
func reap(agent int) <-chan unix.WaitStatus {
	exits := make(chan unix.WaitStatus)
	go func() {
		defer close(exits)
		for {
			var status unix.WaitStatus
			if pid, err := unix.Wait4(-1, &status, unix.WALL, nil); errors.Is(err, unix.ECHILD) {
				return
			} else if pid == agent {
				agent = 0 // the number may be used again
				exits <- status
			}
		}
	}()
	return exits
}
