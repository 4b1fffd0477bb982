// Package sandbox turns a command into one that runs confined by bubblewrap.
//
// A confined command is a chain of three processes above the agent:
//
//	rigd (outside) ── bwrap ── rigd (init, pid 1 inside) ── the agent
//
// bwrap alone would die of the TERM that is meant for the agent, and would report a
// signal as an exit status. So init tells the outside helper how the agent ended, and
// that ends in the same way. The outside helper also carries the API and sd_notify
// across the boundary, which is why neither depends on the rigd that started the run.
//
// What always holds: only init executes the agent, so a failure at any step leaves it
// unstarted; the agent's variables mean nothing to a process outside; and when any
// process of the chain dies, the kernel ends all that is inside.
package sandbox

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
)

// Argument makes rigd one of the helpers, if it comes first.
const Argument = "--sandbox-helper"

// The helpers, as the second argument.
const (
	stageOutside = "outside"
	stageInit    = "init"
	stageLimit   = "limit" // becomes the agent
)

const (
	// failed is the exit status of a sandbox that could not start its command.
	failed = 125
	// wrapper leads the names of the agent's variables until it is executed. Bare,
	// one such as LD_PRELOAD would run the agent's code in bwrap, unconfined.
	wrapper = "RIG_SANDBOXED_"
)

// Command is what to execute. Args begins with the name that the program is given.
type Command struct {
	Path      string
	Args, Env []string
	Dir       string
	Drives    []string // programs that it goes on to execute, and that the sandbox must have too
}

// User is who executes a command.
type User struct {
	UID  uint32
	GIDs []uint32
}

// Policy is all that decides how a command is confined.
type Policy struct {
	Process configs.Process // with a sandbox
	Private configs.Private
	User    User
	Grace   time.Duration // for the processes that outlive the agent
	Bwrap   string
	Self    string // rigd
}

// settings is what the helpers are told, as their third argument. After an upgrade a
// newer helper reads what an older daemon wrote, so fields are only ever added.
type settings struct {
	Network bool
	Limits  configs.SandboxLimits
	Grace   time.Duration
	Watched []watched `json:",omitempty"`
}

func (s settings) call(self, stage string) []string {
	text, _ := json.Marshal(s) // plain data always marshals
	return []string{self, Argument, stage, string(text)}
}

// Confined is a command in its sandbox. Both forms are executed as the policy's user.
type Confined struct {
	// Command takes descriptors 0 to 3 to the agent, and ends as the agent does.
	// Variables whose names begin with RIG_ may still be added to it.
	Command Command
	// Trial builds the same sandbox and executes nothing in it. It exits 0, or prints the cause.
	Trial Command
	// Shape is the same for two commands if a trial of one speaks for the other.
	Shape [sha256.Size]byte
}

// Confine applies a policy to a finished command. It reads the file system as it is now.
func Confine(p Policy, c Command) (Confined, error) {
	box := p.Process.Sandbox
	if err := checkLimits(box.Limits, p.User); err != nil {
		return Confined{}, err
	}
	v, err := newView(p, c)
	if err != nil {
		return Confined{}, err
	}
	inner := settings{Network: box.Network, Limits: box.Limits, Grace: p.Grace}
	outer := inner
	outer.Watched = v.watched
	options := []string{
		p.Bwrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--chdir", c.Dir,
	}
	if !box.Network {
		options = append(options, "--unshare-net")
	}
	options = append(options, v.options(box.Limits.Memory)...)
	chain := slices.Concat(outer.call(p.Self, stageOutside), options, []string{"--"}, inner.call(p.Self, stageInit))
	return Confined{
		Command: Command{Path: p.Self, Args: slices.Concat(chain, []string{c.Path}, c.Args), Env: wrap(c.Env), Dir: "/"},
		Trial:   Command{Path: p.Self, Args: chain, Env: wrap(nil), Dir: "/"},
		Shape:   sha256.Sum256(fmt.Appendf(nil, "%v %q", p.User, options)),
	}, nil
}

// wrap leaves Rig's own variables bare, since a run is known by them when its keeper has died.
func wrap(env []string) []string {
	wrapped := []string{"GOMAXPROCS=1"} // the helpers' threads count against limits.processes
	for _, assignment := range env {
		if !strings.HasPrefix(assignment, "RIG_") {
			assignment = wrapper + assignment
		}
		wrapped = append(wrapped, assignment)
	}
	return wrapped
}

func unwrap(wrapped []string) (env []string) {
	for _, assignment := range wrapped {
		if strings.HasPrefix(assignment, "RIG_") {
			env = append(env, strings.TrimPrefix(assignment, wrapper))
		}
	}
	return env
}

// Serve is a helper's main function. It takes the arguments after [Argument], and returns the exit status.
func Serve(args []string) int {
	var s settings
	err := fmt.Errorf("%s is for rigd's own use", Argument)
	if len(args) >= 2 && json.Unmarshal([]byte(args[1]), &s) == nil {
		switch rest := args[2:]; {
		case args[0] == stageOutside && len(rest) > 0:
			err = outside(s, rest)
		case args[0] == stageInit && os.Getpid() == 1:
			err = inside(s, rest)
		case args[0] == stageLimit && len(rest) > 1:
			err = limitAndExec(s.Limits, rest[0], rest[1:])
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		return failed
	}
	return 0
}
