package agentcli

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
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/configs"
)

const reportDescriptor = 3

// Main runs a Job, given as JSON, and returns 0 only if it succeeded.
func Main(job string) (exit int) {
	ctx, release := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	defer release()
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // a log that nobody reads must not cost the report

	reports := NewReporter()
	t := &turn{log: newLog(os.Stderr, os.Environ())}
	if err := drive(ctx, job, t, reports); err != nil {
		t.end(Failed, err.Error())
		t.spentNothing()
	}
	if t.Class == Succeeded {
		if _, err := io.WriteString(os.Stdout, t.answer); err != nil {
			t.Class, t.Reason = Failed, "cannot write the answer: "+err.Error()
		}
	}
	t.Reason = t.log.line(t.Reason)
	reports.Write(t.Report)
	t.log.note(t.Class, t.Reason)
	if t.Class != Succeeded {
		return 1
	}
	return 0
}

// drive returns an error only if the CLI was never started.
func drive(ctx context.Context, text string, t *turn, reports *Reporter) error {
	var job Job
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		return fmt.Errorf("cannot read the job: %w; %s is for rigd's own use", err, Argument)
	}
	if err := job.Check(); err != nil {
		return err
	}
	prompt, err := readPrompt(ctx)
	if err != nil {
		return err
	}
	t.Model = job.Model
	var cli dialect
	if job.Runtime == "claude" {
		cli = &claude{turn: t, job: job}
	} else {
		cli = newCodex(t, job)
	}
	process, err := start(cli.command(strings.TrimRight(os.Getenv("RIG_URL"), "/")))
	if err != nil {
		return err
	}
	cli.begin(process.input, prompt)
	r := run{turn: t, job: job, cli: cli, process: process, reports: reports}
	r.watch(ctx)
	return nil
}

// Check refuses a job that could not run as it says.
func (j Job) Check() error {
	switch {
	case j.Runtime != "claude" && j.Runtime != "codex":
		return fmt.Errorf("%.40q is not an agent CLI; use claude or codex", j.Runtime)
	case !slices.Contains([]configs.Autonomy{"", configs.Observe, configs.Propose, configs.Autonomous}, j.Mode):
		return fmt.Errorf("%.40q is not a mode; use observe, propose or autonomous", j.Mode)
	case j.MaxCostUSD < 0 || j.StallAfter < 0:
		return errors.New("a cap on cost or silence is negative; use 0 for none")
	case j.ownChecks() != "" && !j.autonomous():
		return fmt.Errorf("%s in the command would undo the mode %s; remove it, or set policy.mode to autonomous", j.ownChecks(), j.Mode)
	}
	return nil
}

func (j Job) autonomous() bool { return j.Mode == "" || j.Mode == configs.Autonomous }

func (j Job) ownChecks() string { return configs.OwnChecks(j.Runtime, j.Program) }

func (j Job) program() []string {
	if len(j.Program) == 0 {
		return []string{j.Runtime}
	}
	return slices.Clone(j.Program)
}

func readPrompt(ctx context.Context) (string, error) {
	var prompt []byte
	read := make(chan error, 1)
	go func() {
		var err error
		prompt, err = io.ReadAll(os.Stdin)
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", errors.New(signalled)
	case err := <-read:
		if err != nil {
			return "", fmt.Errorf("cannot read the prompt: %w", err)
		}
	}
	if len(bytes.TrimSpace(prompt)) == 0 {
		return "", errors.New("the prompt is empty; give the entity instructions, or send it a message")
	}
	return strings.ToValidUTF8(string(prompt), "\uFFFD"), nil // Codex refuses anything else
}

// reportFile takes descriptor 3 only if it was inherited. Otherwise it may be one
// of the Go runtime's own, all of which are closed on exec.
func reportFile() io.Writer {
	if flags, err := unix.FcntlInt(reportDescriptor, unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
		return io.Discard
	}
	unix.CloseOnExec(reportDescriptor)
	file := os.NewFile(reportDescriptor, "report")
	_, _ = file.Seek(0, io.SeekEnd) // a pipe has no end to seek
	return file
}

// Reporter appends each report that differs from the one before.
type Reporter struct {
	to   io.Writer
	last []byte
}

// NewReporter returns that of this process. Call it before any program is started, which would inherit the descriptor.
func NewReporter() *Reporter { return &Reporter{to: reportFile()} }

// Write cannot fail.
func (r *Reporter) Write(report Report) {
	line, err := json.Marshal(report)
	if err != nil || bytes.Equal(line, r.last) {
		return
	}
	r.last = line
	_, _ = r.to.Write(append(line, '\n')) // on a full disk the run goes on; one without a last report has failed
}
