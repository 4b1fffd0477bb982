package agentcli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/internal/proc"
)

const (
	// callSlack is how much earlier than the event that tells of it a command may have started.
	callSlack = 5 * time.Second
	startTick = 10 * time.Millisecond // the unit of proc.ID.Start
)

// process is the running CLI. What outlives it is the keeper's to end.
type process struct {
	input  *input
	lines  <-chan line // closed at the end of both streams
	exited <-chan struct{}

	cmd       *exec.Cmd
	outputs   []*os.File
	id        proc.ID
	startedAt time.Time
}

func start(command []string) (*process, error) {
	cmd := exec.Command(command[0], command[1:]...)
	stdin, inErr := cmd.StdinPipe()
	// Not cmd's own pipes, which Wait closes with the last lines still in them.
	stdout, outEnd, outErr := os.Pipe()
	stderr, errEnd, errErr := os.Pipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return nil, fmt.Errorf("cannot make pipes for %s: %w; raise the limit on open files", command[0], err)
	}
	defer outEnd.Close()
	defer errEnd.Close()
	cmd.Stdout, cmd.Stderr = outEnd, errEnd
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%q is not on PATH; install it, set env.PATH or give its full path as command", command[0])
	} else if err != nil {
		return nil, fmt.Errorf("cannot start the CLI: %w; check command", err)
	}
	root, _ := proc.Read(cmd.Process.Pid) // it is there until it is waited for
	lines, exited := make(chan line), make(chan struct{})
	go func() {
		var readers sync.WaitGroup
		readers.Go(func() { readLines(&output{pipe: stdout}, line{}, lines) })
		readers.Go(func() { readLines(&output{pipe: stderr}, line{stderr: true}, lines) })
		readers.Wait()
		close(lines)
	}()
	go func() {
		_ = cmd.Wait() // ProcessState tells
		close(exited)
	}()
	return &process{input: &input{to: stdin}, lines: lines, exited: exited, cmd: cmd, outputs: []*os.File{stdout, stderr}, id: root.ID, startedAt: time.Now()}, nil
}

// endLines has lines closed even if an orphan holds the output open. All that is written within the grace still comes first.
func (p *process) endLines(grace time.Duration) {
	for _, pipe := range p.outputs {
		_ = pipe.SetReadDeadline(time.Now().Add(grace)) // it may have ended already
	}
}

func (p *process) gone() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) status() string {
	if !p.gone() {
		return "killed"
	}
	return p.cmd.ProcessState.String()
}

func (p *process) tree() (root proc.Process, below []proc.Process) {
	root, ok := p.id.Read()
	if !ok {
		return proc.Process{}, nil
	}
	return root, proc.Descendants(root)
}

// sample takes a command to be at work only while a process that could be its own
// lives. A call that is open without one means that the CLI has missed its end.
func (p *process) sample(calls map[string]call) sample {
	root, below := p.tree()
	s := sample{cpu: root.CPU + root.ChildCPU}
	var newest time.Time
	for _, q := range below {
		s.cpu += q.CPU + q.ChildCPU
		if at := p.startedAt.Add(time.Duration(q.Start-p.id.Start) * startTick); at.After(newest) {
			newest = at
		}
	}
	for _, c := range calls {
		s.working = s.working || c.remote || newest.After(c.began.Add(-callSlack))
	}
	return s
}

// terminate returns the tree as it was, since the CLI's end makes orphans of it.
func (p *process) terminate() []proc.Process {
	_, below := p.tree()
	_ = p.cmd.Process.Signal(unix.SIGTERM) // it may have gone
	return below
}

func (p *process) kill(earlier []proc.Process) {
	_, below := p.tree()
	_ = p.cmd.Process.Kill() // it may have gone
	for _, q := range append(earlier, below...) {
		_ = q.Signal(unix.SIGKILL) // the keeper ends what this cannot
	}
}

// input writes to the CLI in order, and never blocks its caller on a CLI that does not read.
type input struct {
	to   io.WriteCloser
	mu   sync.Mutex
	last chan struct{}
}

// An error in these means that the CLI has gone, which its exit tells better.
func (in *input) send(text []byte) { in.enqueue(func() { _, _ = in.to.Write(text) }) }
func (in *input) close()           { in.enqueue(func() { _ = in.to.Close() }) }

func (in *input) enqueue(write func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	before, done := in.last, make(chan struct{})
	in.last = done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		write()
	}()
}
