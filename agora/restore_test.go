package agora_test

import (
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
)

func TestARestoreLeavesNoDutyThatMayHaveBeenDone(t *testing.T) {
	f := newFixture(t, storetest.Embedded(t, schemas()...))
	ctx, ann := f.as("ann")
	duties := func() { f.must(f.NewDuties(zerolog.New(f)).Pass(ctx)) }
	f.ann.Reconcile = configs.Command{"true"}
	f.ann.Schedules = []configs.Schedule{
		{Name: "hourly", Every: configs.Duration(time.Hour), Missed: "all"},
		{Name: "past", At: f.now().Add(time.Hour).Format(time.RFC3339)},
		{Name: "future", At: f.now().Add(630 * time.Minute).Format(time.RFC3339)},
	}
	duties()
	file, plan := f.planning()
	f.must(f.store.Commit(ctx, store.SQL(`UPDATE approvals SET state = 'redeemed', closed_at = 1`), store.SQL(`UPDATE plans SET state = 'applying', due_at = 0`)))
	effect := got(f.Intend(ctx, ann, agora.Intent{Entity: "ann", Operation: "order"})).must(f)

	f.ahead = 10 * time.Hour
	if r := got(agora.Restore(ctx, f.store, f.now())).must(f); r != (agora.Review{Effects: 1, Plans: 1, Schedules: 2}) {
		t.Errorf("the review is %+v", r)
	}
	duties()
	f.same("[]", f.column(`SELECT body FROM messages`))
	f.after(time.Hour + time.Minute)
	duties()
	f.same("[future hourly]", f.column(`SELECT body FROM messages ORDER BY body`))
	f.same("unknown", got(f.Effect(ctx, ann, effect.ID)).must(f).State)
	f.same("failed", got(f.Approval(ctx, ann, plan.ID, 0)).must(f).Plan.State)
	f.same("old", f.text(file))
}
