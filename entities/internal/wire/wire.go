// Package wire is the protocol between rigd and a keeper, and the format of the
// record that a keeper leaves on disk.
//
// A message is a four-byte big-endian length, then fields of the form
// "name=value\0". A keeper outlives upgrades of rigd, so readers skip fields that
// they do not know and take absent ones as zero. Adding a field is therefore
// compatible; [Version] changes only when that is not enough.
//
// A renewal is the exception: a fixed twelve bytes, which a keeper reads every few
// seconds for months without allocating.
package wire

import (
	"strconv"
	"syscall"
	"time"
)

// Version is the protocol's version.
const Version = 1

// The descriptors that rigd hands to a keeper.
const (
	ControlFD  = 3 // connected to rigd
	ListenerFD = 4 // where a later rigd connects
	RecordFD   = 5 // where the status is kept on disk
)

// The keeper's first argument.
const (
	KeepRun   = "run"   // outlive rigd
	KeepProbe = "probe" // end with rigd; there is no listener and no record
	Canary    = "canary"
)

// Expired is the cause that a keeper records for a run whose deadline passed.
const Expired = "lease_lost: its lease was not renewed in time"

// TimedOut is the cause that a keeper records for a run that went over its limit.
const TimedOut = "timed_out: it took longer than caps.run_time"

// Order is a message from rigd. The first one starts the run, and any later one stops it.
type Order struct {
	Version int64
	Grace   time.Duration // between TERM and KILL

	// To stop.
	Cause string // kept in the status, so that a later rigd knows why the run ended

	// To start.
	Run         string
	Label       string // opaque; kept in the status
	Path        string
	Args, Env   []string
	Dir         string
	SetUser     bool
	UID, GID    int64
	Groups      []string
	Secrets     []string // masked in the output; none holds a newline
	Notify      string   // the address of the run's notify socket
	LogDir      string   // without one, the end of the output is kept in the status
	LogInstance int64
	LogMaxBytes int64
	Until       time.Duration // on the boot clock: kill the run then, unless a renewal moves it; zero for never

	// To start a job. The first three are paths.
	Input     string // its standard input
	Answer    string // gets a copy of its standard output
	Report    string // its descriptor 3
	Leads     bool   // the agent ends its own children, so at a stop it alone gets TERM at first
	MaxAnswer int64
	Limit     time.Duration // stop the run after this long; zero for never
}

func (o *Order) fields(c *codec) {
	number(c, "version", &o.Version)
	number(c, "grace", &o.Grace)
	c.text("cause", &o.Cause)
	c.text("run", &o.Run)
	c.text("label", &o.Label)
	c.text("path", &o.Path)
	c.list("arg", &o.Args)
	c.list("env", &o.Env)
	c.text("dir", &o.Dir)
	c.flag("set_user", &o.SetUser)
	number(c, "uid", &o.UID)
	number(c, "gid", &o.GID)
	c.list("group", &o.Groups)
	c.list("secret", &o.Secrets)
	c.text("notify", &o.Notify)
	c.text("log_dir", &o.LogDir)
	number(c, "log_instance", &o.LogInstance)
	number(c, "log_max_bytes", &o.LogMaxBytes)
	number(c, "until", &o.Until)
	c.text("input", &o.Input)
	c.text("answer", &o.Answer)
	c.text("report", &o.Report)
	c.flag("leads", &o.Leads)
	number(c, "max_answer", &o.MaxAnswer)
	number(c, "limit", &o.Limit)
}

// Status is all that a keeper knows, sent whole at each change and to each new connection.
type Status struct {
	Version                 int64
	Label                   string
	Boot                    string
	KeeperPID, AgentPID     int
	KeeperStart, AgentStart int64
	StartedAt               int64 // Unix milliseconds

	// On the boot clock; zero means never.
	Started, LastOutput, LastNotify time.Duration

	Dropped   int64  // bytes of output that could not be written
	DropCause string // set while output is being dropped
	Cause     string // of the order to stop, if that came before the agent's own exit

	Ended       bool // every process is gone
	EndedAt     int64
	WaitStatus  int64  // the agent's, as wait(2) gives it
	StartError  string // why the agent never started
	Tail        string
	AnswerError string // why a job's answer is incomplete
}

func (s *Status) fields(c *codec) {
	number(c, "version", &s.Version)
	c.text("label", &s.Label)
	c.text("boot", &s.Boot)
	number(c, "keeper_pid", &s.KeeperPID)
	number(c, "keeper_start", &s.KeeperStart)
	number(c, "agent_pid", &s.AgentPID)
	number(c, "agent_start", &s.AgentStart)
	number(c, "started_at", &s.StartedAt)
	number(c, "started", &s.Started)
	number(c, "last_output", &s.LastOutput)
	number(c, "last_notify", &s.LastNotify)
	number(c, "dropped", &s.Dropped)
	c.text("drop_cause", &s.DropCause)
	c.text("cause", &s.Cause)
	c.flag("ended", &s.Ended)
	number(c, "ended_at", &s.EndedAt)
	number(c, "wait_status", &s.WaitStatus)
	c.text("start_error", &s.StartError)
	c.text("tail", &s.Tail)
	c.text("answer_error", &s.AnswerError)
}

// Credential returns the user that the order names, or nil if it names none.
func (o *Order) Credential() *syscall.Credential {
	if !o.SetUser {
		return nil
	}
	c := &syscall.Credential{Uid: uint32(o.UID), Gid: uint32(o.GID)}
	for _, group := range o.Groups {
		if id, err := strconv.ParseUint(group, 10, 32); err == nil {
			c.Groups = append(c.Groups, uint32(id))
		}
	}
	return c
}
