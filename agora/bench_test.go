package agora_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
)

// stocked returns an Agora that holds n each of waiting and handled mail, open and finished tasks, and closed approvals, effects and reservations.
func stocked(b testing.TB, n int) *fixture {
	f := newFixture(b, storetest.Embedded(b, schemas()...))
	f.limits.MaxMessages, f.limits.MaxBytes, f.caps.MaxQueued = 1<<30, 1<<40, 1<<30
	f.ann.Budgets, f.ann.Policy.Rules = []configs.Allowance{{Unit: "usd", Limit: 1e9}}, []configs.PolicyRule{{Action: "*", Decision: configs.Allow}}
	for _, fill := range []string{
		`INSERT INTO messages (id, recipient, sender, kind, thread, priority, about, run, trace, hops, sent_at, bytes, max_attempts, state, closed_at, body)
			SELECT i || state, 'bob', 'ann', 'request', '', 0, '', '', '', 1, 0, 1, 5, state, iif(state = 'open', NULL, 1), 'x' FROM n, (SELECT 'open' AS state UNION SELECT 'handled')`,
		`INSERT INTO tasks (id, queue, state, priority, creator, trace, hops, review, notify, created_at, ready_at, closed_at, max_attempts, backoff, bytes, lineage, title, body)
			SELECT i || state, 'q', state, 0, 'ann', '', 1, 0, 0, 0, 0, iif(state = 'open', NULL, 1), 5, 0, 1, '[]', 'x', '' FROM n, (SELECT 'open' AS state UNION SELECT 'done')`,
		`INSERT INTO approvals (id, entity, state, type, digest, task, trace, hops, quiet, created_at, expires_at, closed_at, bytes, reason, preview, action)
			SELECT i, 'ann', 'redeemed', '', '', '', '', 1, 0, 0, 0, 1, 1, '', '', '{}' FROM n`,
		`INSERT INTO effects (id, entity, operation, state, digest, trace, hops, at, closed_at, bytes, action) SELECT i, 'ann', i, 'done', '', '', 1, 0, 1, 1, '{}' FROM n`,
		`INSERT INTO reservations (id, entity, unit, amount, state, task, trace, at, closed_at, purses, note) SELECT i, 'ann', 'usd', 1, 'settled', '', '', 0, 1, '[]', '' FROM n`,
	} {
		f.must(f.store.Commit(store.Patiently(b.Context()), store.SQL(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) `+fill, n)))
	}
	return f
}

// The stock is written past Agora, so a change of the schema would otherwise break the benchmark unseen.
func TestTheBenchmarksStockCanBeRead(t *testing.T) {
	f := stocked(t, 2)
	f.same("[x x]", bodies(f.mailOf("bob")))
}

// BenchmarkAHundredTimesTheRows times each kind of work in turns on a small store and a large one.
func BenchmarkAHundredTimesTheRows(b *testing.B) {
	small, large := stocked(b, 1000), stocked(b, 100_000)
	operations := 0
	for _, work := range []struct {
		name string
		do   func(context.Context, *fixture)
	}{
		{"send-receive-acknowledge", func(ctx context.Context, f *fixture) {
			f.send(agora.Letter{Body: "x"})
			f.must(f.ack(got(f.Receive(ctx, entity("bob"), agora.Pickup{Inbox: "bob", Limit: 1})).must(f)[0].Receipt))
		}},
		{"add-claim-complete", func(_ context.Context, f *fixture) {
			f.add("ann", agora.NewTask{})
			c := f.tryClaim("bob", agora.Bid{Queue: "q"})
			f.must(f.complete("bob", agora.Progress{Task: c.Task.ID, Claim: c.Token}))
		}},
		{"subtask-cancel", func(ctx context.Context, f *fixture) {
			parent := f.add("ann", agora.NewTask{Budget: []agora.Money{usd(2)}})
			f.add("ann", agora.NewTask{Parent: parent, Budget: []agora.Money{usd(1)}, Needs: []string{"1done"}})
			got(f.Cancel(ctx, operator(), parent, "")).must(f)
		}},
		{"propose-intend-report", func(ctx context.Context, f *fixture) {
			operations++
			in := agora.Intent{Entity: "ann", Operation: fmt.Sprint("order-", operations), Action: pay(1), Approval: f.propose(pay(1)).ID}
			f.must(f.report("ann", got(f.Intend(ctx, entity("ann"), in)).must(f).ID, "done"))
		}},
		{"idle", func(ctx context.Context, f *fixture) {
			f.after(0)
			f.endRun("ann/1")
			f.must(f.store.Commit(ctx, agora.ReleaseLease(ctx, "ann/0")...))
			got(f.Depths(ctx)).must(f)
		}},
	} {
		b.Run(work.name, func(b *testing.B) {
			var took [2]time.Duration
			for b.Loop() {
				for i, f := range []*fixture{small, large} {
					began := time.Now()
					work.do(b.Context(), f)
					took[i] += time.Since(began)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took[0].Seconds()*1000/float64(b.N), "small-ms")
			b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
		})
	}
}
