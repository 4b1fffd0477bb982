package entities

import (
	"fmt"
	"maps"
	"syscall"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/keeper"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
)

// Visit is how to execute a command exactly as an instance's run is executed. It is for a person's own
// terminal, so it has no keeper.
type Visit struct {
	Path, Dir string
	Args, Env []string
	User      *syscall.Credential // nil for rigd's own
	Sandboxed bool
}

// Visit prepares a command for an instance, on a kind of terminal or on none. Its token has the entity's grants until end is called.
func (h *Host) Visit(spec configs.Entity, instance int, command configs.Command, terminal string) (_ Visit, end func(), err error) {
	if terminal != "" { // a login screen needs it, and a run has none
		env := map[string]string{"TERM": terminal}
		maps.Copy(env, spec.Process.Env)
		spec.Process.Env = env
	}
	order, err := h.orderAs(spec, instance, command)
	if err != nil {
		return Visit{}, nil, fault.Conflict.Errorf("cannot run this as %s: %w", spec.Name, err)
	}
	run := h.newRun(&keeper.Keeper{Run: ident.New()}, label{Entity: spec.Name, Instance: instance})
	if err := run.identify(&order); err != nil {
		return Visit{}, nil, fmt.Errorf("cannot run this as %s: %w", spec.Name, err)
	}
	h.addToken(run)
	return Visit{order.Path, order.Dir, order.Args, order.Env, order.Credential(), spec.Process.Sandbox != nil}, func() {
		h.dropToken(run)
		h.opts.RunEnded(run.ID(), true)
	}, nil
}
