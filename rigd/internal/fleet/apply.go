package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// maxSpecs bounds what every host has to hold and compare.
const maxSpecs = 10_000

// Order asks for a change to the specs that were applied for the whole fleet.
type Order struct {
	Specs  []configs.Entity
	Remove []string
	Prune  bool   // remove every applied spec that is not among Specs
	DryRun bool   // only work out the difference
	Digest string // if set, of the difference that was shown; any other is refused
}

// Action is what happens to one spec.
type Action string

// The actions.
const (
	Add    Action = "add"
	Change Action = "change"
	Remove Action = "remove"
)

// Difference is what an order does to one name.
type Difference struct {
	Entity  string
	Action  Action
	Changes []configs.Change // for a new spec, from the defaults
}

// Plan is what an order does.
type Plan struct {
	Differences []Difference
	Warnings    []string
	Digest      string
}

// Apply works out what an order changes and, unless it is a dry run, does all of it or none.
// Memory and mail are never touched.
func (f *Fleet) Apply(ctx context.Context, o Order) (Plan, error) {
	var plan Plan
	digest, err := store.Once(ctx, f.Shared, func() (string, []store.Statement, error) {
		version, err := f.Shared.Counter(ctx, specsVersion)
		if err != nil {
			return "", nil, err
		}
		v, err := readView(ctx, f.Shared)
		if err != nil {
			return "", nil, err
		}
		if plan, err = o.plan(v); err != nil || o.DryRun || len(plan.Differences) == 0 {
			return plan.Digest, nil, err
		}
		if o.Digest != "" && o.Digest != plan.Digest {
			return "", nil, fault.Conflict.Errorf("nothing was changed, because the fleet's specs are no longer as they were shown; apply again")
		}
		return plan.Digest, append(store.Advance(specsVersion, version, version+1), o.statements(ctx, plan)...), nil
	})
	if store.Tripped(err, "counter") {
		err = fault.Unavailable.Errorf("nothing was changed, because the fleet's specs were changing too; try again")
	}
	if plan.Digest = digest; err == nil && !o.DryRun {
		f.Announce(ctx)
	}
	return plan, err
}

func (o Order) plan(v *View) (p Plan, err error) {
	removed, err := o.removals(v)
	if err != nil {
		return p, err
	}
	total := len(v.Specs) - len(removed)
	for _, spec := range o.Specs {
		d, before := Difference{spec.Name, Add, nil}, configs.DefaultEntity()
		if row := v.Specs[spec.Name]; row == nil {
			total++
		} else if d.Action, before = Change, row.Entity; row.Source != "" && !v.orphaned(row) {
			return p, declaredInFile(v, row)
		}
		if d.Changes = configs.Changes(before, spec); d.Changes != nil || v.Specs[spec.Name].Source != "" {
			p.Differences = append(p.Differences, d)
		}
		if strangers := slices.DeleteFunc(slices.Clone(spec.Hosts), func(name string) bool { _, ok := v.Named(name); return ok }); len(strangers) > 0 {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s names hosts that are not in the fleet: %s", spec.Name, strings.Join(strangers, ", ")))
		}
	}
	for _, name := range removed {
		p.Differences = append(p.Differences, Difference{Entity: name, Action: Remove})
	}
	if total > maxSpecs {
		return p, fault.OverBudget.Errorf("the fleet would have %d entities; the limit is %d", total, maxSpecs)
	}
	text, err := json.Marshal(p.Differences)
	sum := sha256.Sum256(text)
	p.Digest = hex.EncodeToString(sum[:])
	return p, err
}

func (o Order) removals(v *View) (names []string, err error) {
	for _, name := range o.Remove {
		if row := v.Specs[name]; row == nil {
			return nil, fault.NotFound.Errorf("there is no entity %.80q", name)
		} else if row.Source != "" && !v.orphaned(row) {
			return nil, declaredInFile(v, row)
		}
	}
	kept := map[string]bool{}
	for _, spec := range o.Specs {
		kept[spec.Name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(v.Specs)) {
		if slices.Contains(o.Remove, name) || o.Prune && v.Specs[name].Source == "" && !kept[name] {
			names = append(names, name)
		}
	}
	return names, nil
}

func declaredInFile(v *View, s *Spec) error {
	return fault.Conflict.Errorf("nothing was changed, because %s is declared in the configuration of host %s, and a name has one source; "+
		"change it there, or remove it there first", s.Name, v.nameOf(s.Source))
}

// statements name in their events only the keys that changed, since a value may be a secret.
func (o Order) statements(ctx context.Context, p Plan) (statements []store.Statement) {
	specs := map[string]configs.Entity{}
	for _, spec := range o.Specs {
		specs[spec.Name] = spec
	}
	for _, d := range p.Differences {
		var keys []string
		for _, c := range d.Changes {
			keys = append(keys, c.Key)
		}
		write, what, why := Spec{Entity: specs[d.Entity]}.save(ctx), event.SpecApplied, "added"
		switch d.Action {
		case Change:
			why = "changed " + listed(keys)
		case Remove:
			write, what, why = deleteSpec(ctx, d.Entity), event.SpecRemoved, "removed; its memory and mail are kept"
		case Add:
		}
		statements = append(append(statements, write...), journal.New(ctx, what, d.Entity, reason{Reason: why}).Statement())
	}
	return statements
}
