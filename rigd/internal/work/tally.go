package work

import (
	"context"
	"time"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/agentcli"
)

// Tally is what came of the jobs that an entity ended in a period. Unlike the sums that caps go by, it is not of whole days.
type Tally struct {
	Sum
	Succeeded, Failed int64
	Refused           int64     // by its model or its allowance, through no fault of the work
	Horizon           time.Time // its jobs from before then may have been dropped
}

// Tallies returns that of each entity with a job that has ended since a time.
func (d *Dispatcher) Tallies(ctx context.Context, since, now time.Time) ([]Tally, error) {
	tokens := func(name string) string { return `sum(tokens ->> '` + name + `')` }
	return store.Select(store.Patiently(ctx), d.Store, store.Current, store.SQL(`SELECT entity, count(*), sum(cost IS NULL), sum(tokens IS NULL), sum(cost),
		`+tokens("Input")+`, `+tokens("CachedInput")+`, `+tokens("CacheWrite")+`, `+tokens("Output")+`,
		sum(outcome = ?), sum(outcome IN (?, ?, ?, ?)), sum(outcome IN (?, ?, ?)),
		(SELECT max(?, iif(count(*) >= ?, min(started_at), 0)) FROM jobs kept WHERE kept.entity = jobs.entity)
		FROM jobs WHERE ended_at >= ? AND outcome != ? GROUP BY entity`,
		agentcli.Succeeded, agentcli.Failed, agentcli.Stalled, timedOut, lost, agentcli.RateLimited, agentcli.NeedsLogin, agentcli.OverBudget,
		now.Add(-jobAge), jobsPerEntity, since, notStarted),
		func(t *Tally) []any {
			return []any{
				&t.Name, &t.Runs, &t.Unpriced, &t.Uncounted, &t.Cost, &t.Tokens.Input, &t.Tokens.CachedInput, &t.Tokens.CacheWrite, &t.Tokens.Output,
				&t.Succeeded, &t.Failed, &t.Refused, &t.Horizon,
			}
		})
}

// Add counts another sum in.
func (s *Sum) Add(o Sum) {
	s.Runs, s.Unpriced, s.Uncounted, s.Cost = s.Runs+o.Runs, s.Unpriced+o.Unpriced, s.Uncounted+o.Uncounted, s.Cost+o.Cost
	t := &s.Tokens
	t.Input, t.CachedInput, t.CacheWrite, t.Output = t.Input+o.Tokens.Input, t.CachedInput+o.Tokens.CachedInput, t.CacheWrite+o.Tokens.CacheWrite, t.Output+o.Tokens.Output
}
