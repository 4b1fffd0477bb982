// Package configs reads and checks Rig's configuration.
//
// The types are the single description of the format: their tags drive the
// decoder, its range checks and schema.json. A configuration is accepted whole or
// refused whole, and each problem names its file, line, key and remedy.
package configs

import "time"

// Config is one host's configuration.
type Config struct {
	Host     string       `yaml:"host" doc:"This host's name. Default: the hostname."`
	DataDir  Path         `yaml:"data_dir" doc:"Where stores, logs and the owner token are kept. Default: ./data."`
	Listen   string       `yaml:"listen" doc:"Loopback address of the API. Default: 127.0.0.1:7420."`
	TLS      *TLS         `yaml:"tls" doc:"A second address for the API, which other machines can reach."`
	Store    Store        `yaml:"store" doc:"Where memory and mail are kept."`
	Fleet    Fleet        `yaml:"fleet" doc:"How this host finds and talks to the others."`
	Loom     Loom         `yaml:"loom" doc:"The memory store as a whole: its budget, models and shared spaces."`
	Agora    Agora        `yaml:"agora" doc:"Limits on mail, tasks and attachments."`
	MaxRuns  int          `yaml:"max_runs" min:"1" max:"5000" doc:"On-demand runs at one time on this host; the rest wait their turn. Default: 32."`
	Accounts []Account    `yaml:"accounts" doc:"Limits on the entities that share a model login or key."`
	Watchdog Watchdog     `yaml:"watchdog" doc:"How often the host looks at its agents and at itself."`
	Bridge   []BridgeRule `yaml:"bridge" doc:"Which events are posted on which topics. Default: what needs a person goes to ops."`
	Alerts   Alerts       `yaml:"alerts" doc:"Who is told when something is wrong."`
	Console  Console      `yaml:"console" doc:"The web console."`
	Telegram *Telegram    `yaml:"telegram" doc:"A bot through which people talk to agents, approve and get alerts."`
	Backup   *Backup      `yaml:"backup" doc:"Backups of the shared store, made on a schedule."`
	Entities []Entity     `yaml:"entities" doc:"The agents."`

	Sources Sources `yaml:"-"`
}

// TLS is the API's listener for other machines.
type TLS struct {
	Listen   string `yaml:"listen" required:"true" doc:"Address and port, for example 0.0.0.0:7443."`
	CertFile Path   `yaml:"cert_file" required:"true" doc:"PEM certificate chain. Read again at each reload."`
	KeyFile  Path   `yaml:"key_file" required:"true" doc:"PEM private key."`
}

// Watchdog sets the pace of sampling and of the host's own proofs.
type Watchdog struct {
	Interval   Duration `yaml:"interval" min:"50ms" max:"10m" doc:"Time between samples of each process tree. Default: 5s."`
	ProveEvery Duration `yaml:"prove_every" min:"200ms" max:"1h" doc:"Time between proofs of the host's own capabilities; a proof lasts three times as long. Default: six intervals, and at least 2s."`
}

// BridgeRule posts the events of some types on a topic.
type BridgeRule struct {
	Events []string `yaml:"events" required:"true" doc:"Types of event; * stands for any text."`
	Topic  string   `yaml:"topic" required:"true" doc:"The topic to post on."`
}

// Limits on a configuration.
const (
	maxFileBytes = 8 << 20
	maxEntities  = 5000
	maxInstances = 5000 // of all entities together
	maxIncluded  = 5000
)

func defaultConfig(dir string) Config {
	return Config{
		Host:     hostname(),
		DataDir:  resolve(dir, "data"),
		Listen:   "127.0.0.1:7420",
		Fleet:    Fleet{Lease: DefaultLease},
		Loom:     Loom{Every: Duration(time.Minute)},
		Agora:    DefaultAgora(),
		MaxRuns:  32,
		Alerts:   defaultAlerts(),
		Watchdog: Watchdog{Interval: Duration(5 * time.Second)},
		Bridge: []BridgeRule{{Topic: "ops", Events: []string{
			"entity.wedged", "entity.quarantined", "capability.lost", "message.looped", "schedule.failing", "approval.proposed", "effect.unknown", "plan.stuck",
			"entity.held", "account.held", "backup.failed", "version.proposed",
		}}},
	}
}
