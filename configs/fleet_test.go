package configs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFleetKeysThatCannotWorkAreRefused(t *testing.T) {
	const store = "store: {rqlite: {urls: ['http://127.0.0.1:4001']}}\n"
	for text, want := range map[string]string{
		"store: {rqlite: {}}":                                                            "store.rqlite.urls: this key is required",
		"store: {rqlite: {urls: ['rig:hunter2@db:4001']}}":                               "not an HTTP URL",
		"store: {rqlite: {urls: ['http://rig:hunter2@db/db']}}":                          "remove the rest",
		"store: {rqlite: {urls: ['http://db:70000']}}":                                   "not a port",
		"store: {rqlite: {urls: ['http://db'], user: rig}}":                              "go together",
		store + "fleet: {listen: '127.0.0.1:7421'}":                                      "fleet.secret_file: this key is required",
		store + "fleet: {secret_file: s}":                                                "fleet.listen: this key is required",
		"fleet: {listen: '0.0.0.0:7421'}":                                                "fleet.advertise",
		"fleet: {listen: 'alpha:7421'}":                                                  "not an IP address",
		"fleet: {listen: '127.0.0.1:65534'}":                                             "too high",
		"fleet: {listen: '127.0.0.1:7421', join: ['beta:7421']}":                         "would share no store",
		"fleet: {lease: 1s}":                                                             "the least is 2s",
		"entities: [{name: a, command: x, hosts: [b, b]}]":                               "listed twice",
		"entities: [{name: a, mode: external, hosts: [b]}]":                              "has no process",
		"entities: [{name: a, command: x, hosts: [b]}, {name: c, command: x, after: a}]": "a can move",
	} {
		path := filepath.Join(t.TempDir(), "rig.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path, Overrides{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestChangesShowEveryDifferenceExactly(t *testing.T) {
	specs, err := ParseApplied("w.yaml", "/srv", `
defaults: {hosts: [alpha], command: [run, a b]}
entities:
  - {name: a, env: {GONE: 1, EMPTY: ""}, stop_grace: 61s, logs: {max_bytes: 1GiB}}
  - {name: b, env: {EMPTY: x}, stop_grace: 61.001s, logs: {max_bytes: 1073741825}, command: [run, a, b], lease: 1m, wedge: {rss: {above: 2GiB}}}`, DefaultLease)
	if err != nil {
		t.Fatal(err)
	}
	want := []Change{
		{"command", `[run, "a b"]`, "[run, a, b]"}, {"env.EMPTY", `""`, "x"}, {"env.GONE", "1", ""}, {"lease", "30s", "1m"},
		{"logs.max_bytes", "1GiB", "1073741825"}, {"stop_grace", "1m1s", "1m1.001s"}, {"wedge.rss.above", "", "2GiB"}, {"wedge.rss.for", "", "10s"},
	}
	if diff := cmp.Diff(want, Changes(specs[0], specs[1])); diff != "" {
		t.Error(diff)
	}
}
