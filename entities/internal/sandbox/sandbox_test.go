package sandbox

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/configs"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == Argument {
		syscall.Exit(Serve(os.Args[2:])) // os.Exit would linger under the race detector
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// policyIn makes a directory with these files, and a policy that lets it be written.
func policyIn(t *testing.T, files ...string) (Policy, func(string) configs.Path) {
	t.Helper()
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	at := func(name string) configs.Path { return configs.Path(filepath.Join(dir, name)) }
	for _, name := range files {
		if err := os.MkdirAll(filepath.Dir(string(at(name))), 0o755); err != nil {
			t.Fatal(err)
		}
		must(0, os.WriteFile(string(at(name)), []byte(name), 0o644))
	}
	return Policy{
		Process: configs.Process{Dir: at("."), Sandbox: &configs.Sandbox{Writable: []configs.Path{at(".")}}},
		Private: configs.Private{DataDir: at("data")}, User: User{UID: uint32(os.Geteuid())}, Bwrap: "/usr/bin/bwrap", Self: must(os.Executable()),
	}, at
}

func shell(t *testing.T, p Policy, script string, env ...string) *exec.Cmd {
	t.Helper()
	if out, err := exec.Command("bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "true").CombinedOutput(); err != nil {
		t.Skipf("this needs bubblewrap and user namespaces: %v %s", err, out)
	}
	p.Bwrap = must(exec.LookPath("bwrap"))
	c := must(Confine(p, Command{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: env, Dir: string(p.Process.Dir)})).Command
	return &exec.Cmd{Path: c.Path, Args: c.Args, Env: c.Env, Dir: c.Dir}
}

func TestDescriptorsAndVariablesPassThroughUnchanged(t *testing.T) {
	for _, limits := range []configs.SandboxLimits{{}, {OpenFiles: 64}} {
		p, _ := policyIn(t)
		p.Process.Sandbox.Limits = limits
		c := shell(t, p, `cat; echo err >&2; echo three >&3; ls /proc/$$/fd; tr '\0' '\n' </proc/$$/environ`, "GOMAXPROCS=7", "RIG_RUN=r")
		three, end, err := os.Pipe()
		var errs strings.Builder
		c.Stdin, c.Stderr, c.ExtraFiles = strings.NewReader("in\n"), &errs, []*os.File{must(end, err), end}
		out, err := c.Output()
		_ = end.Close()
		if got := string(out) + errs.String() + string(must(io.ReadAll(three))); err != nil || got != "in\n0\n1\n2\n3\nGOMAXPROCS=7\nRIG_RUN=r\nerr\nthree\n" {
			t.Errorf("with limits %+v: %q, %v", limits, got, err)
		}
		for _, assignment := range c.Env {
			if assignment == "GOMAXPROCS=7" {
				t.Error("a variable of the agent applies outside the sandbox")
			}
		}
	}
}

func TestTheCommandEndsAsTheAgentDoes(t *testing.T) {
	p, _ := policyIn(t)
	for script, want := range map[string]string{
		"exit 0": "exit status 0", "sleep 600 & exit 143": "exit status 143", "kill -TERM $$": "signal: terminated",
		"ulimit -c 0; kill -SEGV $$": "signal: segmentation fault", "kill -KILL $$": "signal: killed",
	} {
		c := shell(t, p, script)
		if out, _ := c.CombinedOutput(); c.ProcessState.String() != want || len(out) > 0 {
			t.Errorf("%s: %s %s", script, c.ProcessState, out)
		}
	}
}

func TestASignalToTheCommandReachesTheAgent(t *testing.T) {
	p, _ := policyIn(t)
	for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1} {
		c := shell(t, p, `trap 'exit 9' TERM INT USR1; echo ready; sleep 600 & wait`)
		out := must(c.StdoutPipe())
		must(0, c.Start())
		must(bufio.NewReader(out).ReadString('\n'))
		must(0, c.Process.Signal(s))
		if _ = c.Wait(); c.ProcessState.ExitCode() != 9 {
			t.Errorf("after %s: %s", s, c.ProcessState)
		}
	}
}

func TestWhatIsHiddenCannotBeReadMovedOrReachedByAnotherName(t *testing.T) {
	p, at := policyIn(t, "deep/data/token", "a/b/key", "a/b/notes", "only/key", "own.env", "rig.yaml", "more/one.yaml")
	alias := filepath.Join(t.TempDir(), "alias")
	must(0, os.Symlink(string(at("a")), alias))
	p.Process.EnvFiles, p.Process.Sandbox.Writable = []configs.Path{at("own.env")}, []configs.Path{at("."), configs.Path(alias)}
	p.Private = configs.Private{
		DataDir: at("deep/data"), Secrets: []configs.Path{at("a/b/key")}, EntityFiles: []configs.Path{at("only/key"), at("own.env")},
		Sources: configs.Sources{Files: []configs.Path{at("rig.yaml")}, IncludeDirs: []configs.Path{at("more")}},
	}
	out, _ := shell(t, p, `cat deep/data/token a/b/key only/key rig.yaml `+alias+`/b/key
		for f in deep deep/data a a/b a/b/key only own.env rig.yaml more; do mv $f $f.moved && echo moved $f; done
		for f in own.env rig.yaml more/two.yaml deep/data/new /new /dev/new /usr/new; do touch $f && echo wrote $f; done
		test -w /proc/sys/kernel/core_pattern && echo may set the kernel
		touch a/b/new /tmp/new ~/new && cat own.env `+alias+`/b/notes`, "HOME=/home/nobody-here").Output()
	if string(out) != "own.enva/b/notes" {
		t.Errorf("the agent says %q", out)
	}
}

func TestARunEndsWhenAHiddenFileIsReplaced(t *testing.T) {
	p, at := policyIn(t, "key", "notes")
	p.Private.Secrets = []configs.Path{at("key")}
	c := shell(t, p, "echo ready; exec sleep 600")
	out, errs := must(c.StdoutPipe()), new(strings.Builder)
	c.Stderr = errs
	must(0, c.Start())
	must(bufio.NewReader(out).ReadString('\n'))
	must(0, os.Remove(string(at("key"))))
	must(0, os.WriteFile(string(at("key")), nil, 0o600))
	if _ = c.Wait(); c.ProcessState.ExitCode() != failed || !strings.Contains(errs.String(), "no longer hidden") {
		t.Errorf("%s: %s", c.ProcessState, errs)
	}
}

func TestWhatCannotBeEnforcedIsRefused(t *testing.T) {
	type at = func(string) configs.Path
	for want, change := range map[string]func(*Policy, at){
		"create it":           func(p *Policy, at at) { p.Process.Sandbox.ReadOnly = []configs.Path{at("missing")} },
		"is never shown":      func(p *Policy, at at) { p.Process.Sandbox.ReadOnly = []configs.Path{at("data/token")} },
		"its own /proc":       func(p *Policy, _ at) { p.Process.Sandbox.ReadOnly = []configs.Path{"/proc/sys"} },
		"exempts root":        func(p *Policy, _ at) { p.User.UID, p.Process.Sandbox.Limits.Processes = 0, 100 },
		"own hard limit":      func(p *Policy, _ at) { p.Process.Sandbox.Limits.OpenFiles = 1<<31 - 1 },
		"could add an entity": func(p *Policy, at at) { p.Private.Sources.IncludeDirs = []configs.Path{at(".")} },
		"point elsewhere":     func(p *Policy, at at) { p.Process.EnvFiles = []configs.Path{at("link")} },
	} {
		p, at := policyIn(t, "data/token", "file")
		must(0, os.Symlink("file", string(at("link"))))
		change(&p, at)
		if _, err := Confine(p, Command{Path: "/bin/sh", Dir: string(p.Process.Dir)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
