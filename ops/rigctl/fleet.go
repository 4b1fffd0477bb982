package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

const (
	fleetPoll = 100 * time.Millisecond
	// minBar is the fewest rows whose copying takes long enough to watch.
	minBar = 1000
	// stallWait is how long a change to the fleet may show no progress before rigctl stops watching it.
	stallWait = 90 * time.Second
)

func (a *app) fleet() *cobra.Command {
	parent := a.command("fleet", "Show how this host stands in its fleet; start, join or leave one", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			f, err := rig.Fleet(ctx)
			return a.showFleet(f, err)
		})
	status := *parent
	status.Use, status.Short = "status", "Show how this host stands, and how many failures the fleet survives"
	parent.AddCommand(&status, a.initFleet(), a.invite(), a.join(), a.drain(), a.undrain(), a.leave(), a.removeHost(), a.rotate())
	return parent
}

func (a *app) showFleet(f client.Fleet, err error) error {
	if err != nil {
		return err
	}
	return a.show(f, func() {
		if f.Store == "embedded" {
			a.say(`Host %s is on its own, with the embedded store. "rigctl fleet init" starts a fleet.`, f.Host)
			return
		}
		store := choose(f.Store == "managed", "an rqlite that Rig manages", "your own rqlite")
		if f.State == "ready" || f.State == "no_quorum" {
			a.say("Host %s is in a fleet of %s, on %s.", f.Host, counted(f.Hosts, "host", "hosts"), store)
		}
		if f.State != "ready" {
			a.say("%s: %s", map[string]string{"no_quorum": "It has no quorum", "refused": "It is refused"}[f.State]+
				choose(f.State == "joining" || f.State == "copying", "It is "+f.State, ""), term.Line(f.Reason))
		}
		if f.Survives != nil {
			a.say("Voters: %d of %d up. %s%s", *f.ReachableVoters, *f.Voters, tolerance(f), choose(f.Settled, "", " They are being changed."))
		}
		for _, name := range f.Leaving {
			a.say(`Host %s has begun to leave; "rigctl fleet leave" on it finishes that, and "rigctl fleet undrain %[1]s" takes it back.`, name)
		}
		if len(f.Rotating) > 0 {
			a.say("The secret is being rotated, and that waits for %s.", strings.Join(f.Rotating, ", "))
		}
	})
}

func tolerance(f client.Fleet) string {
	switch {
	case *f.Survives < 0:
		return "That is no majority."
	case *f.Survives == 0 && f.Hosts < 3 && f.Store == "managed":
		return "The fleet survives 0 failures; with 3 hosts it survives 1."
	}
	return "The fleet survives " + counted(*f.Survives, "failure", "failures") + "."
}

func (a *app) initFleet() *cobra.Command {
	var founding client.Founding
	command := a.waitingCommand("init", "Start a fleet on this host, with its data; needs rqlited on the PATH of rigd", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			return a.entered(ctx, rig, rig.InitFleet(ctx, founding))
		})
	command.Flags().StringVar(&founding.Listen, "listen", "", "`IP:PORT` for other hosts; the next 3 ports are used too (default fleet.listen, or this machine's private address and 7421)")
	return command
}

func (a *app) join() *cobra.Command {
	var joining client.Joining
	command := a.waitingCommand("join TOKEN", `Join a fleet, with this host's data; "-" reads the token from standard input`, cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (err error) {
			if joining.Token, err = textOf(args); err != nil {
				return err
			}
			return a.entered(ctx, rig, rig.JoinFleet(ctx, joining))
		})
	command.Flags().StringVar(&joining.Listen, "listen", "", "`IP:PORT` for other hosts; the next 3 ports are used too (default fleet.listen, or the address that reaches the fleet and 7421)")
	return command
}

// entered follows a host into its fleet.
func (a *app) entered(ctx context.Context, rig *client.Client, err error) error {
	if err != nil {
		return err
	}
	f, err := a.awaitFleet(ctx, rig)
	if err != nil {
		return fmt.Errorf(`%w; "rigctl fleet" shows how it stands now, and "rigctl logs _rqlite" the log of its rqlited`, err)
	}
	if f.Kept != "" && !a.json {
		a.say("This host's data is carried over and verified. The old file is kept as %s.", f.Kept)
	}
	return a.showFleet(f, nil)
}

// awaitFleet waits until the host is ready and the voters are settled, and shows a copy's progress meanwhile.
func (a *app) awaitFleet(ctx context.Context, rig *client.Client) (client.Fleet, error) {
	rig.Patience = client.DefaultPatience // the daemon may be starting afresh
	var bar *progressbar.ProgressBar
	for last, moved := (client.Fleet{}), time.Now(); ; time.Sleep(fleetPoll) {
		f, err := rig.Fleet(ctx)
		if f.State == "copying" && f.Total >= minBar && bar == nil && !a.json {
			bar = progressbar.NewOptions64(f.Total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("Copying rows"),
				progressbar.OptionShowCount(), progressbar.OptionThrottle(time.Second), progressbar.OptionOnCompletion(func() { fmt.Fprintln(os.Stderr) }))
		}
		if bar != nil && f.State == "copying" {
			_ = bar.Set64(f.Copied) // a terminal that has gone changes nothing
		} else if bar != nil && f.State == "ready" && !bar.IsFinished() {
			_ = bar.Finish()
		}
		if f.Store == "embedded" && last.Store == "managed" {
			return f, errors.New("the host has given up joining")
		}
		if f.Store != last.Store || f.State != last.State || f.Copied != last.Copied {
			last, moved = f, time.Now()
		}
		switch {
		case err != nil || f.Store != "embedded" && f.State == "ready" && f.Settled:
			return f, err
		case f.State == "refused":
			return f, fmt.Errorf("this host is refused: %s", f.Reason)
		case time.Since(moved) > stallWait:
			return f, fmt.Errorf("there has been no progress for %s: %s", unit.Duration(stallWait), cmp.Or(f.Reason, "the voters have not settled"))
		}
	}
}

func (a *app) invite() *cobra.Command {
	var request client.NewInvitation
	command := a.command("invite", "Print a token with which one host can join", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			invitation, err := rig.Invite(ctx, request)
			if err != nil {
				return err
			}
			return a.show(invitation, func() {
				fmt.Fprintf(os.Stderr, "Until %s, one host can join with \"rigctl fleet join\" and this token:\n", clock(invitation.ExpiresAt))
				a.say("%s", invitation.Token)
			})
		})
	command.Flags().Var((*duration)(&request.ExpiresIn), "expires-in", "how long it lasts, up to 7d (default 1h)")
	return command
}

// hostOr returns the host that the arguments name, or else the daemon's own.
func hostOr(ctx context.Context, rig *client.Client, args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	f, err := rig.Fleet(ctx)
	return f.Host, err
}

func (a *app) drain() *cobra.Command {
	var forcing client.Forcing
	command := a.waitingCommand("drain [HOST]", "Move a host's movable instances elsewhere, and keep others from coming", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			host, err := hostOr(ctx, rig, args)
			if err != nil {
				return err
			}
			return a.done(rig.Drain(ctx, host, forcing), "Host "+host+" is drained. Its pinned entities keep running.")
		})
	command.Flags().BoolVar(&forcing.Force, "force", false, "go on even if an instance has nowhere else to run")
	return command
}

func (a *app) undrain() *cobra.Command {
	return a.command("undrain [HOST]", "Let a host be given movable instances again", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			host, err := hostOr(ctx, rig, args)
			if err != nil {
				return err
			}
			return a.done(rig.Undrain(ctx, host), "Host "+host+` can be given instances again. "rigctl move" brings one back now.`)
		})
}

func (a *app) leave() *cobra.Command {
	var forcing client.Forcing
	command := a.waitingCommand("leave", "Hand over this host's instances and its vote, stop its agents and leave the fleet", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			departure, err := rig.LeaveFleet(ctx, forcing)
			if err != nil {
				return err
			}
			return a.show(departure, func() {
				a.say("%s", choose(departure.Alone, "This host has given up joining, and goes on alone with its embedded store.",
					"This host has left, its agents are stopped, and rigd is exiting. Their memory and mail stay with the fleet."))
			})
		})
	command.Flags().BoolVar(&forcing.Force, "force", false, "go on even if an instance has nowhere else to run, or there is no quorum")
	return command
}

func (a *app) removeHost() *cobra.Command {
	return a.waitingCommand("remove HOST", "Take a dead host out of the fleet", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			if err := rig.RemoveHost(ctx, args[0]); err != nil {
				return err
			}
			if !a.json {
				a.say("Host %s is removed. It still knows the fleet's secret; if its disk is out of your hands, rotate that.", args[0])
			}
			return a.showFleet(a.awaitFleet(ctx, rig))
		})
}

func (a *app) rotate() *cobra.Command {
	return a.waitingCommand("rotate", "Give a managed fleet a new secret, while it keeps working", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			return a.done(rig.RotateSecret(ctx), "Every host has the new secret, and none accepts the old one.")
		})
}

func (a *app) hosts() *cobra.Command {
	return a.command("hosts", "List the fleet's hosts, with their vitals", cobra.NoArgs, func(ctx context.Context, rig *client.Client, _ []string) error {
		list, err := rig.Hosts(ctx, client.Page{})
		if err != nil {
			return err
		}
		return a.show(list, func() {
			table(a, list.Hosts, "No hosts.", "HOST,STATE,ADDRESS,VOTER,INSTANCES,CPU,LOAD,FREE MEMORY,FREE DISK,SKEW,VERSION,PROBLEMS", hostCells)
		})
	})
}

func hostCells(h client.Host) []string {
	return []string{
		h.Name, h.State, cmp.Or(h.Address, unknown), ifKnown(h.Voter, func(votes bool) string { return choose(votes, "yes", "no") }), fmt.Sprint(h.Instances),
		ifKnown(h.CPUPercent, percent), ifKnown(h.Load1, func(load float64) string { return fmt.Sprintf("%.2f", load) }),
		ifKnown(h.AvailableBytes, unit.Bytes), ifKnown(h.DiskFreeBytes, unit.Bytes),
		ifKnown(h.ClockSkew, func(s float64) string { return fmt.Sprintf("%+.3fs", s) }), h.Version, strings.Join(h.Problems, "; "),
	}
}
