package agora_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/journal"
)

// planning gives ann a root with a file, and returns its path and a plan that rewrites it.
func (f *fixture) planning() (string, agora.Approval) {
	f.t.Helper()
	root := f.t.TempDir()
	f.ann.FileRoots = []configs.Path{configs.Path(root)}
	f.must(os.WriteFile(filepath.Join(root, "a.txt"), []byte("old\n"), 0o600))
	ctx, ann := f.as("ann")
	return filepath.Join(root, "a.txt"), got(f.ProposePlan(ctx, ann, agora.NewPlan{Entity: "ann", Steps: []agora.PlanStep{
		{Step: fileplan.Step{Op: fileplan.Write, Path: "a.txt"}, Content: new("new\n")},
	}})).must(f)
}

// whileWorking makes a call that waits for the plan's host, which it has make passes meanwhile.
func (f *fixture) whileWorking(call func() (agora.Approval, error)) (p agora.Approval, err error) {
	done := make(chan struct{})
	var host sync.WaitGroup
	host.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
				_ = f.NewDuties(zerolog.New(f)).Pass(journal.WithOrigin(f.t.Context(), journal.Origin{Host: "alpha"})) // the call shows a failure
			}
		}
	})
	defer host.Wait()
	defer close(done)
	return call()
}

func (f *fixture) apply(id string) (agora.Approval, error) {
	return f.whileWorking(func() (agora.Approval, error) { return f.ApplyPlan(f.t.Context(), entity("ann"), id) })
}

func (f *fixture) text(path string) string { return string(got(os.ReadFile(path)).must(f)[:3]) }

func TestAFilePlanIsAppliedOnlyAsApprovedAndCanBeRolledBack(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		path, p := f.planning()
		f.refused(got(f.apply(p.ID)).err, fault.Conflict, "pending")
		f.refused(f.redeem(f.approve(p), p.Action), fault.Invalid)
		f.must(os.WriteFile(path, []byte("odd\n"), 0o600))
		f.refused(got(f.apply(p.ID)).err, fault.Conflict, "nothing was changed")
		f.same("odd", f.text(path))

		path, p = f.planning()
		f.approve(p)
		roots := f.ann.FileRoots
		f.ann.FileRoots = []configs.Path{"/elsewhere"}
		f.refused(got(f.apply(p.ID)).err, fault.Denied, "file_roots")
		f.ann.FileRoots = roots
		f.same("applied new", got(f.apply(p.ID)).must(f).Plan.State, f.text(path))
		f.refused(got(f.apply(p.ID)).err, fault.Conflict, "redeemed")
		f.refused(got(f.RollBackPlan(t.Context(), entity("ann"), p.ID)).err, fault.Denied)
		back := got(f.whileWorking(func() (agora.Approval, error) { return f.RollBackPlan(t.Context(), operator(), p.ID) })).must(f)
		f.same("rolled_back old", back.Plan.State, f.text(path))
	})
}

func TestAPlanWhoseOutcomeWasLostIsTakenUpAgainAndItsCopiesAreDroppedInTime(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		path, p := f.planning()
		var once sync.Once
		f.files = func(r fileplan.Request) (err error) {
			once.Do(func() { err = errors.Join(r.Do().Err(), errors.New("killed before it could answer")) })
			return err
		}
		f.same("applied new 1", got(f.apply(f.approve(p))).must(f).Plan.State, f.text(path), f.count(event.PlanStuck))
		f.after(31 * 24 * time.Hour)
		copies, _ := filepath.Glob(filepath.Join(filepath.Dir(path), ".rig-plans", "*"))
		f.same("[] new", copies, f.text(path))
		f.refused(got(f.RollBackPlan(t.Context(), operator(), p.ID)).err, fault.Conflict, "final")
	})
}

func TestAPlanThatHasNotBegunWaitsOutAHaltAndCanBeWithdrawn(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		path, p := f.planning()
		ctx, giveUp := context.WithCancel(t.Context())
		var applying sync.WaitGroup
		id := f.approve(p)
		applying.Go(func() { _, _ = f.ApplyPlan(ctx, entity("ann"), id) }) // while its host is away
		for f.count(event.ApprovalRedeemed) == 0 {
			time.Sleep(time.Millisecond)
		}
		giveUp()
		applying.Wait()
		f.halts = halt.Orders{"*": {Target: "*", Halted: true}}
		f.after(0)
		f.after(time.Minute)
		f.same("rolled_back", got(f.RollBackPlan(t.Context(), operator(), id)).must(f).Plan.State)
		f.halts = nil
		f.after(time.Minute)
		f.same("old", f.text(path))
	})
}
