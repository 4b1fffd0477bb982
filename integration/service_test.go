package integration

import (
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// fakeSystemd puts a systemctl and a loginctl first on the host's PATH. They add their arguments to the file
// "calls". A call fails if "failing" has one of its words on a line, and loginctl prints "linger".
func (h *host) fakeSystemd() {
	h.write("fake/systemctl", `#!/bin/sh
echo "$*" >>'`+h.path("calls")+`'
for word; do ! grep -qxe "$word" '`+h.path("failing")+`' || { echo "no $word today" >&2; exit 1; }; done`)
	h.write("fake/loginctl", "#!/bin/sh\ncat '"+h.path("linger")+"'")
	h.write("failing", "is-active\n")
	for _, name := range []string{"systemctl", "loginctl"} {
		check(h.t, os.Chmod(h.path("fake/"+name), 0o755))
	}
	h.env[0] = "PATH=" + h.path("fake") + ":relative:/usr/bin:/bin"
}

// called checks the calls of systemctl since the last check.
func (h *host) called(want ...string) {
	h.t.Helper()
	if calls := strings.TrimSpace(h.read("calls")); calls != strings.Join(want, "\n") {
		h.t.Errorf("systemctl was called with:\n%s\nand not with %q", calls, want)
	}
	h.write("calls", "")
}

func (h *host) refuses(cause string, args ...string) {
	h.t.Helper()
	if o := h.run("rigctl", args...); o.status == 0 || !strings.Contains(o.err, cause) {
		h.t.Errorf("rigctl %s was not refused for %q: %+v", args, cause, o)
	}
}

const userUnit = ".config/systemd/user/rigd.service"

func TestAUsersUnitIsInstalledAndRemoved(t *testing.T) {
	t.Parallel()
	h := newHost(t, "entities: [{name: ada, command: [missing], pass_env: [REGION]}]")
	h.fakeSystemd()
	h.write(".config/rig/rigd.env", "REGION=eu\n")
	h.write("linger", "Linger=no\n")
	contains(t, h.ctl("service", "install", "--user"), "rigd is running", `To stop everything, agents included, run "rigctl shutdown"`,
		`ada could not start now: "missing"`, "lingering is off", "loginctl enable-linger")
	h.called("--user show --property=Version", "--user daemon-reload", "--user enable rigd.service", "--user restart rigd.service")
	contains(t, h.read(userUnit), h.ctl("service", "print", "--user"), "\nExecStart="+binary("rigd")+" --config "+h.path("rig.yaml")+"\n",
		"\nEnvironment=PATH="+h.path("fake")+":/usr/bin:/bin:"+bin+"\n", "\nWantedBy=default.target\n")

	h.write("linger", "Linger=yes\n")
	contains(t, h.ctl("service", "install", "--user", "--path", "/opt/new:/bin", "--json"), `"lingers":true`, `"started":true`)
	edited := h.read(userUnit) + "# mine\n"
	contains(t, edited, "PATH=/opt/new:/bin:")
	h.write(userUnit, edited)
	h.refuses("was edited", "service", "install", "--user")
	if h.refuses("was edited", "service", "uninstall", "--user"); h.read(userUnit) != edited {
		t.Error("an edited unit was changed")
	}
	h.write("linger", "")
	contains(t, h.ctl("service", "install", "--user", "--force"), "The edited unit is kept", "loginctl does not say")
	if kept := got(filepath.Glob(h.path(userUnit) + ".*.bak")).must(t); len(kept) != 1 || string(got(os.ReadFile(kept[0])).must(t)) != edited {
		t.Errorf("the edits are not in %q", kept)
	}

	h.write("calls", "")
	h.write("failing", "")
	contains(t, h.ctl("service", "uninstall", "--user"), "Stopped the agents and rigd")
	h.called("--user is-active rigd.service", "--user kill --kill-who=main --signal=INT rigd.service", "--user stop rigd.service", "--user disable rigd.service", "--user daemon-reload")
	h.refuses("there is no unit", "service", "uninstall", "--user")
}

func TestASystemUnitRunsAsTheOwnerOfTheConfiguration(t *testing.T) {
	t.Parallel()
	h := newHost(t, "entities: []")
	h.fakeSystemd()
	owner := got(user.Current()).must(t).Username
	install := []string{"service", "install", "--system", "--root", h.path("root")}
	if os.Geteuid() == 0 {
		contains(t, h.ctl(install...), "will run as root")
		h.write("calls", "")
		owner = got(user.LookupId("65534")).must(t).Username
		check(t, os.Chown(h.path("rig.yaml"), 65534, 65534))
		h.write("entities.yaml", "[]")
		h.configure("include: [entities.yaml]")
		check(t, os.Chmod(h.path("entities.yaml"), 0o600))
		h.refuses("permission denied", install...) // the check is made as that user
		h.configure("entities: []")
	}
	h.ctl(install...)
	h.called("--root " + h.path("root") + " enable rigd.service")
	contains(t, h.read("root/etc/systemd/system/rigd.service"), "\nUser="+owner+"\n", "\nEnvironment=PATH=/usr/local/sbin:", "\nWantedBy=multi-user.target\n")
	h.write("data/x", "")
	h.refuses("does not belong to daemon", append(install, "--run-as", "daemon")...)
	h.refuses(`no user "nobody-here"`, append(install, "--run-as", "nobody-here")...)
}

func TestAUnitThatCouldNotWorkIsNotInstalled(t *testing.T) {
	t.Parallel()
	h := newHost(t, "entities: [{name: ada, comand: x}]")
	h.fakeSystemd()
	install := []string{"service", "install", "--user"}
	h.refuses("comand", install...)
	h.configure("entities: []")
	h.refuses("not absolute", append(install, "--path", "bin:/bin")...)
	h.refuses("not plain text", append(install, "--path", "/bin\nExecStartPre=/x")...)
	h.refuses("for a system unit", append(install, "--run-as", "root")...)
	h.refuses("set data_dir there", append(install, "--data-dir", "d")...)
	h.write("failing", "show\n")
	if h.refuses("cannot reach systemd", install...); h.read(userUnit) != "" {
		t.Error("a unit was written")
	}
	h.write("failing", "restart\n")
	h.refuses(`no restart today; "rigctl doctor"`, install...)

	h.write("failing", "is-active\n")
	h.write("calls", "")
	h.start()
	contains(t, h.ctl(install...), "a rigd outside it runs on "+h.path("data"))
	h.called("--user show --property=Version", "--user daemon-reload", "--user enable rigd.service", "--user is-active rigd.service")
	check(t, os.Remove(h.path(userUnit)))
	check(t, os.Symlink(os.DevNull, h.path(userUnit)))
	h.refuses("masked", append(install, "--force")...)
}

func TestTheUnitsStatusSaysWhatBecameOfTheAgents(t *testing.T) {
	t.Parallel()
	h := newHost(t, "entities: []")
	socket := got(net.ListenUnixgram("unixgram", &net.UnixAddr{Name: h.path("notify")})).must(t)
	defer socket.Close()
	h.env = append(h.env, "NOTIFY_SOCKET="+h.path("notify"))
	for _, c := range []struct {
		signal syscall.Signal
		status string
	}{{syscall.SIGTERM, "STATUS=The agents were left running"}, {syscall.SIGINT, "STATUS=Shut down, with its agents"}} {
		h.start()
		h.end(c.signal)
		check(t, socket.SetReadDeadline(time.Now().Add(patience)))
		var heard []string
		for buffer := make([]byte, 256); !slices.Contains(heard, "STOPPING=1"); {
			heard = append(heard, string(buffer[:got(socket.Read(buffer)).must(t)]))
		}
		contains(t, heard[0], `"rigctl shutdown" stops everything`)
		contains(t, heard[len(heard)-2], c.status)
	}
}

func TestNamesAreCompletedFromTheDaemon(t *testing.T) {
	h := startHost(t, "entities: [{name: scout, mode: external}, {name: scribe, mode: external}, {name: ada, mode: external}]")
	h.write(".config/rig/contexts.json", `{"contexts": {"prod": {}, "$(x)": {}}}`)
	completes := func(line, want string) {
		t.Helper()
		if offered := strings.Fields(h.ctl(append([]string{"__complete"}, strings.Split(line, " ")...)...)); strings.Join(offered, " ") != want {
			t.Errorf("%q is completed with %q, and not %q", line, offered, want)
		}
	}
	const files, noFiles = ":0", ":4" // how cobra tells the shell
	for line, want := range map[string]string{
		"logs sc": "scout scribe " + noFiles, "stop ada scout a": "ada " + noFiles, "send ada ": noFiles, "memory search a": "ada " + noFiles,
		"move ada ": "alpha " + noFiles, "tokens create --entity a": "ada " + noFiles, "memory import ada ": files,
		"context use ": "local prod " + noFiles, "status --context p": "prod " + noFiles,
	} {
		completes(line, want)
	}
	h.end(syscall.SIGINT)
	completes("logs sc", noFiles)
}
