// Command rig-agent is the native runtime: one run of an agent that needs nothing but a model.
//
// rigd starts it with a job on standard input. It calls the API with the run's token, prints its
// answer, and appends what it has spent and how it ended to descriptor 3.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/agentcli"
	"github.com/rig/rig/rigd/internal/nativejob"
	"github.com/rig/rig/rigd/rig-agent/internal/agent"
	"github.com/rig/rig/rigd/rig-agent/internal/confine"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

const usage = `rig-agent runs the entities that have "runtime: native". rigd starts it.

Usage: rig-agent replay [FILE]

That goes through a transcript again, with no model, tool or daemon, and prints each step:

  rigctl transcripts show ID --json | rig-agent replay
`

const (
	// patience outlasts an upgrade of rigd, or an election.
	patience      = 10 * time.Minute
	maxTranscript = 64 << 20
)

func main() {
	var err error
	switch args := slices.Concat(os.Args[1:], []string{""}); {
	case args[0] == "" && os.Getenv("RIG_ATTEMPT") != "":
		os.Exit(work())
	case args[0] == confine.Argument:
		err = confine.Exec(os.Args[2:])
	case args[0] == "replay" && len(args) <= 3:
		err = replay(args[1])
	case args[0] == "--version":
		fmt.Println("rig-agent", release.Version())
	case args[0] == "--help", args[0] == "-h":
		fmt.Print(usage)
	default:
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig-agent:", term.Text(err.Error()))
		os.Exit(1)
	}
}

// work exits 0 unless the run itself has failed: work that waits, or is given up, is no fault of the entity's.
func work() (status int) {
	reports, report := agentcli.NewReporter(), agentcli.Report{}
	ctx, release := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer release()
	answer, err := run(ctx, &report, func() { reports.Write(report) })
	if report.Class = agentcli.Succeeded; err == nil {
		_, err = io.WriteString(os.Stdout, answer)
	}
	if stop, ok := errors.AsType[*transcript.Stop](err); ok {
		report.Class, report.Reason, report.Awaits, report.RetryAt = stop.Class, stop.Reason, stop.Awaits, stop.Until
	} else if err != nil {
		report.Class, report.Reason = agentcli.Failed, err.Error()
	}
	report.Reason = fmt.Sprintf("%.1000s", term.Line(report.Reason))
	if reports.Write(report); err == nil {
		return 0
	}
	if fmt.Fprintf(os.Stderr, "%s: %s\n", report.Class, report.Reason); report.Class == agentcli.Waiting || report.Class == agentcli.GaveUp {
		return 0
	}
	return 1
}

func run(ctx context.Context, report *agentcli.Report, changed func()) (string, error) {
	var job nativejob.Job
	if err := json.NewDecoder(os.Stdin).Decode(&job); err != nil {
		return "", fmt.Errorf("cannot read the job: %w", err)
	}
	rig, err := client.FromEnv()
	if err != nil {
		return "", err
	}
	defer rig.Close()
	rig.Patience = patience
	return agent.Run(ctx, &job, rig, os.Stderr, report, changed)
}

func replay(file string) (err error) {
	from := os.Stdin
	if file != "" && file != "-" {
		if from, err = os.Open(file); err != nil {
			return err
		}
	}
	var recorded client.Transcript
	if err := json.NewDecoder(transform.NewReader(io.LimitReader(from, maxTranscript), unicode.BOMOverride(transform.Nop))).Decode(&recorded); err != nil || len(recorded.Steps) == 0 {
		return errors.New(`this is not a transcript; get one with "rigctl transcripts show ID --json"`)
	}
	answer, err := agent.Replay(context.Background(), recorded, func(key string, data json.RawMessage) {
		var line bytes.Buffer
		_ = json.Compact(&line, data) // it has been parsed
		fmt.Printf("%-24s %.200s\n", term.Line(key), term.Line(line.String()))
	})
	if _, stopped := errors.AsType[*transcript.Stop](err); stopped || errors.Is(err, transcript.ErrEnd) {
		fmt.Println("The work is unfinished:", term.Line(err.Error()))
		return nil
	} else if err == nil {
		fmt.Print("The answer:\n", term.Quote(answer))
	}
	return err
}
