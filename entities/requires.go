package entities

import (
	"fmt"
	"slices"

	"github.com/rig/rig/configs"
)

// Equipped reports what an entity lacks now for one of its capabilities: what a start takes, the program
// of its probe, and the commands and secrets that it requires. It executes nothing.
func (h *Host) Equipped(spec *configs.Entity, c configs.Capability) error {
	programs := slices.Clone(c.Requires.Commands)
	if c.Probe != nil && len(c.Probe.Exec) > 0 {
		programs = append(programs, c.Probe.Exec[0])
	}
	p := unplaced(spec.Process)
	if spec.Mode == configs.External {
		if len(programs) == 0 {
			return nil
		}
		p.Command = programs
	}
	order, err := prepare(p, h.opts.Environ)
	if err != nil {
		return err
	}
	env := variablesOf(order.Env)
	for _, program := range programs {
		if _, err := lookPath(program, env["PATH"], order.Dir); err != nil {
			return err
		}
	}
	for _, name := range c.Requires.Secrets {
		if env[name] == "" {
			return fmt.Errorf("its runs get no %s, or an empty one; add it to secrets, env_files or pass_env", name)
		}
	}
	return nil
}
