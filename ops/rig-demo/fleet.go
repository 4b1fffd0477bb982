package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/rigd/client"
)

const counters = `defaults: {command: [./agent, counter], hosts: [alpha, beta, gamma], lease: 5s}
entities: [{name: one}, {name: two}, {name: three}]
`

// threeHosts builds a fleet with the commands that a person would type, and kills one of its hosts.
func threeHosts(ctx context.Context, dir string) (err error) {
	var hosts []*daemon
	defer func() {
		if ctx.Err() != nil {
			err = nil // it was interrupted
		}
		for _, d := range hosts { // all at once, or the agents would move to the last
			_ = d.process.Process.Signal(syscall.SIGINT)
		}
		for _, d := range hosts {
			err = errors.Join(err, d.stop())
		}
	}()
	network := fmt.Sprintf("127.%d.%d.", 1+rand.IntN(250), rand.IntN(256))
	for i, name := range []string{"alpha", "beta", "gamma"} {
		d, err := startDaemon(ctx, filepath.Join(dir, name), fmt.Sprintf("host: %s\nfleet: {listen: '%s%d:7421'}\n", name, network, i+1))
		if err != nil {
			return err
		}
		hosts = append(hosts, d)
	}
	fmt.Println("Three daemons are running on loopback, each on its own.")
	alpha, beta := hosts[0], hosts[1]
	if err := buildFleet(ctx, hosts); err != nil {
		return err
	}
	victim, err := awaitRunning(ctx, beta, func(i client.Instance) bool { return i.Host == "alpha" })
	if err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // so that there is something to remember
	fmt.Printf("\nNow alpha dies: its rigd, its rqlited and the agent %q are all killed.\n", victim.Name)
	died := alpha.crash()
	hosts = hosts[1:]
	if err := errors.Join(beta.show(ctx, "status"), beta.show(ctx, "fleet")); err != nil {
		return err
	}
	moved, err := awaitRunning(ctx, beta, func(i client.Instance) bool { return i.Name == victim.Name })
	if err != nil {
		return err
	}
	fmt.Printf("\n%.1fs after that, with a lease of 5s, %q runs on %s.\n", time.Since(died).Seconds(), moved.Name, moved.Host)
	time.Sleep(2 * time.Second)
	if err := errors.Join(beta.show(ctx, "logs", moved.Name), beta.show(ctx, "hosts")); err != nil {
		return err
	}
	beta.suggest("status", "events --type 'entity.*'", "move two", "restart --all --settle 1s", "fleet remove alpha")
	<-ctx.Done()
	return nil
}

func buildFleet(ctx context.Context, hosts []*daemon) error {
	first := hosts[0]
	if err := first.show(ctx, "fleet", "init"); err != nil {
		return err
	}
	for _, d := range hosts[1:] {
		invitation, err := first.rig.Invite(ctx, client.NewInvitation{})
		if err != nil {
			return err
		}
		fmt.Printf("\n%s$ rigctl fleet invite\n%.24s…\n", filepath.Base(first.dir), invitation.Token)
		if err := d.show(ctx, "fleet", "join", invitation.Token); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(first.dir, "counters.yaml"), []byte(counters), 0o600); err != nil {
		return err
	}
	return first.show(ctx, "apply", "--yes", "counters.yaml")
}

// awaitRunning waits until every instance runs, prints the status, and returns the first instance that matches.
func awaitRunning(ctx context.Context, d *daemon, match func(client.Instance) bool) (client.Instance, error) {
	for ; ; time.Sleep(poll) {
		status, err := d.rig.Status(ctx, "", client.Page{})
		if err != nil {
			return client.Instance{}, err
		}
		if rows := status.Entities; slices.ContainsFunc(rows, match) && !slices.ContainsFunc(rows, func(i client.Instance) bool { return i.State != "running" }) {
			return rows[slices.IndexFunc(rows, match)], d.show(ctx, "status")
		}
	}
}

// show prints a command of rigctl as if it were typed on the daemon's host, and runs it.
func (d *daemon) show(ctx context.Context, args ...string) error {
	typed := strings.Join(args, " ")
	if len(typed) > 40 {
		typed = typed[:35] + "…"
	}
	fmt.Printf("\n%s$ rigctl %s\n", filepath.Base(d.dir), typed)
	return d.rigctl(ctx, args...)
}

// crash kills the daemon and every process below it, as the loss of a machine would.
func (d *daemon) crash() time.Time {
	_ = d.process.Process.Signal(syscall.SIGSTOP) // so that it replaces nothing meanwhile
	self, _ := proc.Read(d.process.Process.Pid)
	for _, p := range append(proc.Descendants(self), self) {
		_ = p.Signal(syscall.SIGKILL)
	}
	<-d.exited
	return time.Now()
}
