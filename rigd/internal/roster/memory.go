package roster

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/textfile"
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

// seal returns the entities whose logs may hold private memories. A file in the data directory marks each
// that has ever opted in, since its logs keep that text when it opts out again.
func seal(dataDir string, entities []configs.Entity) (sealed []string) {
	dir := filepath.Join(dataDir, "sealed")
	marks, _ := os.ReadDir(dir) // there is none before the first
	for _, mark := range marks {
		sealed = append(sealed, mark.Name())
	}
	for _, spec := range entities {
		if spec.Memory.PrivateInContext && !slices.Contains(sealed, spec.Name) {
			sealed = append(sealed, spec.Name)
			_ = errors.Join(os.MkdirAll(dir, 0o700), textfile.Replace(filepath.Join(dir, spec.Name), nil)) // the next edition tries again
		}
	}
	return sealed
}
