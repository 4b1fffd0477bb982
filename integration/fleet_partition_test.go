package integration

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

func ip(t *testing.T, namespace int, command string) {
	t.Helper()
	args := strings.Fields("ip " + command)
	if namespace != 0 {
		args = append([]string{"nsenter", "-n", "-t", strconv.Itoa(namespace)}, args...)
	}
	if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", args, err, out)
	}
}

// wiredHost prepares a host with a network namespace of its own, on the bridge "switch" by a link with its name.
func wiredHost(t *testing.T, name string, n int, config string) *host {
	holder := exec.Command(binary("puppet"))
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	check(t, holder.Start())
	t.Cleanup(func() { _, _ = holder.Process.Kill(), holder.Wait() })
	h := loneHost(t, name, "")
	h.namespace, h.settings = holder.Process.Pid, strings.Split(h.settings, "fleet:")[0] // it finds its own address
	h.configure(config)
	ip(t, 0, fmt.Sprintf("link add name %s type veth peer name eth0 netns %d", name, h.namespace))
	ip(t, 0, "link set dev "+name+" master switch up")
	for _, command := range []string{"link set dev lo up", fmt.Sprintf("address add 10.77.0.%d/24 dev eth0", n), "link set dev eth0 up"} {
		ip(t, h.namespace, command)
	}
	return h
}

func TestFleetHealsAfterAPartitionAndNeverRunsAnEntityTwice(t *testing.T) {
	mostlyWaits(t)
	storetest.Rqlited(t)
	for _, tool := range []string{"ip", "nsenter"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("a partition takes %s, which is not on PATH", tool)
		}
	}
	if !inNamespaces(t, syscall.CLONE_NEWNET) {
		return
	}
	if out, err := exec.Command("ip", "link", "add", "name", "switch", "up", "type", "bridge").CombinedOutput(); err != nil {
		t.Skipf("this kernel makes no bridge here: %s", out)
	}
	f := &fleet{t: t, shared: t.TempDir()}
	for i, name := range []string{"alpha", "beta", "gamma"} {
		h := wiredHost(t, name, i+1, `entities: [{name: on-`+name+`, command: [puppet]}]`)
		if h.start(); i == 0 {
			h.ctl("fleet", "init")
		} else {
			h.join(f.hosts[0])
		}
		f.hosts = append(f.hosts, h)
	}
	f.hosts[0].awaitVoters(3, 3)
	f.hosts[0].write("rover.yaml", strings.ReplaceAll(rover, "$SHARED", f.shared))
	f.hosts[0].ctl("apply", "rover.yaml")
	at := f.hosts[0].awaitState("rover", "running")
	cut := f.named(at.Host)
	rest, pinned, former := f.other(cut), cut.pid("on-"+cut.name), cut.asRun(f.shared, at)

	ip(t, 0, "link set dev "+cut.name+" nomaster") // packets vanish, and nobody is told
	began := time.Now()
	if stored := got(former.Store(t.Context(), client.NewMemory{Text: "from a run that will lose its lease"})).must(t); !stored.Spooled {
		t.Fatal("a write got through the partition")
	}
	moved := rest.awaitMove("rover", cut.name)
	promised(t, "the move after the partition", moved.Since.Sub(began), lease+5*time.Second)
	cut.ctl("memory", "add", "on-"+cut.name, "during the partition")
	cut.fails("rigctl send rover hello", "shared store")
	rest.ctl("send", "on-"+cut.name, "for later")
	for h, peer := range map[*host]*host{cut: rest, rest: cut} {
		eventually(t, h.name+" has given the other side up", func() bool { return h.metric("rig_fleet_peer_up", `peer="`+peer.name+`"`) == "0" })
	}
	if i := rest.instance("on-" + cut.name); i.State != "unknown" {
		t.Errorf("from the other side it reads %+v", i)
	}

	ip(t, 0, "link set dev "+cut.name+" master switch")
	for _, h := range f.hosts {
		h.awaitFleet(3)
	}
	rest.awaitEvents("memory.set_aside", "rover", 1)
	eventually(t, "the spool drains", func() bool { return len(rest.texts("on-"+cut.name, client.Episodic)) == 1 })
	contains(t, cut.ctl("memory", "spool", "rover")+cut.ctl("inbox", "on-"+cut.name), "will lose its lease", "set aside", "for later")
	if late := rest.texts("rover", client.Episodic); len(late) > 0 {
		t.Errorf("the former owner wrote %q", late)
	}
	rest.awaitState("on-"+cut.name, "running")
	rest.keeps("on-"+cut.name, pinned)
	cut.keeps("rover", *moved.PID)
	neverOverlapped(t, f.shared, 2)
	for _, h := range f.hosts {
		h.crash() // a shutdown would wait out the grace
	}
}
