package agora

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
)

// A workflow or a skill is declared in a spec, and may have later versions here. Each belongs to the
// declared text that it descends from, so a person who changes the file replaces them all.

const (
	maxVersions = 20 // of one declared text
	maxDescent  = 5  // versions in a row, each made from the last
)

// The states of a version. One that is proposed stays so until it is approved.
const (
	versionProposed   = "proposed"
	versionActive     = "active"
	versionReplaced   = "replaced"
	versionRolledBack = "rolled_back"
)

// Version is a routine as it is declared, or as it was proposed.
type Version struct {
	configs.Routine
	Entity, State    string
	ID               string // empty for the declared one
	Parent, Depth    int
	Proposer, Reason string
	CreatedAt        time.Time
	Passed           *bool // its last evaluation, if it has had one
	Approval         string
	ApprovalState    string
}

func (v Version) digest() string { return ledger.Digest([]any{v.Text, v.Cases, v.Files}) }

// baseOf identifies the declared text from which versions descend.
func baseOf(entity string, declared configs.Routine) string {
	return ledger.Digest([]string{entity, declared.Kind, declared.Name, declared.Text})
}

// versions returns each of a spec's routines as it is declared, followed by those of its later versions that match.
func (a *Agora) versions(ctx context.Context, spec *configs.Entity, declared []configs.Routine, where string) (all []Version, err error) {
	type row struct {
		Version
		base, tried string
	}
	var bases []string
	for _, r := range declared {
		bases = append(bases, baseOf(spec.Name, r))
	}
	if bases == nil {
		return nil, nil
	}
	rows, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT base, id, state, number, parent, depth, proposer, reason, created_at, passed, tried, approval,
		(SELECT state FROM approvals WHERE id = approval), description, needs, text FROM versions WHERE `+where+` AND`).Join(store.Among("base", bases)).Append(`ORDER BY number`),
		func(r *row) []any {
			return []any{
				&r.base, &r.ID, &r.State, &r.Version.Version, &r.Parent, &r.Depth, &r.Proposer, &r.Reason, &r.CreatedAt, &r.Passed, &r.tried, &r.Approval,
				&r.ApprovalState, &r.Description, store.JSON(&r.Needs), &r.Text,
			}
		})
	for i, routine := range declared {
		first := len(all)
		all = append(all, Version{Routine: routine, Entity: spec.Name, State: versionActive})
		for _, r := range rows {
			if r.base != bases[i] {
				continue
			}
			if r.Entity, r.Kind, r.Name, r.Files, r.Cases = spec.Name, routine.Kind, routine.Name, routine.Files, routine.Cases; r.State == versionActive {
				all[first].State = versionReplaced
			}
			if r.tried != r.digest() { // its cases have changed since
				r.Passed = nil
			}
			all = append(all, r.Version)
		}
	}
	return all, err
}

// Routines returns the active version of each of an entity's workflows and skills.
func (a *Agora) Routines(ctx context.Context, spec *configs.Entity) (active []configs.Routine, err error) {
	all, err := a.versions(ctx, spec, spec.Native.Routines, `state = 'active'`)
	for _, v := range all {
		if v.State == versionActive {
			active = append(active, v.Routine)
		}
	}
	return active, err
}

// lineage is all versions of one routine, the declared one first.
type lineage []Version

func (a *Agora) lineage(ctx context.Context, spec *configs.Entity, name string) (lineage, error) {
	declared, err := spec.Routine(name)
	if err != nil {
		return nil, fault.NotFound.Errorf("%w", err)
	}
	return a.versions(ctx, spec, []configs.Routine{declared}, `true`)
}

func (l lineage) base() string { return baseOf(l[0].Entity, l[0].Routine) }

func (l lineage) active() Version {
	return l[max(0, slices.IndexFunc(l, func(v Version) bool { return v.State == versionActive }))]
}

func (l lineage) numbered(n int) (Version, error) {
	if i := slices.IndexFunc(l, func(v Version) bool { return v.Version == n }); i >= 0 {
		return l[i], nil
	}
	return Version{}, fault.NotFound.Errorf("%s of %s has no version %d", l[0].Name, l[0].Entity, n)
}

// unchanged guards that the active version is still the one that was read.
func (l lineage) unchanged() store.Statement {
	return store.Guard("lineage", `coalesce((SELECT id FROM versions WHERE base = ? AND state = 'active'), '') = ?`, l.base(), l.active().ID)
}

func changedMeanwhile() refusals {
	return refusals{"lineage": fault.Conflict.Errorf("another version was proposed, approved or rolled back meanwhile; look again")}
}

// Versions returns those of one routine of an entity, or of all.
func (a *Agora) Versions(ctx context.Context, caller grant.Holder, entity, name string) ([]Version, error) {
	if err := caller.Require(grant.Improve, entity); err != nil && entityOf(caller) != entity {
		return nil, err
	}
	spec, err := a.host.Spec(entity)
	if err != nil {
		return nil, err
	} else if name != "" {
		return a.lineage(ctx, &spec, name)
	}
	return a.versions(ctx, &spec, spec.Native.Routines, `true`)
}

// Revision is a new text for a routine.
type Revision struct{ Entity, Name, Text, Reason string }

// Revise records a version that follows the active one. It has no effect until it has passed its cases and is approved.
func (a *Agora) Revise(ctx context.Context, caller grant.Holder, r Revision) (Version, error) {
	if err := cmp.Or(caller.Require(grant.Improve, r.Entity), checkReason(r.Reason)); err != nil {
		return Version{}, err
	}
	spec, err := a.host.Spec(r.Entity)
	if err != nil {
		return Version{}, err
	}
	number, err := store.Once(ctx, a.store, func() (int, []store.Statement, error) {
		l, err := a.lineage(ctx, &spec, r.Name)
		if err != nil {
			return 0, nil, err
		}
		next, err := l.follow(&spec, r.Text)
		parent, id := l.active(), ident.New()
		return next.Version, append([]store.Statement{
			l.unchanged(), store.Guard("lineage", `(SELECT count(*) FROM versions WHERE base = ?) = ?`, l.base(), len(l)-1),
			store.SQL(`INSERT INTO versions (id, base, entity, name, number, parent, depth, state, proposer, reason, created_at, description, needs, text)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, id, l.base(), r.Entity, r.Name, next.Version, parent.Version, parent.Depth+1, versionProposed,
				caller.Name, r.Reason, a.now(), next.Description, store.JSON(next.Needs), next.Text),
		}, Version{Routine: next, Entity: r.Entity, ID: id}.record(ctx, event.VersionProposed, `was proposed; try it with "rigctl eval `+r.Entity+" "+r.Name+`"`)...), err
	})
	if err != nil {
		return Version{}, changedMeanwhile().of(err)
	}
	l, err := a.lineage(ctx, &spec, r.Name)
	if err != nil {
		return Version{}, err
	}
	return l.numbered(number)
}

// follow returns the next version, if there may be one.
func (l lineage) follow(spec *configs.Entity, text string) (configs.Routine, error) {
	const remedy = "a person can put the version that is wanted in its file, which starts the count afresh"
	parent := l.active()
	switch {
	case len(l) > maxVersions:
		return parent.Routine, fault.Conflict.Errorf("%s has had %d versions, which is the limit; %s", parent.Name, maxVersions, remedy)
	case parent.Depth >= maxDescent:
		return parent.Routine, fault.Conflict.Errorf("%s is %d versions away from its file, which is the limit; %s", parent.Name, maxDescent, remedy)
	case parent.Cases == "":
		return parent.Routine, fault.Conflict.Errorf("%s has no cases, so no version could pass them; a person has to write some first", parent.Name)
	}
	next, err := spec.Revise(parent.Routine, text, l[len(l)-1].Version+1)
	if err != nil {
		return next, fault.Invalid.Errorf("%w", err)
	}
	for _, v := range l {
		if same, _ := spec.Revise(v.Routine, v.Text, next.Version); v.Parent == parent.Version && v.State == versionProposed || v.ID == parent.ID {
			if strings.TrimSpace(same.Text) == strings.TrimSpace(next.Text) {
				return next, fault.Conflict.Errorf("this is the text of version %d; change something", v.Version)
			}
		}
	}
	return next, nil
}

func (v Version) record(ctx context.Context, what event.Type, news string) []store.Statement {
	return record(ctx, what, v.Entity, note{ID: v.ID, Name: v.Name, Reason: v.String() + " " + news}, ledger.Digest(v.Text))
}

func (v Version) String() string {
	return fmt.Sprintf("version %d of the %s %s", v.Version, v.Kind, v.Name)
}

// RollBack makes the version before the active one active again, and returns that.
func (a *Agora) RollBack(ctx context.Context, caller grant.Holder, entity, name string) (Version, error) {
	spec, err := a.host.Spec(entity)
	if err = cmp.Or(caller.Require(grant.Approve, grant.Everything), err); err != nil {
		return Version{}, err
	}
	err = a.change(ctx, func() ([]store.Statement, error) {
		l, err := a.lineage(ctx, &spec, name)
		if err != nil {
			return nil, err
		}
		v := l.active()
		if v.ID == "" {
			return nil, fault.Conflict.Errorf("%s is as its file has it, so there is nothing to roll back; change the file, and reload", name)
		}
		return append([]store.Statement{
			l.unchanged(),
			store.SQL(`UPDATE versions SET state = iif(id = ?, ?, ?) WHERE base = ? AND number IN (?, ?)`, v.ID, versionRolledBack, versionActive, l.base(), v.Version, v.Parent),
		}, v.record(ctx, event.VersionRolledBack, "was rolled back by "+caller.Name)...), nil
	})
	if err != nil {
		return Version{}, changedMeanwhile().of(err)
	}
	l, err := a.lineage(ctx, &spec, name)
	if err != nil {
		return Version{}, err
	}
	return l.active(), nil
}

// asWorkflow gives a task that names a workflow its checked inputs, and the workflow's budget unless it has less.
// over gives further inputs, which win. With those, the body is another's document, whose other members are dropped.
func (a *Agora) asWorkflow(ctx context.Context, t *Task, over *configs.Data) error {
	spec, err := a.host.Spec(t.Queue)
	if err != nil {
		return fault.Invalid.Errorf("a workflow runs in the queue that has its entity's name: %w", err)
	}
	l, err := a.lineage(ctx, &spec, t.Workflow)
	if err != nil {
		return err
	}
	w, err := l.active().Workflow()
	if err == nil && over != nil {
		t.Body, err = w.Gather(t.Body, *over)
	}
	inputs, inputsErr := w.CheckInputs(t.Body)
	if err = cmp.Or(err, inputsErr); err != nil {
		return fault.Invalid.Errorf("%w", err)
	}
	t.Body = string(inputs)
	for _, name := range slices.Sorted(maps.Keys(w.Budget)) {
		if i := slices.IndexFunc(t.Budget, func(b TaskBudget) bool { return b.Unit == name }); i >= 0 {
			t.Budget[i].Limit = min(t.Budget[i].Limit, w.Budget[name].Exact())
		} else {
			t.Budget = append(t.Budget, TaskBudget{Unit: name, Limit: w.Budget[name].Exact()})
		}
	}
	return nil
}

// pruneVersions drops those of texts that have not been declared for a long time.
func (a *Agora) pruneVersions(ctx context.Context, now time.Time) error {
	var declared []string
	for _, spec := range a.host.Entities() {
		for _, r := range spec.Native.Routines {
			declared = append(declared, baseOf(spec.Name, r))
		}
	}
	return a.store.CommitRepeatable(ctx,
		store.SQL(`UPDATE versions SET orphaned_at = iif(orphaned_at IS NULL, ?, NULL) WHERE (orphaned_at IS NULL) != (`, now).Join(store.Among("base", declared)).Append(`)`),
		store.SQL(`DELETE FROM versions WHERE orphaned_at < ?`, now.Add(-recordAge)))
}
