package integration

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/rigd/client"
)

func TestTheStarterConfigurationRunsAsWritten(t *testing.T) {
	t.Parallel()
	h := newHost(t, "")
	contains(t, h.run("rigctl", "init").err, "rig.yaml exists")
	check(t, os.Remove(h.path("rig.yaml")))
	h.ctl("init")
	contains(t, h.run("rigctl", "status").err, "no rigd is running on "+h.path("data"))
	h.env = append(h.env, "RIGD_LISTEN="+h.ip+":27420")
	h.start()
	h.awaitOutput("hello", "hello from hello")
	contains(t, h.ctl("status"), "hello", "running", "up for", "restarts if it exits or wedges")
}

func TestEveryCommandPrintsJSON(t *testing.T) {
	h := startHost(t, `entities: [{name: ada, command: [puppet, say=hi]}]`)
	h.awaitOutput("ada", "hi")
	h.write("w.yaml", "{name: w, hosts: [alpha], command: [puppet]}")
	memory := decode[client.Created](t, []byte(h.ctl("memory", "add", "ada", "x", "--json"))).ID
	message := decode[client.Created](t, []byte(h.ctl("send", "ada", "x", "--json"))).ID
	receipt := decode[client.Messages](t, []byte(h.ctl("inbox", "receive", "ada", "--json"))).Messages[0].Receipt
	token := decode[client.Token](t, []byte(h.ctl("tokens", "create", "--entity", "ada", "--json"))).ID
	for _, command := range []string{
		"status", "stop ada", "start ada", "restart ada", "runs ada", "logs ada", "events", "capabilities",
		"memory search ada", "memory get " + memory, "memory usage ada", "memory history " + memory, "memory context ada x",
		"memory handoff ada", "memory proposals ada", "memory dry-run --max-bytes 1", "memory consolidate ada", "memory undo none", "memory export ada out",
		"memory import ada out", "memory correct " + memory + " y", "memory forget " + memory, "memory erase ada --yes",
		"inbox ada", "inbox show " + message, "inbox release --entity ada " + receipt, "inbox ack --entity ada " + receipt,
		"board post news x", "board", "board news", "tokens", "tokens revoke " + token, "init other.yaml", "reload",
		"hosts", "fleet", "specs", "memory spool ada", "apply w.yaml", "move w/0 alpha", "restart --all --settle 0s", "remove w", "fleet drain", "fleet undrain", "context",
		"shutdown",
	} {
		out := h.ctl(append(strings.Fields(command), "--json")...)
		for line := range strings.SplitSeq(strings.TrimSuffix(out, "\n"), "\n") {
			if !strings.HasPrefix(line, "{") || !json.Valid([]byte(line)) {
				t.Errorf("rigctl %s --json printed %q", command, line)
			}
		}
	}
	eventually(t, "rigd exits", func() bool { return !h.running() })
}

func TestRigctlExplainsWhatWentWrong(t *testing.T) {
	h := startHost(t, `entities: [{name: scout, command: [puppet]}]`)
	for _, c := range []struct {
		command, env string
		status       int
		cause        string
	}{
		{"stop scuot", "", 1, `did you mean "scout"`},
		{"stop scout/3", "", 1, "no instance 3"},
		{"stop", "", 2, "Usage: rigctl stop NAME"},
		{"stauts", "", 2, "status"},
		{"memory serch scout", "", 2, "serch"},
		{"logs scout -n -5", "", 2, "whole number"},
		{"status --timeout 30", "", 2, "ambiguous"},
		{"status nobody --json", "", 1, `"status":404`},
		{"status", "RIG_URL=" + h.url, 1, "RIG_TOKEN is not"},
		{"status", "RIG_TOKEN=rig_wrong", 1, "not known here"},
		{"status", "RIG_TOKEN=x RIG_URL=http://" + h.ip + ":1", 1, "cannot reach rigd"},
		{"status", "RIG_TOKEN=x RIG_URL=" + h.ip + ":27420", 1, "not a daemon's URL"},
		{"status", "RIG_TOKEN=x RIG_URL=http://" + h.ip + ":274200", 1, "is not a port"},
		{"send scout hello --wait --timeout 300ms", "", 1, ""},
	} {
		command := h.command("rigctl", strings.Fields(c.command)...)
		command.Env = strings.Fields(c.env + " HOME=" + h.dir)
		if o := h.finish(command); o.status != c.status || !strings.Contains(o.err, c.cause) || o.out != "" {
			t.Errorf("%s rigctl %s: %+v", c.env, c.command, o)
		}
	}
	h.signal(syscall.SIGSTOP)
	contains(t, h.run("rigctl", "status", "--timeout", "200ms").err, "did not answer within 200ms")
}

func TestAnAgentsTextCannotActOnTheTerminal(t *testing.T) {
	const evil = "\x1b]0;owned\a\x1b[2J\rx\u009b"
	h := startHost(t, `entities: [{name: ada, command: [puppet, "say=\e[2J\a"]}]`)
	h.awaitOutput("ada", "\x1b[2J\a")
	memory := h.ctl("memory", "add", "ada", evil, "--tier", "working", "--key", evil, "--author", evil)
	h.ctl("send", "ada", evil, "--thread", evil)
	h.ctl("board", "post", "news", evil)
	out := h.ctl("logs", "ada") + h.ctl("memory", "search", "ada") + h.memory("search", "ada", evil, "--explain") + h.memory("context", "ada") +
		h.ctl("memory", "get", strings.TrimSpace(memory)) +
		h.ctl("inbox", "ada") + h.ctl("inbox", "receive", "ada") + h.ctl("board", "news") + h.run("rigctl", "status", evil).err
	if strings.ContainsAny(out, "\x1b\a\r\u009b") || strings.Count(out, `\x1b[2J`) < 8 {
		t.Errorf("the output is %q", out)
	}
}

func TestTheDemoTellsItsStoryAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	h := newHost(t, "")
	demo, out := h.command("rig-demo"), got(os.Create(h.path("demo.out"))).must(t)
	demo.Env, demo.Stdout, demo.Stderr = append(demo.Env, "TMPDIR="+h.dir), out, out
	check(t, demo.Start())
	defer func() {
		if _, _ = demo.Process.Kill(), demo.Wait(); t.Failed() {
			t.Log(h.read("demo.out"))
		}
	}()
	h.url = regexp.MustCompile(`http://[0-9.:]+[0-9]`).FindString(h.awaitLine("demo.out"))
	eventually(t, "the story is told", func() bool { return strings.Count(h.read("demo.out"), "Ctrl-C") == 2 })
	story := h.read("demo.out")
	contains(t, story, "mailed the archivist", "wrote a memory", "CPU for", "resident for", "analyst cools down", "I remember", "gauge      fell", "gauge      recovered")

	suggested := regexp.MustCompile(`(?m)^  (export .*|rigctl .*)$`).FindAllString(story[strings.LastIndex(story, "In another terminal"):], -1)
	script := h.command("sh", "-ec", strings.Replace(strings.Join(suggested, "\n"), " -f", "", 1))
	script.Path, script.Dir = "/bin/sh", "/"
	if o := h.finish(script); o.status != 0 || !strings.Contains(o.out, "that all is well") {
		t.Errorf("the commands that it suggests gave %+v", o)
	}

	started := proc.Descendants(identify(t, demo.Process.Pid))
	check(t, demo.Process.Signal(syscall.SIGINT))
	check(t, demo.Wait())
	for _, p := range started {
		if p.Alive() {
			t.Errorf("pid %d (%s) is left", p.PID, p.Name)
		}
	}
	for _, file := range got(os.ReadDir(h.dir)).must(t) {
		if strings.HasPrefix(file.Name(), "rig-demo") || len(started) < 7 {
			t.Errorf("it had %d processes, and left %s", len(started), file.Name())
		}
	}
}
