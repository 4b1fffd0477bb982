package integration

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

func doctorRoutes() []routeAccess { return []routeAccess{{"GET /v1/doctor", "", "", people, "doctor"}} }

// diagnosis runs rigctl doctor, and returns each finding as a line: "status check host: detail; remedy".
func (h *host) diagnosis(args ...string) (lines string, status int) {
	h.t.Helper()
	o := h.run("rigctl", append([]string{"doctor", "--json"}, args...)...)
	for _, f := range decode[client.Diagnosis](h.t, []byte(o.out)).Findings {
		lines += f.Status + " " + f.Check + " " + f.Host + ": " + f.Detail + "; " + f.Remedy + "\n"
		if (f.Status == "ok") != (f.Remedy == "") {
			h.t.Errorf("a finding has a remedy unless it is ok, and this does not hold to that: %+v", f)
		}
	}
	return lines, o.status
}

func (h *host) diagnoses(status int, want ...string) {
	h.t.Helper()
	lines, exited := h.diagnosis()
	if contains(h.t, lines, want...); exited != status {
		h.t.Errorf("exit status %d for:\n%s", exited, lines)
	}
}

func TestTheDoctorLooksWithTheDaemonsEyes(t *testing.T) {
	t.Parallel()
	const healthy = "entities: [{name: ada, command: [puppet], secrets: {KEY: key}}]"
	h := newHost(t, healthy)
	h.write("key", "sk-not-for-reports")
	h.write("shell/only-here", "#!/bin/sh\n")
	check(t, os.Chmod(h.path("shell/only-here"), 0o755))
	for _, name := range []string{"rigd", "rig-keeper"} { // copies, which the test may take away
		check(t, writeFile(h.path(name), got(os.ReadFile(binary("plain/"+name))).must(t), 0o755))
	}
	h.program = h.path("rigd")
	eventually(t, "the copy is closed in every fork of the test", func() bool {
		c := h.command("rigd", "--version")
		c.Path = h.program
		return c.Run() == nil
	})
	h.start()
	h.diagnoses(0, "ok daemon alpha", "ok programs", "ok config", "ok commands", "ok descriptors", "ok quorum",
		"warn isolation alpha: ada can read the owner token", "warn files alpha: secrets are open to every user in "+h.path("key"), "warn backups : no backups", "warn alerts : Rig sends alerts to nobody")

	h.configure(`entities: [{name: ada, command: [only-here]}, {name: bob, command: "only-here --fast"}, {name: cy, command: [puppet], secrets: {KEY: gone.txt}}]`)
	h.diagnoses(0, "warn config alpha: the file has changes that are not in force")
	h.ctl("reload")
	h.env = append(slices.Clone(h.env), "PATH="+h.path("shell")) // rigctl's, and not the daemon's
	h.configure("entities: [{name: ada, comand: x}]")
	h.write(".config/rig/contexts.json", "{}")
	check(t, os.Chmod(h.path("data/owner.token"), 0o644))
	check(t, os.Remove(h.path("rig-keeper")))
	h.write("upgrade", "")
	check(t, os.Rename(h.path("upgrade"), h.path("rigd")))
	h.diagnoses(1, `fail commands alpha: ada: "only-here" is not on PATH (`+bin, `fail commands alpha: bob: command: "only-here" is not`, "fail commands alpha: cy: secret KEY",
		"fail config alpha: a reload is refused", "comand", "fail files alpha: "+h.path("data/owner.token"), "fail contexts",
		"fail programs alpha: "+h.path("rig-keeper"), "warn programs alpha: "+h.path("rigd")+" was replaced")
	text := h.run("rigctl", "doctor").out
	if contains(t, text, "\nfail     files ", "-> run chmod 600 on it", "7 failed"); strings.Contains(text, "sk-not") {
		t.Error("a secret is in the report")
	}
}

func TestTheDoctorSaysWhyTheDaemonIsSilent(t *testing.T) {
	t.Parallel()
	h := newHost(t, "entities: [{name: ada, command: [missing]}]")
	squatter := got(net.Listen("tcp", h.ip+":27420")).must(t)
	check(t, os.Chmod(h.path("rig.yaml"), 0o666))
	h.diagnoses(1, "fail daemon alpha: no rigd is running", "fail daemon alpha: another program listens on "+h.ip, "ok config",
		`warn commands alpha: ada could not start now: "missing"`, "unknown commands", "fail files alpha: every user can change the configuration", " disk alpha")
	check(t, squatter.Close())

	h.start()
	h.signal(syscall.SIGSTOP)
	lines, _ := h.diagnosis("--timeout", "200ms")
	contains(t, lines, "fail daemon alpha: rigd does not answer")
	h.signal(syscall.SIGCONT)
	env := h.env
	h.env = append(slices.Clone(env), "RIG_URL="+h.url, "RIG_TOKEN="+h.token(client.NewToken{Role: "watcher", Name: "w"}).Token)
	h.diagnoses(1, "unknown daemon", "use the token of an owner or an operator")

	h.env = env
	h.end(syscall.SIGKILL)
	h.configure("tls: {listen: '$IP:27443', cert_file: no.pem, key_file: no.pem}\nentities: []")
	h.diagnoses(1, "so it has died", "fail config alpha: cannot load tls.cert_file")
	h.configure("entities: [{name: ada, comand: x}]")
	h.diagnoses(1, "fail config", "comand")
}

func TestTheDoctorComparesRigctlsMachineWithTheDaemons(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(client.Diagnosis{Host: "far", Version: "v99", Time: time.Now().Add(72 * time.Hour), Findings: []client.Finding{
			{Host: "far", Check: "disk", Status: "ok", Detail: "\x1b[2J\nfail"}, {Host: "near", Check: "disk", Status: "ok", Detail: "\x1b[2J\nfail"},
		}})
	}))
	defer elsewhere.Close()
	h := newHost(t, "")
	h.env = append(h.env, "RIG_URL="+elsewhere.URL, "RIG_TOKEN=x")
	h.diagnoses(1, "fail clock : the clock of rigctl is 3d behind that of far", "warn versions", "v99 (far)")
	text := h.run("rigctl", "doctor").out
	if contains(t, text, "[far, near] "); strings.Contains(text, "\x1b") || strings.Count(text, "\nfail") != 1 {
		t.Errorf("a host's text acts on the terminal, or passes for a finding:\n%q", text)
	}
}

func TestFleetTheDoctorExaminesEveryHost(t *testing.T) {
	mostlyWaits(t)
	f := newFleet(t, 1)
	alpha, beta := f.add("alpha", "entities: []"), f.add("beta", "entities: [{name: bob, command: [missing]}]")
	f.start()
	eventually(t, "the clocks are compared", func() bool {
		lines, _ := alpha.diagnosis()
		return strings.Contains(lines, "ok clock : the clocks are within")
	})
	alpha.diagnoses(1, "ok commands alpha", `fail commands beta: bob: "missing"`, "warn rqlite beta: rqlite has no password", "warn quorum alpha: 2 hosts depend on one voter", "ok versions")
	beta.end(syscall.SIGTERM)
	f.cluster.Stop()
	eventually(t, "alpha has lost the store", func() bool { return alpha.fleet().State == "no_quorum" })
	alpha.diagnoses(1, "fail daemon beta: host beta does not answer", "fail quorum alpha", "ok config alpha")
}
