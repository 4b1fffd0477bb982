package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/rigd/client"
)

// expect takes each finding as its status, a space, and a part of its detail.
func expect(t *testing.T, findings []Finding, want ...string) {
	t.Helper()
	if !slices.EqualFunc(findings, want, func(f Finding, want string) bool {
		status, part, _ := strings.Cut(want, " ")
		return f.Status == status && strings.Contains(f.Detail, part) && (f.Remedy == "") == (status == OK)
	}) {
		t.Errorf("want %q, got %q", want, findings)
	}
}

func entity(name string, change func(*configs.Entity)) configs.Entity {
	e := configs.DefaultEntity()
	e.Name, e.Process.Command = name, configs.Command{"there"}
	change(&e)
	return e
}

func script(text string) configs.Command { return configs.Command{"/bin/sh", "-c", text} }

func TestEveryCommandOfAnEntityIsLookedFor(t *testing.T) {
	canStart := func(e configs.Entity) error {
		if e.Process.Command[0] == "gone" {
			return errors.New("no such program; install it")
		}
		return nil
	}
	gone := configs.Command{"gone"}
	specs := []configs.Entity{
		entity("fine", func(*configs.Entity) {}),
		entity("off", func(e *configs.Entity) { e.Process.Command, e.Instances = gone, 0 }),
		entity("shell", func(e *configs.Entity) { e.Process.Command = script("gone -x") }),
		entity("wedge", func(e *configs.Entity) { e.Wedge.Probe = &configs.WedgeProbe{Probe: configs.Probe{Exec: gone}} }),
		entity("proof", func(e *configs.Entity) {
			e.Capabilities = []configs.Capability{{Name: "login", Probe: &configs.Probe{Exec: gone}}}
		}),
		entity("cron", func(e *configs.Entity) { e.Schedules = []configs.Schedule{{Name: "daily", Precheck: gone}} }),
		entity("mover", func(e *configs.Entity) { e.Process.Command, e.Hosts = gone, []string{"alpha"} }),
	}
	for i := range 10 {
		specs = append(specs, entity(fmt.Sprint("n", i), func(e *configs.Entity) { e.Process.Command = gone }))
	}
	expect(t, Commands(t.Context(), specs[:2], canStart), "ok")
	expect(t, Commands(t.Context(), specs, canStart), "fail shell: command: no such", "fail wedge: wedge.probe", "fail the probe of login",
		"fail the precheck of daily", "warn mover: on this host", "fail n7 and 2 more: no such")
	late, cancel := context.WithCancel(t.Context())
	cancel()
	expect(t, Commands(late, specs[:2], canStart), "unknown no time for 2")
}

func TestOnlyAPlainFirstWordIsTakenForAProgram(t *testing.T) {
	for text, want := range map[string]string{
		"python3 a.py": "python3", "\n exec ./run --x": "./run", "a|b": "a", "agent": "agent", "exec 2>&1": "", "exec >log; a": "",
		"cd x && a": "", "while true; do a; done": "", "X=1 a": "", "$HOME/a": "", "~/a": "", `"a b"`: "", "f () { :; }; f": "", "f() { :; }": "", ". ./env": "", "# a": "",
	} {
		if got := programOf(script(text)); got != want {
			t.Errorf("%q starts %q, and not %q", text, want, got)
		}
	}
}

func TestAgentsThatCanReadTheOwnerTokenAreNamed(t *testing.T) {
	as := func(user string) configs.Entity {
		return entity("as-"+user, func(e *configs.Entity) { e.Process.User = user })
	}
	confined := []configs.Entity{
		as("4242"), entity("boxed", func(e *configs.Entity) { e.Process.Sandbox = &configs.Sandbox{} }), entity("external", func(e *configs.Entity) { e.Instances = 0 }),
	}
	expect(t, Isolation(confined, 1000), "ok")
	expect(t, Isolation(append(confined, as(""), as("root"), as("1000:5")), 1000), "warn as-, as-root, as-1000:5 can read")
}

func TestLooseFilesAreFound(t *testing.T) {
	type modes map[string]os.FileMode
	examine := func(loose modes, uid int) []Finding {
		dir := t.TempDir()
		at := func(name string) configs.Path { return configs.Path(filepath.Join(dir, name)) }
		var errs []error
		for _, name := range []string{"owner.token", "host.db", "fleet.secret", "key", "rig.yaml"} {
			errs = append(errs, os.WriteFile(string(at(name)), nil, 0o600))
		}
		errs = append(errs, os.Chmod(dir, 0o700))
		for name, mode := range loose {
			errs = append(errs, os.Chmod(string(at(name)), mode))
		}
		if uid != os.Geteuid() && os.Geteuid() == 0 { // root may own the configuration
			errs = append(errs, os.Chown(string(at("rig.yaml")), uid+1, 0))
		}
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
		return Files(configs.Private{
			DataDir: at("."), Secrets: []configs.Path{at("fleet.secret"), at("absent")}, EntityFiles: []configs.Path{at("key")}, Sources: configs.Sources{Files: []configs.Path{at("rig.yaml")}},
		}, uid)
	}
	me := os.Geteuid()
	expect(t, examine(modes{"key": 0o640, "rig.yaml": 0o664}, me), "ok")
	expect(t, examine(modes{".": 0o755, "owner.token": 0o640}, me), "warn can look into", "fail owner.token is open")
	expect(t, examine(modes{".": 0o770, "rig.yaml": 0o666}, me), "fail can replace", "fail every user can change")
	expect(t, examine(modes{"fleet.secret": 0o604}, me), "warn fleet.secret")
	expect(t, examine(nil, me+1), "fail owner.token does not belong", "fail host.db does not belong", "warn another user owns")
}

func TestTheMachineIsJudged(t *testing.T) {
	expect(t, volume{free: 3 << 30, inodes: -1}.judge("/d", nil), "ok 3GiB")
	expect(t, volume{free: 1 << 30, inodes: 5000, ram: true}.judge("/d", nil), "warn 1GiB free", "warn 5000 more files", "warn in memory")
	expect(t, volume{free: 1 << 20, remote: true}.judge("/d", nil), "fail 1MiB free", "fail 0 more files", "fail network")
	expect(t, Disk("/proc"), "unknown does not report its size")
	if found := Disk(filepath.Join(t.TempDir(), "not", "yet")); found[0].Status == Unknown {
		t.Errorf("the disk on which a directory would be made was not measured: %q", found)
	}
	expect(t, judgeDescriptors(50, 1024, 100, nil), "ok")
	expect(t, judgeDescriptors(50, 1024, 200, nil), "warn may need 1056")
	expect(t, judgeDescriptors(1000, 1024, 1, nil), "fail 1000 files open")
	expect(t, judgeClock(true, nil), "ok")
	expect(t, judgeClock(false, nil), "warn nothing keeps")
	expect(t, judgeClock(true, os.ErrPermission), "unknown")
}

func TestTheDaemonIsJudged(t *testing.T) {
	expect(t, Daemon("v1", errors.New("no tick")), "fail stuck: no tick")
	expect(t, Programs("/proc/self/exe", "/nowhere/rigd", "/bin/sh"), "fail /nowhere/rigd is gone")
	doubtful := &configs.Config{DataDir: "/a/data", Entities: []configs.Entity{entity("ada", func(e *configs.Entity) { e.Runtime, e.Process.Dir = "claude", "/a" })}}
	expect(t, Configuration(doubtful, doubtful, nil, []string{"conflict over ada"}), "fail conflict over ada", "warn ada can read")

	const day = 24 * time.Hour
	now := time.Now()
	valid := func(from, to time.Duration) []Finding {
		return Certificate(&tls.Certificate{Leaf: &x509.Certificate{NotBefore: now.Add(from), NotAfter: now.Add(to)}}, now)
	}
	expect(t, Certificate(nil, now))
	expect(t, valid(-60*day, 30*day), "ok 30d")
	expect(t, valid(-2*day, 4*day), "ok 4d") // one that is meant to be short
	expect(t, valid(-80*day, 10*day), "warn expires in 10d")
	expect(t, valid(-90*day, -day), "fail expired 1d ago")
	expect(t, valid(day, 90*day), "fail not valid for another 1d")
}

func TestTheFleetIsJudged(t *testing.T) {
	voters := func(hosts, all, reachable int) []Finding {
		return Quorum(Store{Hosts: hosts, Voters: &all, Reachable: &reachable})
	}
	expect(t, voters(1, 1, 1), "ok 0 may fail")
	expect(t, voters(7, 5, 5), "ok 2 may fail")
	expect(t, voters(2, 1, 1), "warn one voter")
	expect(t, voters(2, 2, 2), "warn no more failures than 1")
	expect(t, voters(3, 3, 2), "warn 2 of 3")
	expect(t, voters(4, 4, 2), "fail 2 of 4")
	expect(t, Quorum(Store{}), "unknown")
	expect(t, Quorum(Store{Outage: errors.New("no leader")}), "fail no leader")

	expect(t, Rqlite(&configs.Rqlite{URLs: []string{"https://db"}, User: "rig"}), "ok")
	expect(t, Rqlite(&configs.Rqlite{URLs: []string{"http://127.0.0.1"}}), "warn no password")
	expect(t, Rqlite(&configs.Rqlite{URLs: []string{"http://rig:pw@db"}}), "warn in the clear")

	hosts := []Host{
		{Name: "a", Version: "v1"}, {Name: "b", Version: "v1", Skew: new(time.Second / 2)},
		{Name: "c", Version: "v2", Skew: new(2 * time.Second), BacksUp: true}, {Name: "d", Version: "v2", Skew: new(-time.Minute)}, {Name: "e", Version: "v2"},
	}
	expect(t, slices.Concat(Clocks(hosts[:2], time.Second), Versions(hosts[:2]), Backups(hosts[:2])), "ok", "ok", "warn no backups")
	expect(t, Clocks(hosts, time.Second), "warn c is 2s ahead of that of a", "fail d is 1m behind", "unknown e has not been measured")
	expect(t, slices.Concat(Versions(hosts), Backups(hosts)), "warn v1 (a, b), v2 (c, d, e)", "ok scheduled on c")
}

func TestAlertsThatReachNobodyAreFound(t *testing.T) {
	working, broken := client.Receiver{Name: "command 1"}, client.Receiver{Name: "webhook 2", Failure: "HTTP status 404"}
	expect(t, slices.Concat(Alerts(client.Alerts{}, false), Alerts(client.Alerts{}, true)), "warn to nobody", "ok heartbeat")
	expect(t, Alerts(client.Alerts{Receivers: []client.Receiver{working}}, false), "ok receivers: 1")
	expect(t, Alerts(client.Alerts{Receivers: []client.Receiver{working, broken}}, true), "fail webhook 2 failed: HTTP status 404")
}

func TestBackupsThatCannotWorkAreFound(t *testing.T) {
	expect(t, Backup(&configs.Backup{Command: configs.Command{"/bin/sh", "-c", "no-such-copier x"}}, nil), "fail no-such-copier")
	expect(t, Backup(&configs.Backup{}, errors.New("no room")), "fail no room")
	expect(t, Backup(&configs.Backup{Command: configs.Command{"sh"}}, nil))
}
