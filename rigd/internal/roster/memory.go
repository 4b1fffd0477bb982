package roster

import (
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
)

// Loom returns the settings of the memory store that are in force.
func (r *Roster) Loom() configs.Loom { return r.current.Load().loom }

// Memory returns the budgets of an entity or a space.
func (r *Roster) Memory(name string) (configs.Memory, error) {
	wanted, isSpace := strings.CutPrefix(name, ident.Space)
	if !isSpace {
		spec, err := r.Spec(name)
		return spec.Memory, err
	}
	var names []string
	for _, space := range r.Loom().Spaces {
		if names = append(names, space.Name); space.Name == wanted {
			return space.Memory, nil
		}
	}
	return configs.Memory{}, fault.NotFound.Errorf("loom.spaces declares no space %.80q%s", wanted, ident.Suggest(wanted, names))
}

// Spaces returns the spaces that an entity may read, each as "space:NAME".
func (r *Roster) Spaces(entity string) (names []string) {
	e := r.current.Load()
	holder := grant.Holder{Name: entity, Grants: e.members[entity].grants}
	for _, space := range e.loom.Spaces {
		if holder.Has(grant.SpaceRead, space.Name) {
			names = append(names, ident.Space+space.Name)
		}
	}
	return names
}

// Sealed returns the entities whose output may hold private memories.
func (r *Roster) Sealed() []string { return r.current.Load().sealed }
