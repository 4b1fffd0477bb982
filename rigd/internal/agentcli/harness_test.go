package agentcli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	testToken = "the-token-of-this-run"
	deadline  = time.Minute
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == Argument {
		os.Exit(Main(os.Args[2]))
	}
	os.Exit(m.Run())
}

// place is an entity's directory and environment, which outlast a run.
type place struct {
	dir string
	env []string
}

func newPlace(t *testing.T, env ...string) place {
	return place{t.TempDir(), append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}, env...)}
}

func (p place) has(name string) bool {
	_, err := os.Stat(filepath.Join(p.dir, name))
	return err == nil
}

// driver is a real process, started as a keeper starts it.
type driver struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	reports        string
}

func (p place) prepare(t *testing.T, job Job, prompt string) *driver {
	t.Helper()
	text, err := json.Marshal(job)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	d := &driver{t: t, cmd: exec.Command(self, Argument, string(text)), reports: filepath.Join(t.TempDir(), "reports")}
	file, err := os.Create(d.reports)
	must(t, err)
	t.Cleanup(func() { file.Close() })
	d.cmd.Dir, d.cmd.Env, d.cmd.ExtraFiles = p.dir, p.env, []*os.File{file}
	d.cmd.Stdin, d.cmd.Stdout, d.cmd.Stderr = strings.NewReader(prompt), &d.stdout, &d.stderr
	return d
}

func (p place) start(t *testing.T, job Job, prompt string) *driver {
	t.Helper()
	d := p.prepare(t, job, prompt)
	must(t, d.cmd.Start())
	overdue := time.AfterFunc(deadline, func() { _ = d.cmd.Process.Signal(os.Interrupt) })
	t.Cleanup(func() {
		overdue.Stop()
		_ = d.cmd.Process.Signal(os.Interrupt)
		_ = d.cmd.Wait()
	})
	return d
}

func (p place) run(t *testing.T, job Job) ending {
	t.Helper()
	return p.start(t, job, "Say hello.").wait()
}

func (d *driver) report() Report {
	text, _ := os.ReadFile(d.reports)
	report, _ := ReadReport(text)
	return report
}

type ending struct {
	Report
	t           *testing.T
	answer, log string
}

// wait checks what holds for every run.
func (d *driver) wait() ending {
	d.t.Helper()
	err := d.cmd.Wait()
	e := ending{d.report(), d.t, d.stdout.String(), d.stderr.String()}
	d.t.Logf("%+v\n%s", e.Report, e.log[:min(len(e.log), 4<<10)])
	if succeeded := e.Class == Succeeded; succeeded != (err == nil) || !succeeded && (e.answer != "" || e.Reason == "") {
		d.t.Errorf("the class is %q for %q, with the exit %v and the answer %q", e.Class, e.Reason, err, e.answer)
	}
	if strings.Contains(e.log+e.Reason, testToken) || strings.Contains(e.Reason, "\n") {
		d.t.Error("the token is shown, or the reason is not one line")
	}
	return e
}

// is checks the class, and that the log holds each text.
func (e ending) is(class string, logged ...string) ending {
	e.t.Helper()
	if e.Class != class {
		e.t.Errorf("the class is %q, want %q", e.Class, class)
	}
	for _, text := range logged {
		if !strings.Contains(e.log, text) {
			e.t.Errorf("the log lacks %q", text)
		}
	}
	return e
}

func (e ending) spent(want Tokens) {
	e.t.Helper()
	if e.Tokens == nil || *e.Tokens != want {
		e.t.Errorf("the tokens are %+v, want %+v", e.Tokens, want)
	}
}

// script stands in for a CLI.
func script(runtime string, lines ...string) Job {
	return Job{Runtime: cmp.Or(runtime, "claude"), Program: []string{"sh", "-c", strings.Join(lines, "\n"), "sh"}}
}

func echo(event string) string { return "printf '%s\\n' '" + event + "'" }

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(deadline); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("waited in vain for", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func anyContains(texts []string, part string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) })
}
