package client

import (
	"context"
	"time"
)

// Fleet is how one host stands in its fleet.
type Fleet struct {
	Host   string `json:"host"`
	ID     string `json:"id,omitempty" doc:"Absent until the host is admitted."`
	Store  string `json:"store" enum:"embedded,external,managed"`
	State  string `json:"state" enum:"joining,copying,ready,no_quorum,refused"`
	Reason string `json:"reason,omitempty"`
	Copied int64  `json:"copied,omitempty" doc:"While copying: the rows that are done."`
	Total  int64  `json:"total,omitempty"`
	Kept   string `json:"kept,omitempty" doc:"The file of the embedded store whose data was carried over."`
	Hosts  int    `json:"hosts"`

	Votes           bool     `json:"votes" doc:"This host's rqlited is one that Rig manages, and a voter."`
	Voters          *int     `json:"voters" doc:"Of rqlite. Null on the embedded store, or if rqlite does not say."`
	ReachableVoters *int     `json:"reachable_voters"`
	Survives        *int     `json:"survives" doc:"How many more voters may fail. Negative without quorum."`
	Settled         bool     `json:"settled" doc:"No voter is being added or removed."`
	Leaving         []string `json:"leaving,omitempty" doc:"The hosts that have begun to leave, and have no vote."`
	Rotating        []string `json:"rotating,omitempty" doc:"The hosts that a rotation of the secret waits for."`
}

// Fleet returns how the daemon's host stands in its fleet.
func (c *Client) Fleet(ctx context.Context) (Fleet, error) {
	return call[Fleet](ctx, c, get(nil, "fleet"))
}

// Host is one host of the fleet.
type Host struct {
	Name      string     `json:"name"`
	Address   string     `json:"address,omitempty" doc:"For gossip."`
	State     string     `json:"state" enum:"up,drained,leaving,unknown"`
	Version   string     `json:"version"`
	Voter     *bool      `json:"voter" doc:"Null unless Rig manages rqlite."`
	Instances int        `json:"instances" doc:"Pinned to it, or leased by it."`
	LastHeard *time.Time `json:"last_heard"`
	ClockSkew *float64   `json:"clock_skew_seconds" doc:"How far its clock is ahead of that of the host which answers."`
	Problems  []string   `json:"problems"`
	Vitals
}

// Vitals is how a machine is doing. What is not known is nil.
type Vitals struct {
	Cores          *int     `json:"cores"`
	CPUPercent     *float64 `json:"cpu_percent" doc:"Of all cores together."`
	Load1          *float64 `json:"load1"`
	MemoryBytes    *int64   `json:"memory_bytes"`
	AvailableBytes *int64   `json:"memory_available_bytes"`
	DiskFreeBytes  *int64   `json:"disk_free_bytes" doc:"Where the data directory is."`
	UptimeSeconds  *int64   `json:"uptime_seconds"`
}

// Hosts is a page of hosts.
type Hosts struct {
	Hosts []Host `json:"hosts"`
	Paging
}

// Hosts lists the fleet's hosts, by name.
func (c *Client) Hosts(ctx context.Context, page Page) (Hosts, error) {
	return call[Hosts](ctx, c, get(page.query(), "hosts"))
}

// Founding asks a host to start a fleet.
type Founding struct {
	Listen string `json:"listen,omitempty" doc:"IP address and port for other hosts. Default: fleet.listen, or the machine's one private address."`
}

// InitFleet makes a host that is on its own the first of a fleet whose rqlite Rig manages.
// It returns once that has begun; [Client.Fleet] shows how it goes.
func (c *Client) InitFleet(ctx context.Context, f Founding) error {
	return c.order(ctx, f, "fleet", "init")
}

// Joining asks a host to join a fleet.
type Joining struct {
	Token  string `json:"token"`
	Listen string `json:"listen,omitempty" doc:"IP address and port for other hosts. Default: fleet.listen, or the address from which this host reaches the fleet."`
}

// JoinFleet has a host that is on its own join a fleet. It returns once the host is accepted.
func (c *Client) JoinFleet(ctx context.Context, j Joining) error {
	return c.order(ctx, j, "fleet", "join")
}

// NewInvitation asks for an invitation.
type NewInvitation struct {
	ExpiresIn Duration `json:"expires_in,omitempty" doc:"Default: 1h. At most 7d."`
}

// Invitation lets one host join.
type Invitation struct {
	Token     string    `json:"token,omitempty" doc:"It is shown once."`
	ExpiresAt time.Time `json:"expires_at"`
}

// Invite makes an invitation.
func (c *Client) Invite(ctx context.Context, i NewInvitation) (Invitation, error) {
	return call[Invitation](ctx, c, post(i, "fleet", "invite"))
}

// Forcing says whether to go on although an instance would have nowhere to run.
type Forcing struct {
	Force bool `json:"force,omitempty"`
}

// Departure says what became of a host that left.
type Departure struct {
	Alone bool `json:"alone" doc:"It had not been admitted, and goes on with its embedded store. Otherwise its agents are stopped and rigd exits."`
}

// LeaveFleet takes the daemon's own host out of its fleet.
func (c *Client) LeaveFleet(ctx context.Context, f Forcing) (Departure, error) {
	return call[Departure](ctx, c, post(f, "fleet", "leave"))
}

// RotateSecret gives a managed fleet a new secret, and returns when no host accepts the old one.
func (c *Client) RotateSecret(ctx context.Context) error { return c.order(ctx, nil, "fleet", "rotate") }

// Drain moves a host's movable instances elsewhere, and returns when they have moved.
func (c *Client) Drain(ctx context.Context, host string, f Forcing) error {
	return c.order(ctx, f, "hosts", host, "drain")
}

// Undrain lets a host be given movable instances again.
func (c *Client) Undrain(ctx context.Context, host string) error {
	return c.order(ctx, nil, "hosts", host, "undrain")
}

// RemoveHost takes a dead host out of the fleet.
func (c *Client) RemoveHost(ctx context.Context, host string) error {
	_, err := call[Done](ctx, c, remove("hosts", host))
	return err
}

func (c *Client) order(ctx context.Context, body any, segments ...string) error {
	_, err := call[Done](ctx, c, post(body, segments...))
	return err
}
