package work

import (
	"context"
	"errors"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/internal/agentcli"
)

// Retention. The last hour's jobs are always kept, since a cap counts them.
const (
	jobAge        = 90 * day
	jobsPerEntity = 2000
	spendAge      = 400 * day
	day           = 24 * time.Hour
)

// The outcomes of a job, beside the classes of [agentcli.Report].
const (
	timedOut   = "timed_out"
	stopped    = "stopped" // on purpose
	lost       = "lost"    // with its keeper, its machine or its lease
	notStarted = "not_started"
)

// Schema returns the tables, which belong in the shared store.
func Schema() store.Schema {
	return store.Schema{Name: "work", Steps: []store.Step{{SQL: []string{
		// outcome is null while the job is open. Money is in millionths of a dollar.
		`CREATE TABLE jobs (
			seq INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL UNIQUE, entity TEXT NOT NULL, instance INTEGER NOT NULL, host TEXT NOT NULL, lease TEXT,
			account TEXT NOT NULL, started_at INTEGER NOT NULL, ended_at INTEGER, outcome TEXT, reason TEXT,
			messages INTEGER NOT NULL, task TEXT NOT NULL, claim TEXT NOT NULL, trace TEXT NOT NULL, traces TEXT NOT NULL,
			conversation TEXT NOT NULL, requester TEXT NOT NULL, person TEXT NOT NULL, thread TEXT NOT NULL, reply_to TEXT NOT NULL,
			session TEXT NOT NULL, setbacks INTEGER NOT NULL, allowance INTEGER NOT NULL, driven INTEGER NOT NULL,
			model TEXT, cost INTEGER, tokens TEXT) STRICT`,
		`CREATE INDEX jobs_by_entity ON jobs (entity, started_at)`,
		`CREATE INDEX jobs_by_conversation ON jobs (entity, conversation)`,
		`CREATE INDEX jobs_open ON jobs (account) WHERE outcome IS NULL`,
		// unpriced counts the runs whose cost is not known, and suspect those of them that may have spent something.
		`CREATE TABLE spend (
			entity TEXT NOT NULL, day INTEGER NOT NULL, account TEXT NOT NULL, runs INTEGER NOT NULL, unpriced INTEGER NOT NULL, suspect INTEGER NOT NULL,
			cost INTEGER NOT NULL, uncounted INTEGER NOT NULL, input INTEGER NOT NULL, cached_input INTEGER NOT NULL, cache_write INTEGER NOT NULL,
			output INTEGER NOT NULL, UNIQUE (entity, day, account)) STRICT`,
		// No run starts before until. cause is empty once a run has got through, and runs then start one by one until ramp_ends.
		`CREATE TABLE accounts (
			name TEXT PRIMARY KEY, cause TEXT NOT NULL, reason TEXT NOT NULL, since INTEGER NOT NULL, struck_at INTEGER NOT NULL,
			strikes INTEGER NOT NULL, until INTEGER NOT NULL, ramp_ends INTEGER NOT NULL) STRICT`,
		`CREATE TABLE account_lines (entity TEXT PRIMARY KEY, account TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL) STRICT`,
	}}}}
}

// Carried returns the rows that move with a host's data into a fleet's store.
func Carried() []store.Table {
	return []store.Table{
		{Name: "jobs", Columns: jobColumns},
		{Name: "spend", Columns: spendColumns, Replace: true},
		{Name: "accounts", Columns: "name, cause, reason, since, struck_at, strikes, until, ramp_ends", Replace: true},
	}
}

// Job is the work of one run of an on-demand entity, and what came of it.
type Job struct {
	Run, Entity, Host, Account string
	Instance                   int
	StartedAt, EndedAt         time.Time
	Outcome, Reason            string // empty while it is open
	Messages                   int
	Task, Trace                string
	Model                      string
	Cost                       *unit.Amount // US dollars; nil if it is not known
	Tokens                     *agentcli.Tokens

	lease, claim string
	traces       string // of all its mail
	driven       bool
	allowance    unit.Amount // what it may spend; zero without a cap
	thread
}

const jobColumns = `run, entity, instance, host, lease, account, started_at, ended_at, outcome, reason, messages, task, claim, trace, traces,
	conversation, requester, person, thread, reply_to, session, setbacks, allowance, driven, model, cost, tokens`

func (j *Job) columns() []any {
	return []any{
		&j.Run, &j.Entity, &j.Instance, &j.Host, &j.lease, &j.Account, &j.StartedAt, &j.EndedAt, &j.Outcome, &j.Reason, &j.Messages, &j.Task, &j.claim, &j.Trace, &j.traces,
		&j.conversation, &j.requester, &j.person, &j.label, &j.replyTo, &j.session, &j.setbacks, &j.allowance, &j.driven, &j.Model, &j.Cost, store.JSON(&j.Tokens),
	}
}

func (j Job) insert() store.Statement {
	return store.SQL(`INSERT INTO jobs (run, entity, instance, host, lease, account, started_at, messages, task, claim, trace, traces,
		conversation, requester, person, thread, reply_to, session, setbacks, allowance, driven) VALUES (?, ?, ?, ?, nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		j.Run, j.Entity, j.Instance, j.Host, j.lease, j.Account, j.StartedAt, j.Messages, j.Task, j.claim, j.Trace, j.traces,
		j.conversation, j.requester, j.person, j.label, j.replyTo, j.session, j.setbacks, j.allowance, j.driven)
}

// lastJob returns the newest that matches, or the zero Job.
func lastJob(ctx context.Context, s *store.Store, where string, args ...any) (Job, error) {
	j, _, err := store.First(ctx, s, store.Current, store.SQL(`SELECT `+jobColumns+` FROM jobs WHERE `+where+` ORDER BY seq DESC LIMIT 1`, args...), (*Job).columns)
	return j, err
}

func openJobs(ctx context.Context, s *store.Store) ([]Job, error) {
	return store.Select(ctx, s, store.Current, store.SQL(`SELECT run, entity, instance, host, account, conversation, allowance FROM jobs WHERE outcome IS NULL`),
		func(j *Job) []any {
			return []any{&j.Run, &j.Entity, &j.Instance, &j.Host, &j.Account, &j.conversation, &j.allowance}
		})
}

// CloseLease returns the statements that close the jobs of a lease, and so fence them. They belong in the batch that passes it on.
func CloseLease(ctx context.Context, lease string) []store.Statement {
	const why = "its lease passed on before it was settled"
	its := store.SQL(`FROM jobs WHERE outcome IS NULL AND lease = ?`, lease)
	return []store.Statement{
		journal.New(ctx, "", "", nil).EachOf(store.SQL(`SELECT ? AS type, entity, trace, '' AS task,
			json_object('run', run, 'outcome', ?, 'reason', ?, 'cost_usd', NULL) AS data`, event.JobSettled, lost, why).Join(its)),
		count(store.SQL(`outcome IS NULL AND lease = ?`, lease), "+"),
		store.SQL(`UPDATE jobs SET outcome = ?, reason = ?, ended_at = ? WHERE seq IN (SELECT seq`, lost, why, time.Now()).Join(its).Append(`)`),
	}
}

// Prune drops what is past its retention, and settles the jobs of hosts that have left the fleet.
func (d *Dispatcher) Prune(ctx context.Context, now time.Time) error {
	return errors.Join(
		d.settleAbandoned(ctx),
		d.Store.Prune(ctx, "jobs", `outcome IS NOT NULL AND started_at < ? AND (started_at < ? OR seq IN
			(SELECT seq FROM (SELECT seq, row_number() OVER (PARTITION BY entity ORDER BY seq DESC) AS n FROM jobs) WHERE n > ?))`,
			now.Add(-time.Hour), now.Add(-jobAge), jobsPerEntity),
		d.Store.Prune(ctx, "spend", `day < ?`, now.Add(-spendAge)),
		d.Store.CommitRepeatable(ctx, store.SQL(`DELETE FROM accounts WHERE cause = '' AND ramp_ends < ? OR until < ?`, now, now.Add(-jobAge)),
			store.SQL(`DELETE FROM account_lines WHERE until < ?`, now)))
}
