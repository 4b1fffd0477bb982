package integration

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/internal/model/agenttest"
	"github.com/rig/rig/rigd/client"
)

// exampleHost prepares a host that runs one of the worked examples as it is shipped, but on its own address.
func exampleHost(t *testing.T, name string, env []string) *host {
	t.Helper()
	variables := map[string]string{}
	for _, assignment := range env {
		key, value, _ := strings.Cut(assignment, "=")
		variables[key] = value
	}
	delete(variables, "ANTHROPIC_API_KEY") // the example reads it from a file
	h := newHost(t, "")
	check(t, os.CopyFS(h.dir, os.DirFS("../configs/examples")))
	h.configure("defaults: {env: " + string(got(json.Marshal(variables)).must(t)) + "}\n" + strings.ReplaceAll(h.read(name), "127.0.0.1", "$IP"))
	return h
}

func TestTheGatewayAndThePythonAgentWorkAsShipped(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("these examples need python3")
	}
	t.Parallel()
	h := exampleHost(t, "gateway.yaml", []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")})
	h.start()
	h.awaitGauge("gateway", "relay", "1")
	ask := func(text string) string {
		response, err := http.DefaultClient.Do(got(http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+h.ip+":8080/", strings.NewReader(text))).must(t))
		check(t, err)
		defer response.Body.Close()
		return string(got(io.ReadAll(response.Body)).must(t))
	}
	contains(t, ask("Remember: the café's door code is 4711"), "Noted.")
	contains(t, ask("\x00"), "NUL")
	contains(t, ask("what is the door code?"), "the café's door code is 4711")
}

func TestAgentsOfTheExamplesWorkAsShipped(t *testing.T) {
	agenttest.Require(t)
	t.Run("reviewer", func(t *testing.T) {
		model := agenttest.New(t)
		h := exampleHost(t, "reviewer.yaml", model.Env(t))
		h.write("repo/README", "")
		h.write("secrets/anthropic", agenttest.Key)
		h.start()
		model.Script(agenttest.Reply{RigTool: "mail", Input: `{"do": "send", "to": "owner", "body": "README:1 is empty"}`}, agenttest.Reply{Text: "Reviewed."})
		h.ctl("schedules", "set", "reviewer", "now", "Review the next package.", "--at", "0s")
		h.outcomes("reviewer", "succeeded")
		contains(t, strings.Join(h.texts("owner", "mail"), "\n"), "README:1 is empty")
	})
	t.Run("worker", func(t *testing.T) {
		model := agenttest.New(t)
		h := exampleHost(t, "worker.yaml", model.Env(t))
		h.start()
		contains(t, h.ctl("exec", "worker", "--", "codex", "--version"), "codex")
		model.Script(agenttest.Reply{Shell: "echo pruned > prune.sh"}, agenttest.Reply{Text: "Wrote prune.sh."})
		task := got(h.rig.Task(t.Context(), h.id("tasks", "add", "chores", "Write a script", "--review"), time.Minute)).must(t)
		if task.State != "review" || string(task.Result) != `"Wrote prune.sh."` || h.read("work/0/prune.sh") != "pruned\n" {
			t.Errorf("the task is %s\n%s", task.State, h.ctl("logs", "worker"))
		}
	})
}

func TestTheShopPlacesItsOrderOnceAsShipped(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("this example needs python3")
	}
	t.Parallel()
	h := newHost(t, "")
	check(t, errors.Join(os.Remove(h.path("rig.yaml")), os.CopyFS(h.dir, os.DirFS("../configs/examples/shop"))))
	for _, name := range []string{"rig.yaml", "model.py", "supplier.py", "tools.py"} {
		h.write(name, strings.NewReplacer("127.0.0.1:", h.ip+":", `"127.0.0.1", 8`, `"`+h.ip+`", 8`, `"127.0.0.1", 1`, `"`+h.ip+`", 1`).Replace(h.read(name)))
	}
	h.configure(strings.Replace(h.read("rig.yaml"), `cron: "0 7 * * *"`, `at: "2020-01-01T07:00:00Z"`, 1))
	h.write("stock.secret", "0123456789abcdef")
	h.env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	model := exec.CommandContext(t.Context(), python, h.path("model.py"))
	check(t, model.Start())
	t.Cleanup(func() { _ = model.Wait() })
	eventually(t, "the model listens", func() bool {
		conn, err := net.Dial("tcp", h.ip+":11434")
		return err == nil && conn.Close() == nil
	})
	h.start()

	h.outcomes("shop", "succeeded")
	contains(t, h.ctl("send", "shop", "We prefer Dairyland for oat-milk.", "--wait"), "Noted.")
	task := decode[client.Hooked](t, []byte(h.send("0123456789abcdef", "POST /hooks/shop/stock", `{"sku": "oat-milk", "left": 4}`).body)).ID
	draft := h.pending()
	if contains(t, string(draft.Action), `"amount":30`, `"quantity":20`, `"supplier":"dairyland"`); h.read("orders.jsonl") != "" {
		t.Error("the draft was sent")
	}
	h.ctl("approvals", "approve", draft.ID)
	contains(t, string(h.task(task, "done").Result), `"number":1`)
	each(t, h.texts("owner", "mail"), "oat-milk is ordered from dairyland, as order 1.", "Running low: oat-milk (4 left).")
	spent := got(h.rig.Budgets(t.Context(), "shop", client.Page{})).must(t).Budgets[0].Used
	if orders := h.read("orders.jsonl"); strings.Count(orders, "\n") != 1 || len(h.events("effect.unknown", "shop")) != 1 || spent != 30 {
		t.Errorf("for %v eur, the supplier has:\n%s", spent, orders)
	}
	contains(t, h.ctl("eval", "shop", "restock", "--runs", "1")+h.ctl("eval", "shop", "morning-brief", "--runs", "1"), "2 of 2", "1 of 1")
}
