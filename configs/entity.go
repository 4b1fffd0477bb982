package configs

import "time"

// Mode says how an entity runs.
type Mode string

// The modes.
const (
	Service  Mode = "service"   // kept running
	OnDemand Mode = "on-demand" // started by its work
	External Mode = "external"  // no process here, just a token
)

// Entity is a named agent's spec.
type Entity struct {
	Name    string `yaml:"name" required:"true" doc:"Unique among entities and people."`
	Mode    Mode   `yaml:"mode" enum:"service,on-demand,external" doc:"service is kept running; on-demand is started by mail and tasks; external has no process, only a token. Default: service, and on-demand for every runtime but command."`
	Runtime string `yaml:"runtime" enum:"command,claude,codex,native" doc:"What runs the agent. Default: command."`

	Process   Process  `yaml:",inline"`
	Work      Work     `yaml:",inline"`
	Native    Native   `yaml:",inline"`
	Instances int      `yaml:"instances" min:"0" max:"1000" doc:"How many copies run, across the fleet. Default: 1."`
	Hosts     []string `yaml:"hosts" doc:"The hosts among which it may move. Default: pinned to this host."`
	Lease     Duration `yaml:"lease" min:"2s" max:"1h" doc:"For an entity that may move. Default: fleet.lease."`
	After     []string `yaml:"after" doc:"Entities that must be up before this one first starts."`
	StopGrace Duration `yaml:"stop_grace" max:"1h" doc:"Time between TERM and KILL. Default: 10s."`
	Logs      Logs     `yaml:"logs" doc:"How much output is kept."`
	Restart   Restart  `yaml:"restart" doc:"The cooldown that every automatic restart goes through."`
	Wedge     Wedge    `yaml:"wedge" doc:"When a live run counts as no longer working."`

	Memory       Memory       `yaml:"memory" doc:"What it keeps in memory, and for how long."`
	Inbox        Inbox        `yaml:"inbox" doc:"Limits on the entity's mail."`
	Capabilities []Capability `yaml:"capabilities" doc:"What the entity must keep proving."`
	Schedules    []Schedule   `yaml:"schedules" doc:"When it is given work."`
	Policy       Policy       `yaml:"policy" doc:"Which actions outside Rig it may take."`
	Budgets      []Allowance  `yaml:"budgets" doc:"What it may spend."`
	Reconcile    Command      `yaml:"reconcile" doc:"Finds out whether the effect $RIG_OPERATION happened: exit 0 if it did, and 3 if it did not."`
	FileRoots    []Path       `yaml:"file_roots" doc:"The directories in which its file plans may work."`
	Grants       []string     `yaml:"grants" doc:"What the entity may do; the item default stands for its own memory, inbox, actions and tools, and mail, topics, tasks and locks. Default: [default]."`
}

// Process is the part of a spec that says what is executed, and as whom.
type Process struct {
	Command  Command           `yaml:"command" doc:"A list is executed as is; a string goes to /bin/sh -c."`
	Dir      Path              `yaml:"dir" doc:"Working directory. One with {instance} in it is made for each instance. Default: that of the file which declares the entity, and for claude and codex work/NAME/{instance} below that."`
	User     string            `yaml:"user" doc:"USER or USER:GROUP, by name or number. rigd must be root. Default: rigd's own."`
	Env      map[string]string `yaml:"env" doc:"Environment variables, taken literally."`
	EnvFiles []Path            `yaml:"env_files" doc:"Files of NAME=value lines, read at each start."`
	PassEnv  []string          `yaml:"pass_env" doc:"Variables to copy from rigd's own environment."`
	Secrets  map[string]Path   `yaml:"secrets" doc:"Variables whose values are the contents of files, read at each start and masked in logs."`
	// Left out of JSON when absent, so that the digest of a run without one stays as it is.
	Sandbox *Sandbox `yaml:"sandbox" json:",omitempty" doc:"Confines all that is executed for the entity. Default: off."`
}

// Logs bounds the output that is kept.
type Logs struct {
	MaxBytes Bytes `yaml:"max_bytes" min:"4KiB" doc:"For each instance; the oldest output goes first. Default: 200MiB."`
}

// Restart is the policy for runs that end, or are ended, without being asked to.
type Restart struct {
	Cooldown    Duration `yaml:"cooldown" max:"1d" doc:"Wait after the first failure; it doubles with each further one. Default: 1s."`
	MaxCooldown Duration `yaml:"max_cooldown" min:"10ms" max:"7d" doc:"The longest wait, and the time between tries in quarantine. Default: 5m."`
	Limit       int      `yaml:"limit" min:"0" max:"10000" doc:"Failures tolerated within the window; one more quarantines the instance. Default: 5."`
	Within      Duration `yaml:"within" min:"100ms" max:"30d" doc:"The window. A run that lasts this long ends a quarantine. Default: 10m."`
}

// Inbox bounds an entity's mail.
type Inbox struct {
	MaxMessages    int      `yaml:"max_messages" min:"1" max:"10000000" doc:"Messages not yet acknowledged, dead letters included; a full inbox refuses the sender. Default: 10000."`
	MaxBytes       Bytes    `yaml:"max_bytes" min:"1KiB" doc:"The same, in bytes of body. Default: 64MiB."`
	RedeliverAfter Duration `yaml:"redeliver_after" min:"100ms" max:"1d" doc:"How long received mail is hidden from other readers. Default: 5m."`
	MaxAttempts    int      `yaml:"max_attempts" min:"1" max:"1000" doc:"Deliveries without an acknowledgement that make a dead letter. Default: 5."`
}

// DefaultEntity returns the spec of an entity that sets no key.
func DefaultEntity() Entity {
	return Entity{
		Mode:      Service,
		Runtime:   RuntimeCommand,
		Work:      defaultWork(),
		Native:    defaultNative(),
		Instances: 1,
		StopGrace: Duration(10 * time.Second),
		Logs:      Logs{MaxBytes: 200 << 20},
		Restart: Restart{
			Cooldown: Duration(time.Second), MaxCooldown: Duration(5 * time.Minute),
			Limit: 5, Within: Duration(10 * time.Minute),
		},
		Wedge: Wedge{
			Grace: Duration(30 * time.Second), FrozenFor: Duration(time.Minute),
			Progress: []Progress{Beat, Output, Notify}, Action: RestartAction,
		},
		Memory: defaultMemory(),
		Inbox:  Inbox{MaxMessages: 10_000, MaxBytes: 64 << 20, RedeliverAfter: Duration(5 * time.Minute), MaxAttempts: 5},
		Policy: Policy{Mode: Autonomous},
		Grants: []string{"default"},
	}
}
