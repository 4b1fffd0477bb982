package doctor

import (
	"context"
	"fmt"
	"maps"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rig/rig/configs"
)

// Commands finds what would keep entities from starting now, or their other commands from running.
// canStart looks as the daemon would: on its PATH, and as its user.
func Commands(ctx context.Context, specs []configs.Entity, canStart func(configs.Entity) error) []Finding {
	type fault struct{ status, text string }
	r := report{check: "commands"}
	var faults []fault
	having := map[fault][]string{} // many entities often lack the same program
	for i, spec := range specs {
		if ctx.Err() != nil {
			r.add(Unknown, "there was no time for %d of the entities; run this again, which skips the sandboxes that have passed", len(specs)-i)
			break
		}
		if err := canRun(spec, canStart); err != nil {
			f := fault{Fail, err.Error()}
			if spec.Movable() { // it may run elsewhere
				f = fault{Warn, "on this host, " + f.text}
			}
			if having[f] = append(having[f], spec.Name); len(having[f]) == 1 {
				faults = append(faults, f)
			}
		}
	}
	for _, f := range faults {
		r.add(f.status, "%s: %s", listed(having[f]), f.text)
	}
	return r.or("every entity has its programs, its secrets and its sandbox")
}

func canRun(spec configs.Entity, canStart func(configs.Entity) error) error {
	if spec.Instances == 0 {
		return nil
	} else if err := canStart(spec); err != nil {
		return err
	}
	commands := commandsOf(spec)
	spec.Process.Sandbox = nil // it has just been tried
	for _, key := range slices.Sorted(maps.Keys(commands)) {
		if program := programOf(commands[key]); program != "" {
			spec.Process.Command = configs.Command{program}
			if err := canStart(spec); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return nil
}

// commandsOf returns all that is executed for an entity, by its key.
func commandsOf(spec configs.Entity) map[string]configs.Command {
	commands := map[string]configs.Command{"command": spec.Process.Command, "reconcile": spec.Reconcile}
	if p := spec.Wedge.Probe; p != nil {
		commands["wedge.probe"] = p.Probe.Exec
	}
	for _, c := range spec.Capabilities {
		if c.Probe != nil {
			commands["the probe of "+c.Name] = c.Probe.Exec
		}
	}
	for _, s := range spec.Schedules {
		commands["the precheck of "+s.Name] = s.Precheck
	}
	return commands
}

// firstWord matches a script that plainly starts with a program, and not with a variable, a quote or a function.
var firstWord = regexp.MustCompile(`^\s*(?:exec\s+)?([\w./][\w./+-]*)(?:\s*$|\s+[^\s(]|[;|&])`)

// shellWords are those that sh, be it dash or bash, does not look for on PATH.
const shellWords = ` . alias break case cd command continue declare echo eval exec exit export false for function getopts hash if kill let
	local printf pushd pwd read readonly return set shift shopt source test time trap true type ulimit umask unset until wait while `

// programOf returns the program that a command starts, or "" if only a shell could tell.
func programOf(command configs.Command) string {
	switch {
	case len(command) == 0:
		return ""
	case len(command) != 3 || command[0] != "/bin/sh" || command[1] != "-c":
		return command[0]
	}
	if match := firstWord.FindStringSubmatch(command[2]); match != nil && !slices.Contains(strings.Fields(shellWords), match[1]) {
		return match[1]
	}
	return ""
}

// Isolation finds the agents that can read the owner token of a daemon which runs as uid.
func Isolation(specs []configs.Entity, uid int) []Finding {
	r := report{check: "isolation"}
	var unconfined []string
	for _, spec := range specs {
		if spec.Instances > 0 && spec.Process.Sandbox == nil && runsAs(spec.Process.User, strconv.Itoa(uid)) {
			unconfined = append(unconfined, spec.Name)
		}
	}
	if len(unconfined) > 0 {
		r.add(Warn, `%s can read the owner token, as rigd's own user or root, and so act as the owner; give each a "sandbox:", or a "user:" of its own`, listed(unconfined))
	}
	return r.or("no agent can read the owner token")
}

// runsAs reports whether an entity's "user:" leaves it the daemon's user, or makes it root.
func runsAs(spec, uid string) bool {
	name, _, _ := strings.Cut(spec, ":")
	if account, err := user.Lookup(name); err == nil {
		name = account.Uid
	}
	return name == "" || name == uid || name == "0"
}
