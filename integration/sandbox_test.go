package integration

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/rig/rig/rigd/client"
)

const nobody = 65534

// sandboxHost prepares a host with a directory "work" that anyone may write. In its configuration
// $BIN holds the test's programs. Its rigd is the plain one, since each sandbox executes that several times.
func sandboxHost(t *testing.T, config string) *host {
	t.Helper()
	t.Parallel()
	trial := exec.Command("bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "true")
	if trial.Dir = "/"; os.Geteuid() == 0 {
		trial.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if out, err := trial.CombinedOutput(); err != nil {
		t.Skipf("the sandbox needs bubblewrap, and user namespaces for ordinary users: %v %s", err, out)
	}
	h := newHost(t, strings.ReplaceAll(config, "$BIN", bin))
	h.program, h.env[0] = binary("plain/rigd"), h.env[0]+":"+os.Getenv("PATH")
	check(t, os.Mkdir(h.path("work"), 0o755))
	check(t, os.Chmod(h.path("work"), 0o777))
	return h
}

// asEachUser runs a test with rigd as the test's user and, if that is root, also
// with an entity that has a user of its own, and with a rigd that is not root.
func asEachUser(t *testing.T, config string, test func(*testing.T, *host)) {
	t.Parallel()
	t.Run("as rigd's user", func(t *testing.T) { test(t, sandboxHost(t, config)) })
	if os.Geteuid() != 0 {
		return
	}
	t.Run("as its own user", func(t *testing.T) { test(t, sandboxHost(t, "defaults: {user: '65534'}\n"+config)) })
	t.Run("under an ordinary rigd", func(t *testing.T) {
		h := sandboxHost(t, config)
		h.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		check(t, os.Chown(h.dir, nobody, nobody))
		test(t, h)
	})
}

// lookAround prints what a sandbox allows, of all that it tries.
const lookAround = `exec 2>/dev/null
may() { what=$1; shift; "$@" >/dev/null && echo "$what"; }
may "read the owner token" cat data/owner.token
may "see the socket" test -e data/rigd.sock
for f in rig.yaml other.key other.env hook.key .config/rig/contexts.json look.sh; do may "read $f" cat $f; done
may "see other processes" grep -qa 'rig-keepe[r]' /proc/[0-9]*/cmdline
for d in . work /usr /tmp; do may "write $d" touch "$d/$RIG_RUN"; done
may "call the API" rigctl inbox
RIG_RUN= RIG_URL=$(cat server.url)/$RIG_ENTITY rigctl inbox >/dev/null
echo done
`

func TestASandboxShowsOnlyWhatIsDeclared(t *testing.T) {
	asEachUser(t, `
entities:
  - {name: closed, command: "sh look.sh; exec sleep 600", sandbox: {read_only: [$BIN], writable: [work]}}
  - {name: online, command: "sh look.sh; exec sleep 600", sandbox: {read_only: [$BIN], network: on}}
  - name: other
    instances: 0
    command: [sleep, "600"]
    secrets: {KEY: other.key}
    env_files: [other.env]
    schedules: [{name: hook, webhook: {secret_file: hook.key}}]`, func(t *testing.T, h *host) {
		var closed, online atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			map[bool]*atomic.Bool{true: &online, false: &closed}[strings.HasPrefix(r.URL.Path, "/online")].Store(true)
		}))
		defer server.Close()
		for name, text := range map[string]string{"look.sh": lookAround, "server.url": server.URL, "other.key": "k", "other.env": "A=b", "hook.key": "0123456789abcdef"} {
			h.write(name, text)
		}
		h.write(".config/rig/contexts.json", "{}")
		h.start()
		for name, want := range map[string][]string{
			"closed": {"read look.sh", "write work", "write /tmp", "call the API", "done"},
			"online": {"read look.sh", "write /tmp", "call the API", "done"},
		} {
			if h.awaitOutput(name, "done"); !slices.Equal(h.output(name), want) {
				t.Errorf("%s may %q", name, h.output(name))
			}
			if _, err := os.Stat("/tmp/" + h.runs(name)[0].ID); err == nil {
				t.Errorf("the /tmp of %s is the host's", name)
			}
		}
		if closed.Load() || !online.Load() {
			t.Errorf("a server on loopback was reached without a network: %t, and with one: %t", closed.Load(), online.Load())
		}
	})
}

func TestASandboxedRunOutlivesRigdAndStopsGracefully(t *testing.T) {
	asEachUser(t, `
entities:
  - {name: boxed, command: [sh, agent.sh], stop_grace: 5s, sandbox: {read_only: [$BIN], writable: [work]}}`, func(t *testing.T, h *host) {
		h.write("agent.sh", `trap 'echo term >> work/terms' TERM
setsid puppet ignore-term say=ready &
until [ -e work/again ]; do sleep 0.05; done
rigctl inbox >/dev/null && echo heard
until [ -e work/terms ]; do sleep 0.05; done
sleep 0.3
exit 7`)
		h.start()
		h.awaitOutput("boxed", "ready")
		pid := h.pid("boxed")
		h.end(syscall.SIGKILL)
		h.start()
		h.write("work/again", "")
		h.awaitOutput("boxed", "heard")
		h.keeps("boxed", pid)

		h.ctl("stop", "boxed")
		// On a machine so slow that the grace runs out first, the run is killed instead.
		if run := h.awaitEnd("boxed"); h.read("work/terms") != "term\n" || run.Signal != "SIGKILL" && (run.ExitCode == nil || *run.ExitCode != 7) {
			t.Errorf("the agent got %q, and its run is recorded as %+v", h.read("work/terms"), run)
		}
		if left := h.processes(); len(left) > 0 {
			t.Errorf("%d processes are left", len(left))
		}
	})
}

func TestSupervisionSeesIntoASandbox(t *testing.T) {
	h := sandboxHost(t, `
defaults: {sandbox: {read_only: [$BIN]}, restart: {cooldown: 1h}}
entities:
  - {name: exits, command: "exit 143"}
  - {name: dies, command: "kill -USR2 $$"}
  - {name: heavy, command: "puppet hold=200 & wait", wedge: {grace: 0s, rss: {above: 190MiB, for: 100ms}}}
  - {name: orphan, command: "(setsid env -u RIG_RUN puppet ignore-term say=ready &); exec puppet"}`)
	h.start()
	if run := h.awaitEnd("exits"); run.ExitCode == nil || *run.ExitCode != 143 {
		t.Errorf("an exit is recorded as %+v", run)
	}
	if run := h.awaitEnd("dies"); run.Signal != "SIGUSR2" {
		t.Errorf("a death by signal is recorded as %+v", run)
	}
	h.awaitEvents("entity.wedged", "heavy", 1)
	h.awaitEnd("heavy")
	h.awaitOutput("orphan", "ready")
	check(t, identify(t, identify(t, h.pid("orphan")).Parent).Signal(syscall.SIGKILL))
	eventually(t, "the sandbox has gone with its keeper", func() bool { return len(h.processes()) == 0 })
}

func TestNotifyIsHeardFromASandbox(t *testing.T) {
	asEachUser(t, `
entities:
  - {name: boxed, command: [puppet, notify], sandbox: {read_only: [$BIN]}, wedge: {grace: 0s, silent_for: 5s, progress: [notify]}}
  - {name: mute, command: [puppet], after: [boxed], wedge: {grace: 0s, silent_for: 5500ms}}`, func(_ *testing.T, h *host) {
		h.start()
		pid := h.pid("boxed")
		h.awaitEvents("entity.wedged", "mute", 1)
		h.keeps("boxed", pid)
	})
}

func TestProbesAndFilePlansAreConfinedToo(t *testing.T) {
	h := sandboxHost(t, `
entities:
  - name: ada
    command: [sleep, "600"]
    sandbox: {read_only: [$BIN, kept/ref], writable: [.]}
    file_roots: [.]
    policy: {rules: [{action: rig.files, decision: allow}]}
    capabilities: [{name: blind, within: 10m, probe: {exec: "! cat data/owner.token && rigctl inbox"}}]`)
	h.write("peek.json", `{"steps": [{"op": "delete", "path": "data/owner.token"}]}`)
	h.write("pinned.json", `{"steps": [{"op": "write", "path": "kept/note", "content": ""}]}`)
	h.write("kept/ref/file", "")
	h.write("plan.json", `{"steps": [{"op": "write", "path": "work/note", "content": "written"}]}`)
	h.start()
	h.awaitGauge("ada", "blind", "1")
	h.fails("rigctl plans dry-run peek.json --entity ada", "read-only file system")
	h.fails("rigctl plans dry-run pinned.json --entity ada", "a plan of its own")
	h.ctl("plans", "apply", h.id("plans", "propose", "plan.json", "--entity", "ada"))
	eventually(t, "the plan is applied", func() bool { return h.read("work/note") == "written" })
}

func TestASandboxHasItsLimits(t *testing.T) {
	user := ""
	if os.Geteuid() == 0 {
		user = "user: '65534', "
	}
	h := sandboxHost(t, `
entities:
  - {name: small, command: [sh, agent.sh], `+user+`restart: {cooldown: 1h}, sandbox: {limits: {processes: 32, open_files: 40, file_size: 1MiB, memory: 32MiB}}}`)
	h.write("agent.sh", `exec 2>/dev/null
ulimit -n 41 || ulimit -n
dd if=/dev/zero of=/tmp/big bs=1M count=2 || wc -c </tmp/big
dd if=/dev/zero of=/dev/null bs=64M count=1 || echo memory
(for i in $(seq 40); do dd if=/dev/zero of=/tmp/$i bs=1M count=1 || exit 1; done) || echo tmp
sh -c 'for i in $(seq 40); do sleep 600 & done' || echo processes`)
	h.start()
	h.awaitEnd("small")
	if out := h.output("small"); !slices.Equal(out, []string{"40", "1048576", "memory", "tmp", "processes"}) {
		t.Errorf("the agent met these limits: %q", out)
	}
}

func TestAReloadRestartsASandboxThatWouldShowANewSecret(t *testing.T) {
	const boxed = `entities: [{name: boxed, command: "cat key || echo hidden; exec sleep 600", sandbox: {}}`
	h := sandboxHost(t, boxed+"]")
	h.write("key", "shown\n")
	h.start()
	h.awaitOutput("boxed", "shown")
	h.configure(boxed + `, {name: other, command: x, instances: 0, secrets: {KEY: key}}]`)
	h.ctl("reload")
	h.awaitOutput("boxed", "hidden")
}

func TestACLIThatIsNotInItsSandboxUsesNoAttempt(t *testing.T) {
	h := sandboxHost(t, `entities: [{name: cleo, runtime: claude, command: [$BIN/rig-keeper], restart: {cooldown: 1h}, sandbox: {}}]`)
	h.start()
	h.ctl("send", "cleo", "work")
	h.outcomes("cleo", "not_started")
	contains(t, h.awaitState("cleo", "cooling").Reason, "rig-keeper is not in the sandbox")
	contains(t, h.ctl("jobs"), h.jobs("cleo", 1)[0].Reason) // with its remedy

	check(t, h.rig.Exec(t.Context(), "cleo", client.Exec{Command: []string{"printenv", "TERM"}, Terminal: "vt100"}, func(e client.Execution) error {
		out, err := (&exec.Cmd{Path: e.Path, Args: e.Args, Env: e.Env}).Output()
		if string(out) != "vt100\n" || !e.Sandboxed {
			t.Errorf("its terminal is %q, and it is sandboxed: %t", out, e.Sandboxed)
		}
		return err
	}))
}

func TestASandboxThatCannotBeEnforcedNeverRuns(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ bwrap, sandbox, cause string }{
		"no bwrap":      {"", "{}", "install bubblewrap"},
		"no namespaces": {"echo 'bwrap: No permissions to create new namespace' >&2; exit 1", "{}", "allow unprivileged user namespaces"},
		"no such path":  {"exit 1", "{read_only: [missing]}", "missing: no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, `entities: [{name: boxed, command: "echo > ran", restart: {cooldown: 1h}, sandbox: `+c.sandbox+`}]`)
			if h.program, h.env[0] = binary("plain/rigd"), "PATH="+h.path("tools"); c.bwrap != "" {
				h.write("tools/bwrap", "#!/bin/sh\n"+c.bwrap)
				check(t, os.Chmod(h.path("tools/bwrap"), 0o755))
			}
			contains(t, h.run("plain/rigd", "--check").err, "boxed could not start now", c.cause)
			h.start()
			if contains(t, h.awaitState("boxed", "cooling").Reason, c.cause); h.read("ran") != "" {
				t.Error("it ran unconfined")
			}
		})
	}
}
