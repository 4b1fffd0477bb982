package entities

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/sandbox"
	"github.com/rig/rig/entities/internal/wire"
)

// SandboxArgument makes rigd a helper of a sandbox, if it comes first. It must then call [ServeSandbox].
const SandboxArgument = sandbox.Argument

// ServeSandbox takes the arguments after [SandboxArgument], and returns the exit status.
func ServeSandbox(args []string) int { return sandbox.Serve(args) }

// trialWait bounds a trial, which a hung file system could hold up.
const trialWait = 20 * time.Second

// sandboxes confines the commands of a host's entities.
type sandboxes struct {
	private atomic.Pointer[configs.Private]
	tried   sync.Map // for each entity, the shape of the last sandbox that passed its trial
}

// confine rewrites the path, arguments, directory and environment of a finished order so that
// it runs in the entity's sandbox, if it has one. Only variables named RIG_* may be added afterwards.
// The result needs no keeper: executed as the order's user, it passes on descriptors 0 to 3
// and signals, and ends as its command does. After an error the order must not be executed.
func (h *Host) confine(spec *configs.Entity, order *wire.Order, drives ...string) error {
	return h.sandboxes.confine(spec, order, h.opts.Environ, drives...)
}

func (s *sandboxes) confine(spec *configs.Entity, order *wire.Order, environ []string, drives ...string) error {
	if spec.Process.Sandbox == nil {
		return nil
	}
	policy := sandbox.Policy{Process: spec.Process, Private: *s.private.Load(), User: userOf(order), Grace: order.Grace}
	var err error
	if policy.Self, err = os.Executable(); err != nil {
		return fmt.Errorf("cannot find rigd's own program, which a sandbox needs: %w", err)
	}
	path := cmp.Or(variablesOf(environ)["PATH"], defaultPath) // rigd's own, which no spec can change
	if policy.Bwrap, err = lookPath("bwrap", path, "/"); err != nil {
		return fmt.Errorf("its sandbox needs bwrap, which is not on rigd's PATH (%.500s); install bubblewrap", path)
	}
	confined, err := sandbox.Confine(policy, sandbox.Command{Path: order.Path, Args: order.Args, Env: order.Env, Dir: order.Dir, Drives: drives})
	if err == nil {
		err = s.try(spec.Name, confined, order.Credential())
	}
	if err != nil {
		return fmt.Errorf("its sandbox cannot be enforced: %w", err)
	}
	c := confined.Command
	order.Path, order.Args, order.Env, order.Dir = c.Path, c.Args, c.Env, c.Dir
	return nil
}

func userOf(order *wire.Order) sandbox.User {
	if c := order.Credential(); c != nil {
		return sandbox.User{UID: c.Uid, GIDs: append(c.Groups, c.Gid)}
	}
	u := sandbox.User{UID: uint32(os.Geteuid()), GIDs: []uint32{uint32(os.Getegid())}}
	groups, _ := os.Getgroups() // without them, more is hidden and not less
	for _, group := range groups {
		u.GIDs = append(u.GIDs, uint32(group))
	}
	return u
}

// try builds a sandbox with nothing in it, so that a failure is a refusal with its cause and not
// an exit status. Safety does not rest on it, so one that passed is not repeated at every start.
func (s *sandboxes) try(entity string, confined sandbox.Confined, user *syscall.Credential) error {
	if last, _ := s.tried.Load(entity); last == confined.Shape {
		return nil
	}
	trial := confined.Trial
	ctx, cancel := context.WithTimeout(context.Background(), trialWait)
	defer cancel()
	command := exec.CommandContext(ctx, trial.Path, trial.Args[1:]...)
	command.Dir, command.Env, command.WaitDelay = trial.Dir, trial.Env, time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Credential: user, Setsid: true}
	output, err := command.CombinedOutput()
	switch cause := strings.Join(strings.Fields(strings.ToValidUTF8(string(output), "\uFFFD")), " "); {
	case err == nil:
		s.tried.Store(entity, confined.Shape)
		return nil
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("its user may not execute %s; install Rig where every user can", trial.Path)
	case cause == "":
		return fmt.Errorf("a trial of it ended with %w", err)
	default:
		return fmt.Errorf("%.500s; %s", cause, remedyFor(cause))
	}
}

func remedyFor(cause string) string {
	switch {
	case strings.Contains(cause, "Unknown option"):
		return "install bubblewrap 0.8 or later"
	case strings.Contains(cause, "namespace") || strings.Contains(cause, "uid map") || strings.Contains(cause, "loopback"):
		return "allow unprivileged user namespaces on this machine"
	case strings.Contains(cause, "mount proc"):
		return "run rigd where /proc is not masked, as it is in most containers"
	}
	return "check that the entity's user can reach each path of the sandbox"
}

// digestOf adds to a run's digest the secrets that its sandbox has to cover,
// so that a reload which names a new one restarts the runs that could read it.
func (s *sandboxes) digestOf(p configs.Process) string {
	if p.Sandbox == nil {
		return ""
	}
	shown := slices.Concat(p.Sandbox.ReadOnly, p.Sandbox.Writable)
	if p.Dir != "/" {
		shown = append(shown, p.Dir)
	}
	for i, path := range shown {
		shown[i] = configs.Path(fixedPart(path))
	}
	covered := slices.DeleteFunc(s.private.Load().From(p), func(f configs.Path) bool { return !slices.ContainsFunc(shown, f.Within) })
	return fmt.Sprintf("-%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", covered)))
}

// confineOwn makes a command of rigd's own run in the entity's sandbox, if it has one.
func (h *Host) confineOwn(spec *configs.Entity, command *exec.Cmd, order wire.Order) (err error) {
	if spec.Process.Sandbox == nil {
		return nil
	}
	// The other limits are cut to the agent's size, and rigd might not start under them.
	own, box := *spec, *spec.Process.Sandbox
	own.Process.Sandbox, box.Limits = &box, configs.SandboxLimits{FileSize: box.Limits.FileSize}
	if order.Path, err = os.Executable(); err != nil {
		return err
	}
	if own.Process, err = placed(own.Process, 0); err != nil {
		return err
	}
	order.Args, order.Dir = command.Args, string(own.Process.Dir)
	if err := h.confine(&own, &order); err != nil {
		return fmt.Errorf("cannot work for %s: %w", spec.Name, err)
	}
	command.Path, command.Args, command.Env = order.Path, order.Args, order.Env
	return nil
}
