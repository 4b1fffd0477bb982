package work

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/internal/agentcli"
)

const spendColumns = `entity, day, account, runs, unpriced, suspect, cost, uncounted, input, cached_input, cache_write, output`

// usedTokens is SQL for whether a job is known to have had any.
const usedTokens = `coalesce((tokens ->> 'Input') + (tokens ->> 'CachedInput') + (tokens ->> 'CacheWrite') + (tokens ->> 'Output') > 0, 0)`

// count adds some jobs to the sums of the days on which they started, or with the sign "-" takes them away.
// A run that its model refused at the door is not suspected of having spent anything.
func count(jobs store.Statement, sign string) store.Statement {
	tokens := func(name string) string { return sign + `coalesce(tokens ->> '` + name + `', 0)` }
	return store.SQL(`INSERT INTO spend (`+spendColumns+`) SELECT entity, started_at - started_at % ?, account, `+sign+`1, `+sign+`(cost IS NULL),
		`+sign+`(cost IS NULL AND driven AND (coalesce(outcome, '') NOT IN (?, ?) OR `+usedTokens+`)), `+sign+`coalesce(cost, 0), `+sign+`(tokens IS NULL),
		`+tokens("Input")+`, `+tokens("CachedInput")+`, `+tokens("CacheWrite")+`, `+tokens("Output")+` FROM jobs WHERE`, day, agentcli.RateLimited, agentcli.NeedsLogin).
		Join(jobs).Append(`ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, unpriced = unpriced + excluded.unpriced, suspect = suspect + excluded.suspect,
			cost = cost + excluded.cost, uncounted = uncounted + excluded.uncounted, input = input + excluded.input,
			cached_input = cached_input + excluded.cached_input, cache_write = cache_write + excluded.cache_write, output = output + excluded.output`)
}

// Sum is what some settled jobs have spent.
type Sum struct {
	Name      string // of the entity, the account or the day
	Runs      int64
	Unpriced  int64       // runs whose cost is not known
	Uncounted int64       // runs whose tokens are not
	Cost      unit.Amount // of the others
	Tokens    agentcli.Tokens
}

// Grouping says what a sum is of.
type Grouping string

// The groupings.
const (
	ByEntity  Grouping = "entity"
	ByAccount Grouping = "account"
	ByDay     Grouping = "day"
)

// Filter selects jobs. A zero field selects all.
type Filter struct {
	Entity, Account, Trace string
	Since                  time.Time
}

// where is SQL for the rows that match, and whose entity's status the caller may see.
func (d *Dispatcher) where(ctx context.Context, caller grant.Holder, f Filter) (store.Statement, error) {
	where := store.SQL(`true`)
	if f.Entity != "" {
		if where = store.SQL(`entity = ?`, f.Entity); !caller.Has(grant.Status, f.Entity) && f.Entity != caller.Name {
			return where, caller.Require(grant.Status, f.Entity)
		} else if _, unknown := d.Roster.Spec(f.Entity); unknown != nil { // what one spent outlasts it
			if spent, err := store.Value[bool](ctx, d.Store, store.Current, store.SQL(`SELECT EXISTS (SELECT 1 FROM spend WHERE entity = ?)`, f.Entity)); !spent {
				return where, cmp.Or(err, unknown)
			}
		}
	} else if !caller.Has(grant.Status, grant.Everything) {
		names := []string{caller.Name}
		for _, spec := range d.Roster.Entities() {
			if caller.Has(grant.Status, spec.Name) {
				names = append(names, spec.Name)
			}
		}
		where = store.Among("entity", names)
	}
	if f.Account != "" {
		where = where.Append(`AND account = ?`, f.Account)
	}
	return where, nil
}

// Costs returns sums in the order of their names. They start with the UTC day that holds f.Since.
func (d *Dispatcher) Costs(ctx context.Context, caller grant.Holder, f Filter, by Grouping) ([]Sum, error) {
	where, err := d.where(ctx, caller, f)
	if err != nil {
		return nil, err
	} else if !f.Since.IsZero() {
		where = where.Append(`AND day >= ?`, f.Since.UTC().Truncate(day))
	}
	name := cmp.Or(map[Grouping]string{ByAccount: "account", ByDay: "date(day / 1000, 'unixepoch')"}[by], "entity")
	sums, err := store.Select(store.Patiently(ctx), d.Store, store.Current, store.SQL(`SELECT `+name+`, sum(runs), sum(unpriced), sum(uncounted), sum(cost),
		sum(input), sum(cached_input), sum(cache_write), sum(output) FROM spend WHERE`).Join(where).Append(`GROUP BY 1 ORDER BY 1`),
		func(s *Sum) []any {
			return []any{&s.Name, &s.Runs, &s.Unpriced, &s.Uncounted, &s.Cost, &s.Tokens.Input, &s.Tokens.CachedInput, &s.Tokens.CacheWrite, &s.Tokens.Output}
		})
	return slices.DeleteFunc(sums, func(s Sum) bool { return s.Runs == 0 }), err
}

// Jobs returns a page of jobs, newest first.
func (d *Dispatcher) Jobs(ctx context.Context, caller grant.Holder, f Filter, page store.Page) ([]Job, string, error) {
	where, err := d.where(ctx, caller, f)
	if err != nil {
		return nil, "", err
	}
	if page.Newest = true; !f.Since.IsZero() {
		where = where.Append(`AND started_at >= ?`, f.Since)
	}
	if f.Trace != "" {
		where = where.Append(`AND instr(traces, ?)`, f.Trace)
	}
	return store.Listing[Job]{Table: "jobs", Where: where, Columns: jobColumns, Scan: (*Job).columns}.Page(store.Patiently(ctx), d.Store, page)
}
