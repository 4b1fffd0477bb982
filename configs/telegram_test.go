package configs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPeopleWhoCouldBeMistakenAreRefused(t *testing.T) {
	people := func(list string) string { return "people: [" + list + "]" }
	for text, want := range map[string]string{
		"url: 'http://bots.example'":                                                  "in the clear",
		people("{id: '@ann', name: a, role: operator}"):                               "not a whole number",
		people("{id: -100, name: a, role: operator}"):                                 "too small",
		people("{id: 1, name: a}"):                                                    "people[0].role: this key is required",
		people("{id: 1, name: a, role: entity}"):                                      "use one of owner, operator, watcher",
		people("{id: 1, name: A, role: operator}"):                                    "not a valid name",
		people("{id: 1, name: scout, role: operator}"):                                "an entity's name",
		people("{id: 1, name: owner, role: operator}"):                                "Rig's own",
		people("{id: 1, name: a, role: watcher}, {id: 1, name: b, role: owner}"):      "listed twice",
		people("{id: 1, name: a, role: watcher, agent: scout}"):                       "a watcher cannot write",
		people("{id: 1, name: a, role: operator, agents: ['[']}"):                     "not a target",
		people("{id: 1, name: a, role: operator, agents: ['other-*'], agent: scout}"): "not among their agents",
	} {
		path := filepath.Join(t.TempDir(), "rig.yaml")
		if err := os.WriteFile(path, []byte("entities: [{name: scout, command: x}]\ntelegram: {token_file: t, "+text+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path, Overrides{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}
