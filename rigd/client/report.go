package client

import (
	"context"
	"time"
)

// Report is what a fleet did in a period, and what waits for a person at its end.
type Report struct {
	Since     time.Time  `json:"since"`
	Until     time.Time  `json:"until"`
	Total     Tally      `json:"total"`
	Entities  []Tally    `json:"entities" doc:"Those with anything to count, by name. The hosts' own capabilities are under the empty name."`
	Approvals []Question `json:"approvals" doc:"The 20 oldest that are pending, of the entities whose actions the caller may see."`
	Effects   []Question `json:"effects" doc:"Likewise, of the effects whose outcome is unknown."`
	Gaps      []string   `json:"gaps" doc:"What could not be counted, and why. Empty if the report is whole."`
	Journal   string     `json:"journal,omitempty" doc:"Only between hosts: the identity of the journal that was counted."`
}

// Tally is the part of a report that is about one entity, or about all.
type Tally struct {
	Name      string    `json:"name"`
	Work      *Work     `json:"work" doc:"Null if the shared store could not be read."`
	Incidents Incidents `json:"incidents"`
}

// Work is what the shared store has to say in a report.
type Work struct {
	Jobs      int64 `json:"jobs" doc:"That succeeded."`
	Tasks     int64 `json:"tasks" doc:"That were done."`
	Mail      int64 `json:"mail" doc:"Messages that were handled."`
	Schedules int64 `json:"schedules" doc:"Times that one fired."`

	FailedJobs  int64 `json:"failed_jobs" doc:"Failed, stalled, timed out or lost."`
	RefusedJobs int64 `json:"refused_jobs" doc:"Rate limited, in need of a login, or over budget."`
	FailedTasks int64 `json:"failed_tasks"`
	DeadLetters int64 `json:"dead_letters"`

	Spend   Spend              `json:"spend" doc:"Of the jobs that ended."`
	Settled map[string]float64 `json:"settled,omitempty" doc:"What agents have themselves settled against budgets, by unit."`

	PendingApprovals int64 `json:"pending_approvals" doc:"Now, however old."`
	UnknownEffects   int64 `json:"unknown_effects" doc:"Likewise."`
}

// Incidents are what the hosts have to say in a report.
type Incidents struct {
	Crashes          int64 `json:"crashes" doc:"Runs that failed or could not start, other than by a wedge."`
	Wedges           int64 `json:"wedges"`
	Quarantines      int64 `json:"quarantines"`
	LostCapabilities int64 `json:"lost_capabilities"`
}

// Question is something that waits for a person.
type Question struct {
	ID     string    `json:"id"`
	Entity string    `json:"entity"`
	About  string    `json:"about" doc:"The action's type, or the effect's operation, in the agent's own words."`
	Since  time.Time `json:"since"`
}

// ReportSince counts what has happened since a time, or for the zero time in the last 24 hours.
func (c *Client) ReportSince(ctx context.Context, since time.Time) (Report, error) {
	return call[Report](ctx, c, get(query{}.time("since", since), "report"))
}
