package integration

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/rigd/client"
)

func TestAnAgentGetsOnlyWhatItDeclares(t *testing.T) {
	t.Parallel()
	h := newHost(t, `
entities:
  - {name: plain, command: [puppet]}
  - name: declares
    command: [puppet]
    dir: work
    pass_env: [API_KEY]
    env: {Model_Name: gpt-4.1, PORT: 8080, RATIO: 1.50, DEBUG: yes, SHARED: env}
    env_files: [agent.env]`)
	h.env = append(h.env, "API_KEY=sk-the-daemons-own", "TZ=UTC", "NOTIFY_SOCKET=@"+h.ip)
	h.write("agent.env", "\uFEFF# saved on Windows\r\nexport FROM_FILE=\"two words\"\r\nSHARED=file\r\n")
	h.write("work/.keep", "")
	h.start()
	environ := func(name string) (variables []string) {
		for v := range strings.SplitSeq(strings.TrimSuffix(string(got(os.ReadFile(fmt.Sprintf("/proc/%d/environ", h.pid(name)))).must(t)), "\x00"), "\x00") {
			if key, value, _ := strings.Cut(v, "="); slices.Contains([]string{"RIG_TOKEN", "RIG_RUN", "NOTIFY_SOCKET"}, key) && value != "@"+h.ip {
				v = key
			}
			variables = append(variables, v)
		}
		return slices.Sorted(slices.Values(variables))
	}
	base := []string{h.env[0], h.env[1], "TZ=UTC", "NOTIFY_SOCKET", "RIG_INSTANCE=0", "RIG_RUN", "RIG_TOKEN", "RIG_URL=" + h.url}
	for name, own := range map[string][]string{
		"plain":    {},
		"declares": {"API_KEY=sk-the-daemons-own", "Model_Name=gpt-4.1", "PORT=8080", "RATIO=1.50", "DEBUG=yes", "SHARED=env", "FROM_FILE=two words"},
	} {
		if diff := cmp.Diff(slices.Sorted(slices.Values(slices.Concat(base, own, []string{"RIG_ENTITY=" + name}))), environ(name)); diff != "" {
			t.Errorf("the environment of %s (-want +got):\n%s", name, diff)
		}
	}
	if dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", h.pid("declares"))); dir != h.path("work") {
		t.Errorf("it runs in %s", dir)
	}
}

func TestASecretShowsNowhere(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-correct-horse"
	h := newHost(t, `
entities:
  - name: leaky
    command: 'printf %s "$WORD" > got; echo "it is $WORD"; printf %.9s "$WORD" >&2; sleep 0.7; echo "${WORD#?????????}" >&2; echo $RIG_TOKEN; echo done; exec puppet'
    secrets: {WORD: word.txt}
    wedge: {grace: 0s, probe: {exec: 'echo $WORD; [ ! -e fail ]', every: 100ms, timeout: 30s, failures: 1}}
    restart: {cooldown: 1h}`)
	h.write("word.txt", "\uFEFF"+secret+" \r\n\r\n")
	h.start()
	h.awaitOutput("leaky", "done")
	seen := map[string]string{}
	for _, p := range proc.All() {
		arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID))
		seen["argv"] += string(arguments)
	}
	h.write("fail", "")
	if v := h.awaitVerdict("leaky", "probe"); v.ProbeOutput != "[secret]" || h.read("got") != secret {
		t.Errorf("the probe printed %q, and the agent got %q", v.ProbeOutput, h.read("got"))
	}
	for _, command := range []string{"status", "events", "runs leaky", "logs leaky", "board ops"} {
		seen[command] = h.ctl(append(strings.Fields(command), "--json")...)
	}
	seen["metrics"], seen["rigd's log"] = h.send("", "GET /metrics", "").body, h.read("rigd.log")
	check(t, filepath.WalkDir(h.path("data"), func(path string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(path)
		seen[path] = string(text)
		return nil
	}))
	for place, text := range seen {
		if strings.Contains(text, secret[:9]) || strings.Contains(text, secret[9:]) {
			t.Errorf("the secret shows in %s", place)
		}
	}
	if lines := slices.Sorted(slices.Values(h.output("leaky"))); !slices.Equal(lines, []string{"[secret]", "[secret]", "done", "it is [secret]"}) {
		t.Errorf("the log holds %q", lines)
	}
}

func TestAnAgentRunsAsItsUser(t *testing.T) {
	h := startHost(t, `
entities:
  - name: other
    user: "12345:54321"
    command: 'id -u; id -G; cat data/owner.token 2>/dev/null; rigctl beat && echo called; exec puppet notify'
    capabilities: [{name: self, within: 1m, probe: {exec: '[ $(id -u) = 12345 ]'}}]`)
	if os.Geteuid() != 0 {
		contains(t, h.awaitEnd("other").Reason, "only root can run a process as 12345:54321")
		return
	}
	h.awaitOutput("other", "called")
	if lines := h.output("other"); !slices.Equal(lines, []string{"12345", "54321", "called"}) {
		t.Errorf("it printed %q", lines)
	}
	h.awaitGauge("other", "self", "1")
}

func TestInstancesHaveTheirOwnSupervisors(t *testing.T) {
	h := startHost(t, `entities: [{name: pool, instances: 3, command: 'echo number $RIG_INSTANCE; exec puppet'}]`)
	pids := func() (pids []int) {
		for _, i := range got(h.rig.Status(t.Context(), "pool", client.Page{})).must(t).Entities {
			if i.PID != nil {
				pids = append(pids, *i.PID)
			}
		}
		return pids
	}
	eventually(t, "all three print", func() bool { return len(h.output("pool")) == 3 && len(pids()) == 3 })
	before := pids()
	h.ctl("restart", "pool/1")
	if after := pids(); after[0] != before[0] || after[1] == before[1] || after[2] != before[2] {
		t.Errorf("restarting instance 1 turned the pids %v into %v", before, after)
	}
	if out := h.ctl("logs", "pool/2", "--raw"); out != "number 2\n" {
		t.Errorf("the log of instance 2 is %q", out)
	}
	h.configure(`entities: [{name: pool, instances: 1, command: 'echo number $RIG_INSTANCE; exec puppet'}]`)
	h.ctl("reload")
	eventually(t, "only the first is left", func() bool { return slices.Equal(pids(), before[:1]) && len(h.processes()) == 1 })
}

func TestAnEntityStartsAfterThoseThatItNames(t *testing.T) {
	h := startHost(t, `
entities:
  - {name: app, command: [puppet], after: [db]}
  - {name: db, command: [puppet], wedge: {grace: 1h, probe: {exec: 'echo >> probed; [ -e ready ]', every: 100ms, timeout: 20s}}}`)
	eventually(t, "db has failed some probes", func() bool { return len(h.read("probed")) > 5 })
	if i := h.instance("app"); i.State != "starting" || i.Reason != "waiting for db" || len(h.runs("app")) > 0 {
		t.Errorf("app is %s: %s", i.State, i.Reason)
	}
	h.write("ready", "")
	h.pid("app")
}

func TestAStartThatFailsSaysWhy(t *testing.T) {
	t.Parallel()
	h := newHost(t, `
defaults: {restart: {cooldown: 1h}}
entities:
  - {name: absent, command: [pythn, agent.py]}
  - {name: plain, command: [./notes.txt]}
  - {name: windows, command: [./windows.sh]}
  - {name: homeless, command: [puppet], dir: nowhere}
  - {name: keyless, command: [puppet], secrets: {KEY: no.key}}`)
	h.write("notes.txt", "")
	h.write("windows.sh", "#!/bin/sh\r\necho\r\n")
	check(t, os.Chmod(h.path("windows.sh"), 0o755))
	contains(t, h.run("rigd", "--check").err, `warning: absent could not start now: "pythn" is not on PATH`)
	h.start()
	for name, cause := range map[string]string{"absent": "not on PATH", "plain": "chmod +x", "windows": "CRLF", "homeless": "nowhere", "keyless": "no.key"} {
		contains(t, h.awaitState(name, "cooling").Reason, "cannot start "+name, cause)
		if o := h.run("rigctl", "start", name); o.status != 1 || !strings.Contains(o.err, cause) || h.runs(name)[0].Cause != "failed_to_start" {
			t.Errorf("rigctl start %s: %+v", name, o)
		}
	}
}

func TestLogsRotateWithinTheirBudgetAndCanBeFollowed(t *testing.T) {
	h := startHost(t, `
entities:
  - {name: loud, command: 'seq 20000; while [ ! -e more ]; do sleep 0.05; done; printf "\033[2Jwiped\n"; exec puppet', logs: {max_bytes: 64KiB}}`)
	h.awaitOutput("loud", "20000")
	files, total := got(filepath.Glob(h.path("data/logs/loud/*.log*"))).must(t), int64(0)
	for _, file := range files {
		total += got(os.Stat(file)).must(t).Size()
	}
	if len(files) < 2 || total > 64<<10 || total < 32<<10 {
		t.Errorf("%d files hold %d bytes", len(files), total)
	}
	kept := strings.Fields(h.ctl("logs", "loud", "--all", "--raw"))
	for i, line := range kept {
		if line != strconv.Itoa(20000-len(kept)+1+i) {
			t.Fatalf("line %d of the %d that are kept is %q", i, len(kept), line)
		}
	}
	if tail := h.ctl("logs", "loud", "-n", "2", "--raw"); tail != "19999\n20000\n" {
		t.Errorf("the tail is %q", tail)
	}

	follower := h.command("rigctl", "logs", "loud", "-f", "-n", "1")
	follower.Stdout = got(os.Create(h.path("followed"))).must(t)
	check(t, follower.Start())
	defer func() { _, _ = follower.Process.Signal(syscall.SIGINT), follower.Wait() }()
	contains(t, h.awaitLine("followed"), " 0 out 20000")
	h.write("more", "")
	eventually(t, "the follower prints the new line, as text", func() bool { return strings.Contains(h.read("followed"), `\x1b[2Jwiped`) })
}
