package systemd

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/golden"
)

func packaged() map[string]Unit {
	return map[string]Unit{Name: {RunAs: "rig", Bin: "/usr/bin"}, "user/" + Name: {User: true, Bin: "/usr/bin"}}
}

func textOf(t *testing.T, u Unit) string {
	t.Helper()
	text, err := u.Render()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

func TestEachPackagedUnitIsCurrent(t *testing.T) {
	for file, u := range packaged() {
		golden.Check(t, "../../systemd/"+file, []byte(textOf(t, u)))
	}
}

// verify fails at any complaint of systemd's, and returns the unit as systemd has understood it.
func verify(t *testing.T, u Unit) string {
	t.Helper()
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	dir := t.TempDir()
	for _, name := range []string{"rigd", "rigctl"} {
		write(t, filepath.Join(u.Bin, name), "#!/bin/sh\n", 0o755)
	}
	write(t, filepath.Join(dir, Name), Seal(textOf(t, u)), 0o644)
	analyze := func(level string) string {
		c := exec.Command("systemd-analyze", map[bool]string{false: "--system", true: "--user"}[u.User], "--man=no", "verify", filepath.Join(dir, Name))
		c.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "SYSTEMD_LOG_LEVEL=" + level}
		out, err := c.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	if out := analyze("info"); strings.Contains(out, Name) { // a line that it ignores does not change its exit status
		t.Error(out)
	}
	return analyze("debug")
}

func TestSystemdAcceptsEachUnitAndSparesTheAgents(t *testing.T) {
	for _, u := range packaged() {
		u.Bin = t.TempDir()
		understood := verify(t, u)
		for _, want := range []string{"Type: notify", "KillMode: process", "OOMPolicy: continue", "Restart: on-failure", "PrivateTmp: no"} {
			if !strings.Contains(understood, want) {
				t.Errorf("systemd did not understand %q for %+v", want, u)
			}
		}
	}
}

func TestSystemdReadsOddPathsBack(t *testing.T) {
	u := Unit{RunAs: "root", Bin: filepath.Join(t.TempDir(), "my bin %h ${HOME} é;"), Config: `/a b/%n/${HOME}/"q"\n.yaml`, Path: `/x y:/%u/$z`}
	understood := verify(t, u) // which has found the programs
	// It shows a command quoted for a shell, and as it is before $$ becomes $.
	for _, want := range []string{`--config "/a b/%n/\$\${HOME}/\"q\"\\n.yaml"`, "Environment: PATH=/x y:/%u/$z\n"} {
		if !strings.Contains(understood, want) {
			t.Errorf("systemd did not understand %s in:\n%s", want, regexp.MustCompile(`(Command Line|Environment): .*\n`).FindAllString(understood, -1))
		}
	}
}

func TestWhatAUnitCannotHoldIsRefused(t *testing.T) {
	for _, u := range []Unit{{Config: "/a\nUser=root"}, {Path: "/a\r"}, {Config: "/\xff"}, {Bin: "/it's"}} {
		if text, err := u.Render(); err == nil {
			t.Errorf("%+v became:\n%s", u, text)
		}
	}
}

func TestAStopEndsTheAgentsOnlyWhenTheMachineGoesDown(t *testing.T) {
	for _, u := range packaged() {
		for state, want := range map[string]string{"running": "TERM", "degraded": "TERM", "stopping": "INT"} {
			systemctl := filepath.Join(t.TempDir(), "systemctl")
			write(t, systemctl, "#!/bin/sh\necho "+state+"; exit 1", 0o755)
			script := regexp.MustCompile(`ExecStop=\+?/bin/sh -c '(.*)'`).FindStringSubmatch(textOf(t, u))[1]
			if got := firstSignal(t, strings.NewReplacer("$$", "$", "/bin/systemctl", systemctl).Replace(script)); got != want {
				t.Errorf("while the manager is %s, rigd got %s", state, got)
			}
		}
	}
}

// firstSignal stops a stand-in for rigd as systemd would: with the script, and then with TERM.
func firstSignal(t *testing.T, script string) string {
	t.Helper()
	rigd := exec.Command("sh", "-c", `trap 'echo INT; exit' INT; trap 'echo TERM; exit' TERM; echo; while :; do sleep 0.01; done`)
	pipe, _ := rigd.StdoutPipe()
	if err := rigd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(pipe)
	lines.Scan()
	stop := exec.Command("sh", "-c", script)
	stop.Env = []string{"MAINPID=" + strconv.Itoa(rigd.Process.Pid)}
	if out, err := stop.CombinedOutput(); err != nil {
		t.Errorf("the unit would count as failed: %v: %s", err, out)
	}
	_ = rigd.Process.Signal(syscall.SIGTERM)
	lines.Scan()
	_ = rigd.Wait()
	return lines.Text()
}

func TestAnEditBreaksTheSeal(t *testing.T) {
	text := textOf(t, Unit{Bin: "/usr/bin"})
	if file := Seal(text); !Sealed(file) || Sealed(file+"Nice=5\n") || Sealed(text) || Sealed("") {
		t.Error("the seal does not tell an edited file from one that is not")
	}
}
