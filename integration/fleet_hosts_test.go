package integration

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

func TestFleetAnswersForEveryHostFromAny(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	alpha := f.add("alpha", `entities: [{name: near, command: [puppet]}, {name: laptop, mode: external, capabilities: [{name: sync, within: 1h}]}]`)
	beta := f.add("beta", `
entities:
  - {name: far, command: 'i=0; while :; do echo line $((i=i+1)); sleep 0.05; done'}
  - {name: fragile, instances: 3, command: '[ ! -e broken.$RIG_INSTANCE ] && exec puppet', restart: {cooldown: 1h}}`)
	f.start()
	alpha.awaitKnown("far")
	beta.awaitKnown("laptop")
	far := alpha.pid("far")

	token := beta.token(client.NewToken{Role: "operator", Name: "on-call"})
	operator, once := alpha.client(token.Token), client.WithIdempotencyKey(t.Context(), "k")
	first, again := got(operator.Restart(once, "far", nil)).must(t), got(beta.client(token.Token).Restart(once, "far", nil)).must(t)
	if commands := beta.events("entity.commanded", "far"); *first.Entities[0].PID == far || again.Entities[0].Run != first.Entities[0].Run || len(commands) != 1 || commands[0].Actor != "on-call" {
		t.Errorf("a restart through alpha gave %+v, its retry on beta %+v, and they left %+v", first, again, commands)
	}
	lines := 0
	following, stop := context.WithCancel(t.Context())
	_ = operator.Logs(following, "far", client.LogQuery{Tail: new(0), Follow: true}, func(client.LogLine) error {
		if lines++; lines == 5 {
			beta.ctl("tokens", "revoke", token.ID) // which ends the stream
		}
		return nil
	})
	stop()
	refused(t, got(operator.Status(t.Context(), "", client.Page{})).err, 401, "revoked")
	contains(t, alpha.ctl("stop", "far")+alpha.ctl("runs", "far")+alpha.ctl("start", "far"), "stopped by owner", "restarted by on-call", "running")
	alpha.awaitEvents("entity.commanded", "far", 3)

	check(t, beta.as("laptop").Prove(t.Context(), "sync"))
	if laptop := alpha.instance("laptop"); laptop.State != "idle" || alpha.gauge("up", "laptop", "sync") != "1" {
		t.Errorf("an external entity that called another host is %+v", laptop)
	}
	for _, h := range got(alpha.rig.Hosts(t.Context(), client.Page{})).must(t).Hosts {
		if h.State != "up" || h.Cores == nil || h.AvailableBytes == nil || h.DiskFreeBytes == nil || h.Instances == 0 {
			t.Errorf("a host reads %+v", h)
		}
	}
	eventually(t, "the skew is measured", func() bool { return alpha.metric("rig_fleet_clock_skew_seconds", `peer="beta"`) != "" })

	runs := func() (runs []string) {
		for _, i := range got(alpha.rig.Status(t.Context(), "fragile", client.Page{})).must(t).Entities {
			runs = append(runs, i.Run)
		}
		return runs
	}
	before := runs()
	beta.write("broken.1", "")
	alpha.fails("rigctl restart --rolling --settle 1s fragile", "halted at fragile/1", "1 restarted and 1 not touched")
	if after := runs(); after[0] == before[0] || after[2] != before[2] {
		t.Errorf("the runs were %v, and are %v", before, after)
	}

	beta.signal(syscall.SIGSTOP)
	for _, command := range []string{"status", "hosts", "capabilities", "runs far", "stop far", "logs far"} {
		began := time.Now()
		o := alpha.run("rigctl", strings.Fields(command)...)
		promised(t, command+" with a frozen host", time.Since(began), 2*time.Second)
		if contains(t, o.out+o.err, "host beta does not answer; last heard"); strings.Contains(o.out, "stopped") {
			t.Errorf("%s printed %s", command, o.out)
		}
	}
	if i := alpha.instance("far"); i.State != "unknown" || i.Since == nil || i.PID != nil || alpha.instance("near").State != "running" {
		t.Errorf("far reads %+v", i)
	}
	alpha.awaitEvents("fleet.host_lost", "", 1)
	beta.signal(syscall.SIGCONT)
	alpha.awaitEvents("fleet.host_back", "", 1)
}

func TestFleetWakesAReaderOnAnotherHostByAHintOrElseByItsPoll(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	alpha, beta := f.add("alpha", `entities: [`+sink+`]`), f.add("beta", `entities: []`)
	f.start()
	deaf := f.add("deaf", "")
	deaf.settings = strings.Split(deaf.settings, "fleet:")[0] // it has the store, and no gossip
	deaf.configure(`entities: []`)
	deaf.start()
	fastest := func(h *host, rounds int) (fastest time.Duration) {
		h.awaitKnown("sink")
		fastest = time.Hour
		for range rounds {
			var reader sync.WaitGroup
			reads := h.metric("rig_store_reads_total", `store="shared"`)
			reader.Go(func() {
				mail, err := h.rig.Receive(t.Context(), client.Pickup{Entity: "sink", Wait: client.Duration(patience)})
				if len(mail) != 1 {
					t.Errorf("the reader on %s got %v, %v", h.name, mail, err)
				}
			})
			eventually(t, "the reader has looked", func() bool { return h.metric("rig_store_reads_total", `store="shared"`) != reads })
			time.Sleep(200 * time.Millisecond)
			began := time.Now()
			alpha.ctl("send", "sink", "hello")
			reader.Wait()
			fastest = min(fastest, time.Since(began))
		}
		return fastest
	}
	promised(t, "a wake-up by a hint", fastest(beta, 3), 200*time.Millisecond)
	promised(t, "a wake-up by the poll", fastest(deaf, 1), agora.PollEvery+200*time.Millisecond)
}

func TestFleetRefusesAStrangerWithTheCause(t *testing.T) {
	mostlyWaits(t)
	f, elsewhere := newFleet(t, 1), newFleet(t, 1)
	const config = `entities: [{name: scout, command: [puppet]}]`
	alpha := f.add("alpha", config)
	f.start()
	pid := alpha.pid("scout")

	wrong := f.add("beta", `entities: []`)
	wrong.write("secret", strings.Repeat("not the fleet's secret ", 3))
	wrong.fails("rigd", "has another secret")
	wrong.write("rig.yaml", strings.Replace(wrong.read("rig.yaml"), "join:", "x-join:", 1))
	wrong.fails("rigd", "wrong secret", "alpha")
	wrong.write("secret", "short")
	wrong.fails("rigd --check", "needs 32 or more")
	wrong.write("secret", "\uFEFF"+strings.Replace(fleetSecret, "\n", "\r\n", 1))
	wrong.start()
	wrong.awaitFleet(2)
	wrong.end(syscall.SIGTERM)

	f.add("alpha", `entities: []`).fails("rigd", "already has a host named alpha", alpha.ip)
	clone := f.add("clone", config)
	clone.write("data/fleet.json", alpha.read("data/fleet.json"))
	clone.fails("rigd", "a copy of that of host alpha")

	own := wrong.read("rig.yaml")
	wrong.write("rig.yaml", strings.Replace(own, f.urls[0], elsewhere.urls[0], 1))
	wrong.fails("rigd", "the store is empty", "belongs to fleet")
	elsewhere.add("omega", `entities: []`).start()
	wrong.fails("rigd", "another fleet's store")
	wrong.write("rig.yaml", strings.Split(own, "store:")[0])
	wrong.fails("rigd", "names no store")
	f.urls = elsewhere.urls
	f.add("lost", `entities: []`).fails("rigd", "another fleet's store", "host alpha")

	alpha.fails("rigctl fleet remove alpha", "is up")
	alpha.ctl("fleet", "remove", "beta")
	wrong.write("rig.yaml", own)
	wrong.fails("rigd", "was removed from the fleet")
	if alpha.keeps("scout", pid); alpha.fleet().Hosts != 1 {
		t.Errorf("a stranger got in: %s", alpha.ctl("hosts"))
	}
}

func TestFleetRotatesItsSecretAsEachHostIsReloaded(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	for _, name := range []string{"alpha", "beta", "gamma"} {
		f.add(name, `entities: [{name: on-`+name+`, command: [puppet]}]`)
	}
	f.start()
	allAnswer := func() {
		for _, h := range f.hosts {
			if hosts := got(h.rig.Hosts(t.Context(), client.Page{})).must(t).Hosts; slices.ContainsFunc(hosts, func(h client.Host) bool { return h.State != "up" }) {
				t.Fatalf("%s sees %+v", h.name, hosts)
			}
		}
	}
	for i, h := range f.hosts {
		h.write("secret", strings.Repeat("a new secret ", 4))
		if h.ctl("reload"); i == 0 {
			eventually(t, "the rotation waits", func() bool { return strings.Contains(h.ctl("fleet"), "waits for beta, gamma") })
			h.end(syscall.SIGKILL)
			h.start()
			h.awaitFleet(3)
		}
		allAnswer()
	}
	eventually(t, "every host has dropped the old secret", func() bool { allAnswer(); return len(f.hosts[0].events("fleet.secret_rotated", "")) == 3 })
	f.add("late", `entities: []`).fails("rigd", "has another secret")
}

// writeCertificate gives a host one that is good for 127.0.0.1, and is its own authority.
func (h *host) writeCertificate() {
	key := got(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).must(h.t)
	own := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.ParseIP(h.ip), net.IPv4(127, 0, 0, 1)}}
	h.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: got(x509.CreateCertificate(rand.Reader, own, own, key.Public(), key)).must(h.t)})))
	h.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: got(x509.MarshalPKCS8PrivateKey(key)).must(h.t)})))
}

func TestFleetStoreCanNeedALoginAndTLSAndTakesAHostsDataOver(t *testing.T) {
	mostlyWaits(t)
	rqlited := storetest.Rqlited(t)
	const config = `entities: [{name: scout, command: [puppet]}]`
	h := newHost(t, config)
	h.start()
	pid := h.pid("scout")
	h.ctl("memory", "add", "scout", "from the embedded store")
	h.end(syscall.SIGTERM)

	h.writeCertificate()
	h.write("users.json", `[{"username": "rig", "password": "hunter2", "perms": ["query", "execute"]}]`)
	address := freeAddress(t)
	node := h.command("", "-auth", "users.json", "-http-cert", "cert.pem", "-http-key", "key.pem", "-http-addr", address, "-raft-addr", h.ip+":24002", "node")
	node.Path = rqlited
	node.Stderr = got(os.Create(h.path("node.log"))).must(t)
	check(t, node.Start())
	defer func() { _, _ = node.Process.Kill(), node.Wait() }()
	eventually(t, "rqlite is up", func() bool { return strings.Contains(h.read("node.log"), "is now Leader") })

	h.write("password", "wrong\n")
	configure := func(keys string) {
		h.configure("store: {rqlite: {urls: ['https://" + address + "'], " + keys + "}}\n" + config)
	}
	configure("user: rig, password_file: password")
	h.fails("rigd", "is not trusted", "ca_file")
	configure("user: rig, password_file: password, ca_file: cert.pem")
	h.fails("rigd", "refused the login")
	h.write("password", "hunter2\r\n")
	h.start()
	h.awaitFleet(1)
	h.keeps("scout", pid)
	if contains(t, h.ctl("memory", "search", "scout", "embedded"), "from the embedded store"); h.fleet().Kept == "" || strings.Contains(h.read("rigd.log"), "hunter2") {
		t.Errorf("the old file is not kept, or the password was logged: %+v", h.fleet())
	}
}

func TestRigctlUsesASavedContextOverTLS(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	h, laptop := newHost(t, "tls: {listen: '"+address+"', cert_file: cert.pem, key_file: key.pem}\nentities: [{name: scout, command: [puppet]}]"), newHost(t, "")
	h.writeCertificate()
	h.start()
	laptop.fails("rigctl context add prod https://"+address, "no token")
	laptop.fails("rigctl context add prod http://192.0.2.1:7420 --token-file "+h.path("data/owner.token"), "use https")
	laptop.ctl("context", "add", "prod", "https://"+address, "--token-file", h.path("data/owner.token"), "--ca-file", h.path("cert.pem"))
	contains(t, laptop.ctl("status")+laptop.ctl("context"), "scout", "prod")
	if info := got(os.Stat(laptop.path(".config/rig/contexts.json"))).must(t); info.Mode() != 0o600 || strings.Contains(laptop.ctl("context", "--json"), "rig_") {
		t.Errorf("the file has mode %s, or a list shows the token", info.Mode())
	}
	laptop.write("w.yaml", "{name: w, hosts: [alpha], command: [puppet], dir: work}")
	laptop.fails("rigctl apply w.yaml", "on another machine")
	laptop.write("w.yaml", "{name: w, hosts: [alpha], command: [./w.sh]}")
	laptop.fails("rigctl apply w.yaml", "give dir")
	laptop.ctl("context", "use", "local")
	laptop.fails("rigctl status", "no rigd is running")
	laptop.fails("rigctl status --context prd", `did you mean "prod"`)
	contains(t, laptop.ctl("status", "--context", "prod"), "scout")
}
