package integration

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/rigd/client"
)

// Each archive in testdata/releases is a host as a release left it: its configuration, its data directory, a backup,
// and what its API answered. None is ever changed. What ages in one is read before the first upkeep, a minute after rigd starts.

const releasedConfig = `entities:
- {name: ada, mode: external, budgets: [{unit: eur, limit: 10}], memory: {episodic: {max_age: off}, history: {max_age: off}}}
- {name: bob, command: "echo one line; exec sleep 3600"}`

func TestTheDataOfEveryReleaseOpensWhole(t *testing.T) {
	archives := got(filepath.Glob("testdata/releases/*.tar.gz")).must(t)
	if len(archives) == 0 {
		t.Fatal("there is no release")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			h, restored := newHost(t, ""), newHost(t, "")
			check(t, exec.Command("tar", "-xzf", archive, "--no-same-owner", "-C", h.dir).Run())
			h.ctl("restore", "backup", "--data-dir", restored.path("data"))
			for _, opened := range []*host{h, restored} {
				opened.configure(h.read("entities.yaml"))
				opened.start()
				for route, want := range decode[map[string]json.RawMessage](t, []byte(h.read("answers.json"))) {
					if opened == restored && (strings.HasSuffix(route, "/runs") || route == "GET /v1/tokens") { // a backup has no runs, and a restore revokes
						continue
					}
					answer := opened.send(opened.read("data/owner.token"), route, "").body
					if !holdsAll(decode[any](t, []byte(answer)), decode[any](t, want)) {
						t.Errorf("%s gave\n%s\nand now gives\n%s", route, want, answer)
					}
				}
			}
			ada := h.client(h.read("ada.token"))
			if mail := got(ada.Receive(t.Context(), client.Pickup{})).must(t); len(mail) == 0 || mail[0].Body != "unread" || h.instance("bob").State != "stopped" || !slices.Contains(h.output("bob"), "one line") {
				t.Errorf("ada gets %v, and bob is %+v", mail, h.instance("bob"))
			}
			got(ada.Remember(t.Context(), client.NewMemory{Text: "it can still be written"})).must(t)
		})
	}
}

// holdsAll reports whether a JSON value has all that an earlier one had. Objects may have gained fields.
func holdsAll(now, before any) bool {
	switch before := before.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for name, value := range before {
			if name != "score" && name != "confidence" && !strings.HasSuffix(name, "_cursor") && !holdsAll(object[name], value) { // two fall with age, and a cursor moves on
				return false
			}
		}
		return object != nil
	case []any:
		list, _ := now.([]any)
		return slices.EqualFunc(list, before, holdsAll)
	}
	return now == before
}

// TestWriteARelease makes such an archive, at the path in RIG_RELEASE.
func TestWriteARelease(t *testing.T) {
	if os.Getenv("RIG_RELEASE") == "" {
		t.Skip("RIG_RELEASE names no archive")
	}
	h := startHost(t, releasedConfig)
	h.write("entities.yaml", releasedConfig)
	h.write("ada.token", h.token(client.NewToken{Entity: "ada"}).Token)
	h.write("note.txt", "attached")
	episode := h.id("memory", "add", "ada", "Dairyland ships on Fridays, 金曜日 🙂", "--author", "the supplier", "--conversation", "c", "--tag", "supply")
	fact := h.id("memory", "add", "ada", "we prefer Oatwell", "--tier", "semantic", "--key", "supplier", "--source", episode)
	for _, command := range []string{
		"memory correct " + fact + " we prefer Dairyland", "memory add ada x'ff' --tier working --key next --pinned --private",
		"send ada unread --attach note.txt --thread t", "board post news posted", "schedules set ada far later --at 2099-01-01T00:00:00Z",
		"tasks add chores second --needs " + h.id("tasks", "add", "chores", "first", "--budget", "eur=2"),
		"approvals deny " + h.id("approvals", "propose", `{"type": "pay", "amount": 3}`, "--entity", "ada"),
		"budgets settle " + h.id("budgets", "reserve", "2", "eur", "--entity", "ada") + " 1.37",
		"effects receipt " + h.id("effects", "intend", "order-1", "--entity", "ada") + " done",
		"tokens create --role watcher --name prometheus",
	} {
		h.ctl(strings.Fields(command)...)
	}
	h.awaitOutput("bob", "one line")
	h.ctl("stop", "bob")
	answers := map[string]json.RawMessage{}
	for _, path := range []string{
		"memories?entity=ada", "memories?entity=ada&q=friday&peek=true", "memories/" + fact + "/history", "memories/usage?entity=ada", "inbox?entity=ada",
		"board/news", "tasks?queue=chores", "schedules?entity=ada", "approvals?entity=ada", "reservations?entity=ada", "budgets?entity=ada",
		"effects?entity=ada", "events?type=memory.written", "entities/bob/runs", "tokens",
	} {
		answer := h.send(h.read("data/owner.token"), "GET /v1/"+path, "")
		if answers["GET /v1/"+path] = json.RawMessage(answer.body); answer.status != 200 || strings.Contains(answer.body, `s":[]}`) {
			t.Fatalf("%s gives %s", path, answer.body)
		}
	}
	h.write("answers.json", string(got(json.MarshalIndent(answers, "", " ")).must(t)))
	h.ctl("backup", "backup")
	h.end(syscall.SIGINT)
	check(t, exec.Command("tar", "-czf", os.Getenv("RIG_RELEASE"), "--numeric-owner", "--exclude=reserve", "-C", h.dir, "entities.yaml", "ada.token", "answers.json", "backup", "data").Run())
}
