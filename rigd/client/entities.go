package client

import (
	"context"
	"time"
)

// Instance is one row of the fleet's status. An entity without a process has one row too.
type Instance struct {
	Name       string      `json:"name"`
	Instance   int         `json:"instance"`
	Host       string      `json:"host"`
	Mode       string      `json:"mode" enum:"service,on-demand,external"`
	State      string      `json:"state" enum:"starting,running,idle,cooling,quarantined,held,stopping,stopped,unknown"`
	Since      *time.Time  `json:"since" doc:"When it entered the state, or when its silent host was last heard."`
	Reason     string      `json:"reason" doc:"Why it is in the state."`
	Next       string      `json:"next" doc:"What happens next."`
	NextAt     *time.Time  `json:"next_at"`
	Run        string      `json:"run,omitempty"`
	PID        *int        `json:"pid" doc:"Of the agent's own process."`
	Restarts   *int        `json:"restarts" doc:"On its present host. Null if no host has spoken for it."`
	CPUPercent *float64    `json:"cpu_percent" doc:"Of one core, for the whole tree, between the last two samples."`
	RSSBytes   *int64      `json:"rss_bytes" doc:"Of the whole tree."`
	LastSeen   *time.Time  `json:"last_seen,omitempty" doc:"The last call of an external entity."`
	Ready      bool        `json:"ready" doc:"It runs, and has passed its wedge probe if it has one."`
	Wedged     bool        `json:"wedged,omitempty" doc:"It runs, and a wedge rule that only reports holds."`
	Hosts      []Placement `json:"hosts,omitempty" doc:"Of a movable entity."`
}

// Placement says whether a movable entity can really run on a host that it names.
type Placement struct {
	Host     string `json:"host"`
	Eligible bool   `json:"eligible"`
	Reason   string `json:"reason,omitempty"`
}

// Instances is a page of status.
type Instances struct {
	Entities []Instance `json:"entities"`
	Paging
}

// Status returns the instances of one entity, or of all if entity is empty.
// Without a limit, it returns them all at once.
func (c *Client) Status(ctx context.Context, entity string, page Page) (Instances, error) {
	return call[Instances](ctx, c, get(page.query().with("entity", entity), "entities"))
}

// Start starts an entity's instances, or one of them, and returns when they run.
func (c *Client) Start(ctx context.Context, entity string, instance *int) (Instances, error) {
	return c.control(ctx, "start", entity, instance)
}

// Stop returns when every process is gone. The stop lasts until a start.
func (c *Client) Stop(ctx context.Context, entity string, instance *int) (Instances, error) {
	return c.control(ctx, "stop", entity, instance)
}

// Restart returns when the new runs are up.
func (c *Client) Restart(ctx context.Context, entity string, instance *int) (Instances, error) {
	return c.control(ctx, "restart", entity, instance)
}

func (c *Client) control(ctx context.Context, verb, entity string, instance *int) (Instances, error) {
	r := post(nil, "entities", entity, verb)
	r.query = query{}.number("instance", instance)
	return call[Instances](ctx, c, r)
}

// Move asks for instances to be moved.
type Move struct {
	To       string `json:"to,omitempty" doc:"A host. Default: the least busy of the others that can run it."`
	Instance *int   `json:"instance,omitempty" minimum:"0" doc:"One instance, numbered from 0. Default: all."`
}

// Move moves a movable entity's instances, or one of them, and returns when their new host has them.
func (c *Client) Move(ctx context.Context, entity string, m Move) (Instances, error) {
	return call[Instances](ctx, c, post(m, "entities", entity, "move"))
}

// Run is one life of an instance.
type Run struct {
	ID           string     `json:"id"`
	Entity       string     `json:"entity"`
	Instance     int        `json:"instance"`
	Host         string     `json:"host"`
	PID          *int       `json:"pid"`
	StartedAt    time.Time  `json:"started_at"`
	EndedAt      *time.Time `json:"ended_at"`
	Cause        string     `json:"cause,omitempty" enum:"exited,wedged,timed_out,failed_to_start,lost,stopped,halted,restarted,reconfigured,shutdown,removed,moved,lease_lost"`
	Reason       string     `json:"reason,omitempty"`
	ExitCode     *int       `json:"exit_code" doc:"Null while it runs, if a signal ended it, or if it is not known."`
	Signal       string     `json:"signal,omitempty"`
	DroppedBytes int64      `json:"dropped_bytes" doc:"Output that could not be written."`
}

// Runs is a page of run history.
type Runs struct {
	Runs []Run `json:"runs"`
	Paging
	Coverage
}

// Runs returns an entity's runs, newest first.
func (c *Client) Runs(ctx context.Context, entity string, page Page) (Runs, error) {
	return call[Runs](ctx, c, get(page.query(), "entities", entity, "runs"))
}

// Sample is the highest use of the machine from its time until that of the next.
type Sample struct {
	At         time.Time `json:"at"`
	CPUPercent *float64  `json:"cpu_percent" doc:"Of one core, for the whole tree. Null in the first sample of a run."`
	RSSBytes   int64     `json:"rss_bytes"`
	AfterGap   bool      `json:"after_gap,omitempty" doc:"Nothing was sampled for a while before it, or it is the first of a run."`
}

// Wedge is a verdict of the watchdog. The event entity.wedged has its evidence.
type Wedge struct {
	At     time.Time `json:"at"`
	Rule   string    `json:"rule" enum:"cpu,rss,silent,frozen,probe"`
	Reason string    `json:"reason"`
}

// Series is what an instance has used on one host since rigd started there, oldest first.
type Series struct {
	Host    string   `json:"host"`
	Samples []Sample `json:"samples" doc:"The last 120, then one a minute for two hours, then one in twelve minutes for a day."`
	Wedges  []Wedge  `json:"wedges" doc:"The last 32."`
}

// Samples is the recent past of an instance.
type Samples struct {
	Series []Series `json:"series"`
	Coverage
}

// Samples returns an instance's use of CPU and memory through all its runs, and its wedges.
func (c *Client) Samples(ctx context.Context, entity string, instance int) (Samples, error) {
	return call[Samples](ctx, c, get(query{}.nonzero("instance", int64(instance)), "entities", entity, "samples"))
}

// LogLine is one line of output, or part of a long one.
type LogLine struct {
	At       time.Time `json:"at"`
	Host     string    `json:"host,omitempty" doc:"Of a movable entity."`
	Instance int       `json:"instance"`
	Stream   string    `json:"stream" enum:"out,err,rig" doc:"rig marks the keeper's own notes."`
	Text     string    `json:"text"`
	Partial  bool      `json:"partial,omitempty" doc:"The next line of this instance and stream continues it."`
}

// LogQuery selects output.
type LogQuery struct {
	Instance *int // nil: all, merged by time
	Tail     *int // lines from the end; nil: all that is kept
	Follow   bool // go on until the context ends
}

// Logs calls each for every line of an entity's output, oldest first.
func (c *Client) Logs(ctx context.Context, entity string, q LogQuery, each func(LogLine) error) error {
	parameters := query{}.number("instance", q.Instance).number("tail", q.Tail).on("follow", q.Follow)
	return c.do(ctx, get(parameters, "entities", entity, "logs"), eachLine("the log of "+entity, each))
}

// Beat reports that the calling run is making progress.
func (c *Client) Beat(ctx context.Context) error {
	r := post(nil, "beat")
	r.repeatable = true
	_, err := call[Done](ctx, c, r)
	return err
}
