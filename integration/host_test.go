package integration

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/internal/sock"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

// host is a directory, an address of its own, and the rigd that runs there.
type host struct {
	t         *testing.T
	name      string
	dir, ip   string
	url       string
	settings  string              // leads every configuration
	env       []string            // rigd's own
	program   string              // in place of the rigd that was built
	namespace int                 // the pid whose network namespace it is in, if not the test's
	user      *syscall.Credential // that of rigd, if not the test's
	rig       *client.Client

	daemon *exec.Cmd
	exited chan struct{}
}

// newHost prepares a host. When the test ends it is shut down, and must have left no process.
func newHost(t *testing.T, config string) *host {
	t.Helper()
	dir := got(os.MkdirTemp("", "rig-")).must(t)
	check(t, os.Chmod(dir, 0o755))
	h := &host{t: t, name: "alpha", dir: dir, ip: storetest.Loopback(), env: []string{"PATH=" + bin + ":/usr/bin:/bin", "HOME=" + dir}}
	h.url, h.settings = "http://"+h.ip+":27420", "watchdog: {interval: 100ms, prove_every: 1m}\n"
	h.configure(config)
	t.Cleanup(h.remove)
	return h
}

// startHost runs a test beside others, on a host that is up.
func startHost(t *testing.T, config string) *host {
	t.Helper()
	t.Parallel()
	h := newHost(t, config)
	h.start()
	return h
}

// configure writes the configuration, in which $IP is the host's address.
func (h *host) configure(config string) {
	settings := h.settings
	if strings.Contains(config, "watchdog:") {
		_, settings, _ = strings.Cut(settings, "\n")
	}
	h.write("rig.yaml", strings.ReplaceAll("host: "+h.name+"\nlisten: $IP:27420\n"+settings+config, "$IP", h.ip))
}

func (h *host) path(name string) string { return filepath.Join(h.dir, name) }

// write has a new file appear whole, since an agent may be waiting for it. One that exists keeps its inode and mode.
func (h *host) write(name, text string) {
	h.t.Helper()
	path := h.path(name)
	check(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	if _, err := os.Lstat(path); err == nil {
		check(h.t, writeFile(path, []byte(text), 0o644))
		return
	}
	draft := filepath.Join(filepath.Dir(path), ".draft-"+ident.New())
	check(h.t, cmp.Or(writeFile(draft, []byte(text), 0o644), os.Rename(draft, path)))
}

// read returns a file's text, which is empty until the file exists.
func (h *host) read(name string) string {
	text, _ := os.ReadFile(h.path(name))
	return string(text)
}

// awaitLine returns the first line that an agent writes to a file.
func (h *host) awaitLine(name string) string {
	h.t.Helper()
	eventually(h.t, name+" has a line", func() bool { return strings.Contains(h.read(name), "\n") })
	line, _, _ := strings.Cut(h.read(name), "\n")
	return line
}

func (h *host) command(name string, args ...string) *exec.Cmd {
	c := exec.Command(binary(name), args...)
	c.Dir, c.Env, c.SysProcAttr = h.dir, h.env, &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT}
	return c
}

// launch starts rigd without waiting for it.
func (h *host) launch() {
	h.t.Helper()
	log := got(os.OpenFile(h.path("rigd.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)).must(h.t)
	defer log.Close()
	daemon, exited := h.command("rigd", "--config", "rig.yaml"), make(chan struct{})
	daemon.Path, daemon.Stderr = cmp.Or(h.program, daemon.Path), log
	daemon.SysProcAttr.Credential = h.user
	if h.namespace != 0 {
		daemon.Args = append([]string{"nsenter", "-n", "-t", strconv.Itoa(h.namespace), daemon.Path}, daemon.Args[1:]...)
		daemon.Path = got(exec.LookPath("nsenter")).must(h.t)
	}
	check(h.t, daemon.Start())
	h.daemon, h.exited = daemon, exited
	go func() {
		_ = daemon.Wait()
		close(exited)
	}()
}

func (h *host) start() {
	h.t.Helper()
	h.launch()
	h.awaitReady()
}

func (h *host) awaitReady() {
	h.t.Helper()
	eventually(h.t, "rigd answers", func() bool {
		if !h.running() {
			h.t.Fatal("rigd exited as it started")
		}
		return h.send("", "GET /healthz", "").status == http.StatusOK
	})
	h.rig = h.client(h.read("data/owner.token"))
}

func (h *host) client(token string) *client.Client {
	rig := got(client.New(h.url, token)).must(h.t)
	rig.Patience, rig.HTTP.Transport = 0, h.transport()
	h.t.Cleanup(rig.Close)
	return rig
}

// transport reaches a host in another network namespace by its Unix socket.
func (h *host) transport() *http.Transport {
	transport := &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	if h.namespace != 0 {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return sock.Dial(ctx, h.path("data/"+sock.Name))
		}
	}
	return transport
}

func (h *host) running() bool {
	select {
	case <-h.exited:
		return false
	default:
		return h.daemon != nil
	}
}

// signal takes a daemon that has just exited as signalled.
func (h *host) signal(s syscall.Signal) {
	if err := h.daemon.Process.Signal(s); !errors.Is(err, os.ErrProcessDone) {
		check(h.t, err)
	}
}

// end signals rigd and waits for it to exit.
func (h *host) end(s syscall.Signal) {
	h.t.Helper()
	h.signal(s)
	eventually(h.t, "rigd exits", func() bool { return !h.running() })
	if s != syscall.SIGKILL && !h.daemon.ProcessState.Success() {
		h.t.Errorf("rigd ended with %s", h.daemon.ProcessState)
	}
}

// owns reports whether a process is a living one of this host's runs, which are known by its URL.
func (h *host) owns(p proc.Process) bool {
	return !p.Dead() && (p.HasEnv("RIG_URL="+h.url) || p.Name == "toolbox" && p.HasEnv("HOME="+h.dir)) // a tool is not told it
}

func (h *host) allProcesses() []proc.Process {
	return slices.DeleteFunc(proc.All(), func(p proc.Process) bool { return !h.owns(p) })
}

// processes leaves out the canary, which comes and goes by itself, even while it is looked at.
func (h *host) processes() []proc.Process {
	return slices.DeleteFunc(h.allProcesses(), func(p proc.Process) bool { return p.HasEnv("RIG_ENTITY="+ident.SelfCheck(h.name)) || !h.owns(p) })
}

func (h *host) remove() {
	wasRunning := h.running()
	defer func() {
		if h.running() {
			_ = h.daemon.Process.Kill()
		}
		for _, p := range h.allProcesses() {
			if _ = p.Signal(syscall.SIGKILL); wasRunning {
				h.t.Errorf("pid %d (%s) outlived the shutdown", p.PID, p.Name)
			}
		}
		if log := h.read("rigd.log"); h.t.Failed() || strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			h.t.Errorf("the log of rigd on %s ends:\n%s", h.name, log[max(0, len(log)-6000):])
		}
		_ = os.RemoveAll(h.dir)
	}()
	if wasRunning {
		h.signal(syscall.SIGCONT)
		h.end(syscall.SIGINT)
	}
}

// outcome is how a command ended.
type outcome struct {
	out, err string
	status   int
}

func (h *host) run(name string, args ...string) outcome {
	h.t.Helper()
	return h.finish(h.command(name, args...))
}

func (h *host) finish(c *exec.Cmd) outcome {
	h.t.Helper()
	var out, errs bytes.Buffer
	c.Stdout, c.Stderr = &out, &errs
	check(h.t, c.Start())
	defer time.AfterFunc(2*patience, func() { _ = c.Process.Kill() }).Stop()
	if err := c.Wait(); !errors.As(err, new(*exec.ExitError)) {
		check(h.t, err)
	}
	return outcome{out.String(), errs.String(), c.ProcessState.ExitCode()}
}

// ctl runs rigctl in the host's directory, where it finds the daemon by itself, and returns what it printed.
func (h *host) ctl(args ...string) string {
	h.t.Helper()
	o := h.run("rigctl", args...)
	if o.status != 0 {
		h.t.Fatalf("rigctl %s: exit status %d: %s", strings.Join(args, " "), o.status, o.err)
	}
	return o.out
}

// response is a raw answer. Its status is zero if there was none.
type response struct {
	status int
	header http.Header
	body   string
}

// send makes a request, given as "METHOD /path", with pairs of header names and values.
func (h *host) send(token, route, body string, headers ...string) response {
	method, path, _ := strings.Cut(route, " ")
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	request := got(http.NewRequestWithContext(ctx, method, h.url+path, strings.NewReader(body))).must(h.t)
	if request.Close = true; token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer, err := (&http.Client{Transport: h.transport()}).Do(request)
	if err != nil {
		return response{body: err.Error()}
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return response{answer.StatusCode, answer.Header, string(text)}
}
