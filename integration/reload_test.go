package integration

import (
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestAReloadTouchesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	const main = `
include: ["more/*.yaml"]
defaults: {command: [puppet]}
entities: [{name: same}, {name: edited, env: {A: 1}}, {name: tuned, wedge: {silent_for: 1h}}]`
	h := newHost(t, main)
	h.write("more/old.yaml", "name: old")
	h.start()
	same, edited, tuned, old := h.pid("same"), h.pid("edited"), h.pid("tuned"), identify(t, h.pid("old"))
	h.ctl("memory", "add", "old", "kept for later")

	h.configure(strings.NewReplacer("A: 1", "A: 2", "1h", "2h").Replace(main))
	h.write("more/old.yaml", "name: new")
	if out := h.ctl("reload"); out != "Reloaded. Added: new. Changed: edited, tuned. Removed: old.\n" {
		t.Errorf("rigctl printed %q", out)
	}
	h.pid("new")
	h.awaitReplacement("edited", edited)
	eventually(t, "the removed entity ends", func() bool { return !old.Alive() })
	h.keeps("same", same)
	h.keeps("tuned", tuned)

	h.write("more/old.yaml", "name: old")
	h.signal(syscall.SIGHUP)
	h.awaitEvents("config.reloaded", "", 2)
	contains(t, h.ctl("memory", "search", "old"), "kept for later")
}

func TestAReloadWarnsOfWhatCannotStartAndShowsNoPastedSecret(t *testing.T) {
	h := startHost(t, `entities: []`)
	h.configure(`entities: [{name: typo, command: [pupet]}, {name: pasted, command: [puppet], secrets: {API_KEY: sk-live-123}}]`)
	out := h.ctl("reload")
	contains(t, out, `Warning: typo cannot start now: "pupet" is not on PATH`, "Warning: pasted cannot start now: secret API_KEY")
	if out += h.awaitState("pasted", "cooling").Reason; strings.Contains(out, "sk-live") {
		t.Errorf("the secret shows in %s", out)
	}
}

func TestAReloadedGraceHoldsForChildrenAndTermDoesNotCutAShutdownShort(t *testing.T) {
	const config = `
entities:
  - {name: db, command: [puppet]}
  - name: web
    after: [db]
    stop_grace: 0s
    command: sh -c 'trap "echo stopping > log; until [ -e go ]; do sleep 0.1; done; echo done > log; exit" TERM; echo up > log; sleep 600 & wait' & wait`
	h := startHost(t, config)
	h.awaitLine("log")
	h.configure(strings.Replace(config, "0s", "1m", 1))
	h.ctl("reload")
	var shutdown sync.WaitGroup
	shutdown.Go(func() { h.run("rigctl", "shutdown") })
	eventually(t, "web is stopping", func() bool { return h.read("log") == "stopping\n" })
	h.signal(syscall.SIGTERM)
	h.write("go", "")
	shutdown.Wait()
	if left := h.allProcesses(); h.read("log") != "done\n" || len(left) > 0 {
		t.Errorf("the child wrote %q, and these are left: %+v", h.read("log"), left)
	}
	eventually(t, "rigd exits", func() bool { return !h.running() })
}

func TestABadReloadKeepsTheLastGoodConfiguration(t *testing.T) {
	const good = "entities:\n  - name: solo\n    command: [puppet]\n"
	h := startHost(t, good)
	pid := h.pid("solo")
	for config, parts := range map[string][]string{
		good + "    stop_grace: 30\n  - {name: extra, command: [puppet]}": {"rig.yaml:7", "entities[solo].stop_grace", "ambiguous", "30s"},
		good + "    comand: x":  {"rig.yaml:7", "comand", `did you mean "command"`},
		good + "   - broken: [": {"rig.yaml:"},
		"tls: {listen: '127.0.0.1:1', cert_file: c, key_file: k}\nentities: []": {"tls.listen", "restart rigd"},
	} {
		h.configure(config)
		reload := h.run("rigctl", "reload")
		if contains(t, reload.err, append(parts, "last good configuration")...); reload.status != 1 {
			t.Errorf("rigctl exited with %d", reload.status)
		}
		if check := h.run("rigd", "--check"); check.status != 1 {
			t.Errorf("rigd --check accepted:\n%s", config)
		}
	}
	h.write("rig.yaml", "")
	h.signal(syscall.SIGHUP)
	h.awaitEvents("config.rejected", "", 5)
	if h.keeps("solo", pid); len(h.processes()) != 1 || h.metric("rig_config_last_reload_successful") != "0" {
		t.Error("a part of a bad configuration was applied, or the gauge hides the refusal")
	}
	h.configure(good)
	if h.ctl("reload"); h.metric("rig_config_last_reload_successful") != "1" {
		t.Error("the gauge did not recover")
	}
}

func TestTheDaemonSpeaksToItsServiceManager(t *testing.T) {
	t.Parallel()
	h := newHost(t, `entities: []`)
	socket := got(net.ListenUnixgram("unixgram", &net.UnixAddr{Name: h.path("notify")})).must(t)
	var mu sync.Mutex
	var heard []string
	var reader sync.WaitGroup
	reader.Go(func() {
		for buffer := make([]byte, 256); ; {
			n, err := socket.Read(buffer)
			if err != nil {
				return
			}
			message, _, _ := strings.Cut(string(buffer[:n]), "_USEC=")
			if strings.HasPrefix(message, "STATUS=") {
				continue
			}
			mu.Lock()
			heard = slices.Compact(append(heard, message))
			mu.Unlock()
		}
	})
	defer reader.Wait()
	defer socket.Close()
	var want []string
	await := func(messages ...string) {
		t.Helper()
		want = append(want, messages...)
		eventually(t, "the manager hears "+strings.Join(want, ", "), func() bool {
			mu.Lock()
			defer mu.Unlock()
			return slices.Equal(heard, want)
		})
	}
	h.env = append(h.env, "NOTIFY_SOCKET="+h.path("notify"), "WATCHDOG_USEC=300000")
	h.start()
	await("READY=1", "WATCHDOG=1")
	h.signal(syscall.SIGHUP)
	await("RELOADING=1\nMONOTONIC", "READY=1", "WATCHDOG=1")
	h.end(syscall.SIGTERM)
	await("STOPPING=1")
}
