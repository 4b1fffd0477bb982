package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/backupfile"
	"github.com/rig/rig/rigd/client"
)

func (a *app) restore() *cobra.Command {
	var check bool
	command := &cobra.Command{
		Use: "restore FILE --data-dir DIR", Short: "Put a backup into an empty data directory, where it starts halted", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if check == (a.target.dataDir != "") {
				return errors.New("give --data-dir with an empty or new directory, or else --check")
			} else if a.parsed = true; check {
				return a.checkBackup(args[0])
			}
			r, err := restoreWithRigd(command.Context(), args[0], a.target.dataDir)
			if err != nil {
				return fmt.Errorf("cannot restore %s: %w", args[0], err)
			}
			return a.show(r, func() { a.printRestored(r) })
		},
	}
	command.Flags().BoolVar(&check, "check", false, "only read the file through, and check it against its checksum")
	return command
}

func (a *app) checkBackup(file string) error {
	m, err := backupfile.Verify(file)
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", file, err)
	}
	b := client.Backup{File: file, BackupManifest: client.BackupManifest(m)}
	return a.show(b, func() {
		a.say("%s is whole.", file)
		a.printManifest(b.BackupManifest)
	})
}

// restoreWithRigd prefers the rigd that was installed with this rigctl.
func restoreWithRigd(ctx context.Context, file, dir string) (r backupfile.Restored, err error) {
	self, _ := os.Executable() // without it, there is still PATH
	rigd, err := exec.LookPath(filepath.Join(filepath.Dir(self), "rigd"))
	if err != nil {
		if rigd, err = exec.LookPath("rigd"); err != nil {
			return r, errors.New("rigd does the work, and is not beside rigctl or on PATH; run this on the host that is to have the data")
		}
	}
	out, err := exec.CommandContext(ctx, rigd, backupfile.RestoreArgument, file, dir).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == misused {
		return r, fmt.Errorf("%s is too old to restore; install the rigd that came with this rigctl", rigd)
	} else if ok && len(exit.Stderr) > 0 {
		return r, errors.New(string(bytes.TrimSpace(exit.Stderr)))
	} else if err != nil {
		return r, fmt.Errorf("%s failed: %w", rigd, err)
	}
	return r, json.Unmarshal(out, &r)
}

func (a *app) printRestored(r backupfile.Restored) {
	a.say("Restored the backup into %s.", r.DataDir)
	a.printManifest(client.BackupManifest(r.Backup))
	a.say("\nWhat was done after that is forgotten, and could be done again. So rigd will start halted. Review:\n")
	type item struct {
		count      int
		what, look string
	}
	table(a, []item{
		{r.Effects, "effects are unknown until a person settles them", "rigctl effects --state unknown"},
		{r.Approvals, "open approvals were revoked", "rigctl approvals --state revoked"},
		{r.Plans, "unfinished file plans were failed", "rigctl events --type plan.failed"},
		{r.Messages, "messages will be offered, and may have been handled", "rigctl inbox NAME"},
		{r.Tasks, "tasks are unfinished, and may have been done", "rigctl tasks"},
		{r.Schedules, "schedules skip the slots that have passed", "rigctl events --type schedule.skipped"},
		{r.Tokens, "tokens were revoked; make new ones", "rigctl tokens"},
	}, "", "COUNT,WHAT,SEE", func(i item) []string { return []string{fmt.Sprint(i.count), i.what, i.look} })
	a.say("\nMemories that were forgotten since are back, and budgets do not count what was spent since.")
	if len(r.Hosts) > 0 {
		a.say("The fleet was %s. This host starts a new one, which the others join from empty data directories.", strings.Join(r.Hosts, ", "))
	}
	a.say(`Make sure that no agent still runs on the old data, start rigd on this directory, review, and run "rigctl resume".`)
}
