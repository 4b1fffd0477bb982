package integration

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rig/rig/internal/model/modeltest"
	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/rigd/client"
)

const allowAll = `policy: {rules: [{action: "*", decision: allow}]}, `

func TestToolServersStartOnDemandStopWhenIdleAndGetNoToken(t *testing.T) {
	h := newNative(t)
	h.write("secret", "hunter2hunter2")
	h.write("pin", "839201746553")
	h.declare(`secrets: {SHOP: secret, PIN: pin}, tools: {idle: 100ms, timeout: 6s, ` + peekAndPay + `}`)
	h.start()
	h.play()
	if h.ctl("send", "ada", "go", "--wait"); h.read("calls") != "" {
		t.Errorf("with no call, the servers did %q", h.read("calls"))
	}
	h.script(func(c conversation) turn {
		if c.Said("tool") == nil {
			return calls("peek", `{"do": "env"}`)
		}
		eventually(t, "the idle server is stopped", func() bool { return strings.HasSuffix(h.read("calls"), "stop http\n") })
		return turn{Text: c.Said("tool")[0]}
	})
	env := h.ctl("send", "ada", "go", "--wait")
	contains(t, env, "SHOP=[secret]", "RIG_ENTITY=ada")
	lacks(t, env, "RIG_TOKEN", "RIG_URL", "hunter2")
	each(t, h.results(call("peek", `{"n": 839201746553}`)), `{"got":{"n":[secret]}}`)
	lacks(t, h.requests()[len(h.requests())-1].Said("tool")[0], "8392")

	h.write("hold", "")
	each(t, h.results(call("peek", `{"do": "die"}`), call("peek", `{"do": "hold"}`), call("peek", `{"do": "refuse"}`), call("peek", `{}`)),
		"Error", "no answer within 6s", "HTTP 409: not today", `"got"`)
	if h.awaitState("ada", "idle"); len(h.processes()) > 0 {
		t.Error("a server has outlived the run")
	}
}

// crude is an MCP server that misbehaves on request, behind a shell.
const crude = `mcp: [{name: box, command: "toolbox crude; true", read: [look], write: [erase]}]`

func TestACallAfterItsServerHasGoneIsMadeOnceOnANewOne(t *testing.T) {
	h := startNative(t, allowAll+`tools: {mcp: [{name: box, command: [toolbox, crude], read: [look], write: [erase]}], `+peekAndPay+`}`)
	each(t, h.results(
		call("peek", `{"do": "drop"}`), call("peek", `{"n": 1}`), call("pay", `{"do": "retire"}`), call("pay", `{"n": 2}`),
		call("box_look", `{"do": "drop"}`), call("box_erase", `{"do": "retire"}`), call("box_erase", `{"do": "babble"}`), call("box_erase", `{}`),
	), "Error", `"got"`, `"got"`, `"got"`, "Error", "pid", "pid", "pid")
	h.handled(`peek {"do":"drop"}`, `peek {"n":1}`, `pay {"do":"retire"}`, `pay {"n":2}`,
		`look {"do":"drop"}`, `erase {"do":"retire"}`, `erase {"do":"babble"}`, `erase {}`)
}

func TestAWriteThatHasReachedItsServerIsNotSentToANewOne(t *testing.T) {
	t.Parallel()
	for tool, noted := range map[string]string{"pay": "pay", "box_erase": "erase"} {
		t.Run(tool, func(t *testing.T) {
			h := startNative(t, allowAll+`tools: {mcp: [{name: box, command: [toolbox, crude], write: [erase]}], `+peekAndPay+`}`)
			h.play(turn{Calls: []modeltest.Call{call(tool, `{}`), call(tool, `{"do": "drop"}`)}})
			h.parked(h.id("send", "ada", "go"), "effect/")
			h.handled(noted+` {}`, noted+` {"do":"drop"}`)
		})
	}
}

func TestAnMCPCallIsSentOnceWhateverItsAnswer(t *testing.T) {
	h := startNative(t, `tools: {`+crude+`}`)
	results := h.results(call("box_look", `{"n": 1}`), call("box_look", `{"do": "ask"}`), call("box_look", `{"do": "busy"}`), call("box_look", `{"n": 2}`))
	each(t, results, "pid", "asks for more input", "busy", results[0])
	h.handled(`look {"n":1}`, `look {"do":"ask"}`, `look {"do":"busy"}`, `look {"n":2}`)
}

func TestAnMCPServerThatStopsReadingIsEndedWithAllOfItsGroup(t *testing.T) {
	h := startNative(t, allowAll+`tools: {timeout: 6s, `+crude+`}`)
	h.script(func(c conversation) turn {
		results := c.Said("tool")
		if results == nil {
			return turn{Calls: []modeltest.Call{call("box_look", `{"do": "flood"}`), call("box_erase", `{}`)}}
		}
		eventually(t, "the server is gone", func() bool { // while the run lasts, whose end would hide it
			return !slices.ContainsFunc(h.processes(), func(p proc.Process) bool { return p.Name == "toolbox" })
		})
		return turn{Text: results[1]}
	})
	contains(t, h.ctl("send", "ada", "go", "--wait"), "did not read the call")
	h.handled(`look {"do":"flood"}`)
}

func TestAnMCPServerCannotWidenWhatIsGranted(t *testing.T) {
	h := startNative(t, `grants: [memory.write, actions, task.claim:ada, "tool:box_*", "tool:memory_*", "tool:gone_*"], tools: {mcp: [
		{name: box, command: [toolbox, mcp], read: ["Look-*", "e*"], write: ["er*"]}, {name: memory, command: [toolbox, mcp], read: [write]},
		{name: other, command: [toolbox, mcp], read: "*"}, {name: gone, command: [no-such-program], read: "*"}]}`)
	h.play(turn{Calls: []modeltest.Call{
		call("box_look_up", `{"do": "x"}`), call("box_look_up", `{"do": 1}`), call("box_secret", `{}`), call("other_erase", `{}`), call("gone_x", `{}`),
		call("memory_write", `{"text": "x"}`), call("box_erase", `{}`),
	}})
	id := h.id("send", "ada", "go")
	p := h.pending()
	h.handled(`Look-Up {"do":"x"}`)
	h.ctl("approvals", "approve", p.ID)
	each(t, strings.Split(h.replyTo(id), "\n")[1:], `"got"`, "do not fit", "no tool", "no tool", "cannot start the tool server gone", `"id"`, `"got"`)
	h.handled(`Look-Up {"do":"x"}`, `erase {}`)
	if offered := h.requests()[0].Offered(); !slices.Equal(offered, []string{"memory_write", "box_look_up", "box_erase"}) {
		t.Errorf("the model is offered %q", offered)
	}

	h.play(calls("box_look_up", `{}`))
	task := got(h.rig.AddTask(t.Context(), client.NewTask{Queue: "ada", Title: "x", Grants: []string{"memory.write"}})).must(t)
	contains(t, string(got(h.rig.Task(t.Context(), task, patience)).must(t).Result), "no tool")
}

// The servers are @modelcontextprotocol/server-everything and server-filesystem, from npm.
func TestTheReferenceMCPServersWork(t *testing.T) {
	everything, err := exec.LookPath("mcp-server-everything")
	if err != nil {
		t.Skip("the reference MCP servers are not on PATH; see docs/tools.md")
	}
	h := newNative(t)
	h.write("shared/old.txt", "the old text")
	h.declare(allowAll + `env: {PATH: "` + filepath.Dir(everything) + ":" + os.Getenv("PATH") + `"}, tools: {mcp: [
		{name: all, command: [mcp-server-everything], read: [echo, get-sum, get-tiny-image, get-structured-content]},
		{name: fs, command: [mcp-server-filesystem, shared], read: ["read_*", "list_*"], write: [write_file]}]}`)
	h.start()
	each(t, h.results(call("all_echo", `{"message": "hi"}`), call("all_get_sum", `{"a": 2, "b": 3}`), call("all_get_sum", `{"a": "2"}`), call("all_get_tiny_image", `{}`),
		call("all_get_structured_content", `{"location": "Chicago"}`), call("all_get_env", `{}`),
		call("fs_read_text_file", jsonOf(t, `{"path": %s}`, h.path("shared/old.txt"))), call("fs_read_text_file", jsonOf(t, `{"path": %s}`, h.path("rig.yaml"))),
		call("fs_write_file", jsonOf(t, `{"path": %s, "content": "new"}`, h.path("shared/new.txt"))), call("fs_move_file", `{}`)),
		"Echo: hi", "5", "do not fit", "not text", `"temperature"`, "no tool", "the old text", "Error: Access denied", "Successfully wrote", "no tool")
	if effects := got(h.rig.Effects(t.Context(), client.RecordQuery{}, "")).must(t).Effects; h.read("shared/new.txt") != "new" || len(effects) != 1 {
		t.Errorf("the effects are %+v", effects)
	}
}

func TestFilesAreReadOnlyBelowTheirRootsAndChangedOnlyByAPlan(t *testing.T) {
	h := newNative(t)
	outside := filepath.Join(t.TempDir(), "outside")
	check(t, os.WriteFile(outside, []byte("x"), 0o644))
	h.write("notes/a.txt", strings.Repeat("a", 300)+"end")
	check(t, os.Symlink(outside, h.path("notes/out")))
	check(t, os.Symlink("data/owner.token", h.path("in")))
	h.declare(`file_roots: [notes], tools: {files: [.]}, loop: {max_result: 300B}`)
	h.start()
	read := func(path string) modeltest.Call { return call("file_read", jsonOf(t, `{"path": %s}`, path)) }
	each(t, h.results(read("a.txt"), call("file_read", `{"path": "a.txt", "offset": 220}`), call("file_list", `{}`),
		read("out"), read(outside), read("../data/owner.token"), read("../in"), read("../rig.yaml"), read(".")),
		"go on with offset 220", "aend", `["a.txt","out"]`, "escapes", "is not below", "is private", "is private", "is private", "not a regular file")

	h.play(calls("file_plan", `{"steps": [{"op": "write", "path": "b.txt", "content": "new\n"}]}`))
	id := h.id("send", "ada", "go")
	p := h.pending()
	if contains(t, p.Preview, "+new"); h.read("notes/b.txt") != "" {
		t.Error("the file was written before its approval")
	}
	h.ctl("approvals", "approve", p.ID)
	if contains(t, h.replyTo(id), p.ID); h.read("notes/b.txt") != "new\n" || len(h.requests()) != 4 {
		t.Errorf("the file has %q, and the model was asked %d times", h.read("notes/b.txt"), len(h.requests()))
	}
}

func TestHTTPReachesOnlyTheListedHostsAtEachRedirect(t *testing.T) {
	var strayed, posted atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Add(1) }))
	t.Cleanup(other.Close)
	listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		} else if r.URL.Path == "/loop" {
			http.Redirect(w, r, "/loop", http.StatusFound)
		} else if _, _ = w.Write([]byte(`{"ok": true}`)); r.Method == http.MethodPost && r.Header.Get("Idempotency-Key") != "" {
			posted.Add(1)
		}
	}))
	t.Cleanup(listed.Close)
	h := startNative(t, allowAll+`tools: {hosts: ["`+listed.Listener.Addr().String()+`"]}`)
	get := func(url string) modeltest.Call { return call("http_get", jsonOf(t, `{"url": %s}`, url)) }
	send := func(method, url string) modeltest.Call {
		return call("http_send", jsonOf(t, `{"method": %s, "url": %s}`, method, url))
	}
	each(t, h.results(get(listed.URL+"?to=/x"), get(other.URL), get(listed.URL+"?to="+other.URL), get(listed.URL+"/loop"), get("file://"+h.path("rig.yaml")),
		send("POST", listed.URL), send("POST", other.URL), send("CONNECT", listed.URL)),
		`{"ok":true}`, "not among the hosts", "not among the hosts", "HTTP 302", "not an HTTP URL", `{"ok":true}`, "not among the hosts", "method is")
	if strayed.Load() > 0 || posted.Load() != 1 {
		t.Errorf("the other host had %d requests, and the listed one %d posts", strayed.Load(), posted.Load())
	}
}

func TestACommandHasNoNetworkTokenOrSecret(t *testing.T) {
	h := &nativeHost{model: modeltest.New(t), host: sandboxHost(t, "")}
	h.write("key", "sk-the-key-of-the-model")
	h.write("work/in.txt", "given")
	h.declare(allowAll + `model: {key_file: key}, sandbox: {network: on, writable: [work]}, tools: {command: on, timeout: 6s}`)
	h.start()
	sh := func(script string) modeltest.Call {
		return call("command", jsonOf(t, `{"command": ["bash", "-c", %s], "input": "fed"}`, script))
	}
	results := h.results(sh("cat in.txt - | tee out.txt"), sh("cat ../key"), sh("echo > /dev/tcp/"+h.ip+"/27420"),
		sh("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | grep -ac 'RIG_[T]OKEN=\\|MODEL_[K]EY'; true"), sh("sleep 600"), sh("exit 7"), call("command", `{"command": ["echo", "$(id); `+"`id`"+`"]}`))
	if strings.Contains(results[0], "has no Landlock") {
		t.Skip(results[0])
	}
	each(t, results, "givenfed", "Permission denied", "not permitted", "denied 0", "took too long", "exit status 7", "$(id); `id`")
	if h.read("work/out.txt") != "givenfed" {
		t.Errorf("it wrote %q", h.read("work/out.txt"))
	}
}

func TestADelegatorHasNoProcessWhileItWaits(t *testing.T) {
	h := startNative(t, ``, `{name: bob, mode: external}`)
	h.play(calls("delegate", `{"to": "bob", "task": "count the beans", "budget": {"usd": 2}}`))
	id := h.id("send", "ada", "go")
	h.parked(id, "task/")
	bob := h.as("bob")
	claim := got(bob.Claim(t.Context(), client.Bid{Queue: "bob"})).must(t)
	if claim.Task.Body != "count the beans" || claim.Task.Budget[0].Limit != 2 || claim.Task.Deadline.IsZero() {
		t.Errorf("the task is %+v", claim.Task)
	}
	got(bob.CompleteTask(t.Context(), claim.Task.ID, client.Completion{Claim: claim.Claim, Result: []byte(`{"beans": 9}`)})).must(t)
	contains(t, h.replyTo(id), `{"beans":9}`)
	h.outcomes("ada", "waiting", "succeeded")
}
