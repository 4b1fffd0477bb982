package configs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// load writes files, given as name and text in turn, and loads the first.
func load(t *testing.T, dir string, files ...string) (*Config, error) {
	t.Helper()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, files[0]), Overrides{})
}

func mustLoad(t *testing.T, dir string, files ...string) *Config {
	t.Helper()
	c, err := load(t, dir, files...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const sample = `data_dir: ./state
entities:
  - name: scout
    command: [sleep, 1.50]
    env: {Model_Name: gpt-4.1, PORT: 8080, VERSION: 1.10, MODE: 0755, DEBUG: yes, NOTHING: null, EMPTY: ""}
    logs: {max_bytes: 512MB}
    wedge:
      cpu: {above: 90%}
      rss: {above: 1.5GiB, for: 0s}
      frozen_for: off
    memory:
      episodic: {max_age: 90d}
`

func TestValuesAreReadAsPeopleMeanThem(t *testing.T) {
	dir := t.TempDir()
	c := mustLoad(t, dir, "rig.yaml", sample)
	want := DefaultEntity()
	want.Name = "scout"
	want.Process = Process{Command: Command{"sleep", "1.50"}, Dir: Path(dir), Env: map[string]string{
		"Model_Name": "gpt-4.1", "PORT": "8080", "VERSION": "1.10", "MODE": "0755", "DEBUG": "yes", "NOTHING": "null", "EMPTY": "",
	}}
	want.Logs.MaxBytes = 512_000_000
	want.Wedge.CPU = &CPURule{Above: 90, For: Duration(2 * time.Minute)}
	want.Wedge.RSS = &RSSRule{Above: 3 << 29}
	want.Wedge.FrozenFor = 0
	want.Memory.Episodic.MaxAge = Duration(90 * 24 * time.Hour)
	if diff := cmp.Diff([]Entity{want}, c.Entities); diff != "" {
		t.Error(diff)
	}
	if c.DataDir != Path(dir+"/state") {
		t.Errorf("data_dir is %s", c.DataDir)
	}
}

func TestFilesAsEditorsSaveThemReadLikeCleanOnes(t *testing.T) {
	dir := t.TempDir()
	want := mustLoad(t, dir, "rig.yaml", sample)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"BOM":              "\ufeff" + sample,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":           utf16,
		"no final newline": strings.TrimSpace(sample),
		"document markers": "---\n" + sample + "---\n",
		"trailing spaces":  strings.ReplaceAll(sample, "\n", "  \n"),
		"spelled units":    strings.NewReplacer("512MB", "512 mb", "90d", "90 days", "90%", "90 %", "off", "no").Replace(sample),
	} {
		if diff := cmp.Diff(want, mustLoad(t, dir, "rig.yaml", text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestEntitiesOverrideDefaultsKeyByKey(t *testing.T) {
	c := mustLoad(t, t.TempDir(), "rig.yaml", `
x-common: &common {command: run me, stop_grace: 3s}
defaults:
  env: {A: 1, B: 2}
  restart: {limit: 9, cooldown: 2s}
  wedge: {cpu: {above: 50%, for: 1m}}
entities:
  - {<<: *common, name: a, stop_grace: 4s, env: {B: 3}, restart: {cooldown: 0s}, wedge: {cpu: {above: 70%}}}
  - {<<: *common, name: b, after: a, wedge: {cpu: off}}
`)
	a, b := c.Entities[0], c.Entities[1]
	got := fmt.Sprintln(a.Process.Env, a.Restart, *a.Wedge.CPU, a.StopGrace, "|", b.Process.Env, b.Restart, b.Wedge.CPU, b.StopGrace, b.After, b.Process.Command)
	want := "map[A:1 B:3] {0s 5m 9 10m} {70% 1m} 4s | map[A:1 B:2] {2s 5m 9 10m} <nil> 3s [a] [/bin/sh -c run me]\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestIncludedFilesGetDefaultsAndTheirOwnDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd [dir]")
	c := mustLoad(t, dir,
		"rig.yaml", "include: [d/*.yaml, '*.yaml', none/*.yaml]\ndefaults: {command: x, env_files: [all.env]}",
		"d/1.yaml", "entities: [{name: a}]",
		"d/2.yaml", "- name: b",
		"d/3.yaml", "name: c\ndir: ../work",
		"d/4.yaml", "# nothing yet",
		"d/.#1.yaml", "{{{")
	var got []string
	for _, e := range c.Entities {
		got = append(got, strings.ReplaceAll(fmt.Sprintf("%s %s %s", e.Name, e.Process.Dir, e.Process.EnvFiles), dir, ""))
	}
	if diff := cmp.Diff([]string{"a /d [/all.env]", "b /d [/all.env]", "c /work [/all.env]"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestACLIMayBeBehindAWrapperBesideTheFile(t *testing.T) {
	dir := t.TempDir()
	c := mustLoad(t, dir, "rig.yaml", `defaults: {runtime: codex, policy: {mode: observe}}
entities:
  - {name: a, command: [./wrap, --, other]}
  - {name: b, command: [sudo, -u, codex, --, codex]}
  - {name: c, command: [timeout, -sKILL, 10m, codex]}`)
	if p := c.Entities[0].Process; p.Command[0] != dir+"/wrap" || p.Dir != Path(dir+"/work/a/{instance}") {
		t.Errorf("it runs %s in %s", p.Command, p.Dir)
	}
}

func TestProblemsNameFileLineKeyAndRemedy(t *testing.T) {
	const scout = "entities:\n  - name: scout\n    command: x\n    "
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for _, c := range [][2]string{
		{scout + "stop_grace: 30", "rig.yaml:4: entities[scout].stop_grace: 30 is ambiguous as a duration; add a unit, as in 30s or 30m"},
		{scout + "stop_grase: 1s", `rig.yaml:4: entities[scout].stop_grase: unknown key; did you mean "stop_grace"?`},
		{scout + "stop_grace: -1s", "rig.yaml:4: entities[scout].stop_grace: \"-1s\" is not a duration"},
		{scout + "stop_grace:", "rig.yaml:4: entities[scout].stop_grace: no value is given"},
		{scout + "command: y", "rig.yaml:4: entities[scout].command: this key is already set on line 3"},
		{scout + "logs: {max_bytes: '1,5GB'}", `logs.max_bytes: "1,5GB" is not a size`},
		{scout + "instances: 1.5", `instances: "1.5" is not a whole number`},
		{scout + "instances: 1001", "instances: 1001 is too large; the most is 1000"},
		{scout + "mode: cron", `mode: "cron" is not available; use one of service, on-demand, external`},
		{"entities: [{name: a, runtime: codx, model: big, account: team}]", `runtime: "codx" is not available`},
		{"entities: [{name: a, runtme: codex, model: big, account: team}]", `runtme: unknown key; did you mean "runtime"?`},
		{scout + "queues: [a]", "queues: this key is for an entity that is started by its work"},
		{scout + "mode: on-demand\n    model: big", "model: this key is for the runtimes claude, codex and native"},
		{scout + "mode: on-demand\n    input: body\n    instructions: x", "instructions: with input: body a run gets nothing but the body"},
		{scout + "mode: on-demand\n    queues: [a]\n    grants: [inbox]", "queues[0]: the entity may not claim these tasks"},
		{scout + "mode: on-demand\n    caps: {usd_per_day: 5}", "caps: Rig cannot see what a command spends"},
		{scout + "mode: on-demand\n    caps: {runs_per_hour: 0}", "caps.runs_per_hour: 0 is ambiguous; write off"},
		{scout + "runtime: claude", "command: Rig adds arguments to the command of claude"},
		{"defaults: {caps: {usd_per_month: 5}}\nentities: [{name: a, runtime: codex}]", "caps: codex reports tokens and no cost"},
		{"entities: [{name: a, runtime: codex, prices: {input: 1}}]", "prices: give both input and output"},
		{"entities: [{name: a, runtime: claude, mode: service}]", "mode: claude does one job and exits"},
		{"entities: [{name: a, runtime: codex, command: [codex, --yolo], policy: {mode: propose}}]", "command: --yolo would undo the mode propose"},
		{"entities: [{name: a, runtime: codex, command: [codex, -sdanger-full-access], policy: {mode: observe}}]", "command: -s would undo the mode observe"},
		{"entities: [{name: a, runtime: claude, command: [env, --, claude, --, x]}]", "command: Rig adds its options at the end"},
		{"entities: [{name: a, runtime: claude, prices: {input: 0, output: 0}, caps: {usd_per_day: 1}}]", "prices: at these prices a money cap would never be reached"},
		{"entities: [{name: a, runtime: claude, sandbox: {limits: {memory: 32MiB}}}]", "sandbox.limits.memory: Rig needs 128MiB"},
		{"entities: [{name: a, runtime: codex, sandbox: {limits: {file_size: 1MiB}}}]", "sandbox.limits.file_size: Rig needs 16MiB"},
		{"accounts: [{name: a, max_runs: 1}, {name: a, max_runs: 2}]", "accounts[1].name: there is already an account"},
		{scout + "mode: external", "rig.yaml:3: entities[scout].command: an external entity has no process"},
		{scout + "wedge: {cpu: {above: 0.9}}", "wedge.cpu.above: 0.9 is ambiguous as a percentage"},
		{scout + "wedge: {rss: {above: 512}}", "wedge.rss.above: 512 is too small; the least is 1MiB"},
		{scout + "wedge: {rss: {for: 1s}}", "rig.yaml:4: entities[scout].wedge.rss.above: this key is required"},
		{scout + "wedge: {probe: {http: 'localhost:80'}}", "wedge.probe.http: this is not an HTTP URL"},
		{scout + "wedge: {probe: {tcp: 'a:1', exec: x}}", "wedge.probe: a probe needs exactly one"},
		{scout + "wedge: {silent_for: 1m, progress: []}", "wedge.progress: with nothing counted as progress"},
		{scout + "restart: {cooldown: 2m, max_cooldown: 1m}", "restart.max_cooldown: 1m is less than the cooldown of 2m"},
		{scout + "env: {RIG_TOKEN: x}", "env.RIG_TOKEN: RIG_TOKEN is set by Rig"},
		{scout + "env: {A: {b: c}}", "env.A: expected one value, found keys with values"},
		{scout + "env: [A=b]", "env: expected keys with values, found a list"},
		{scout + "env: {A: !secret b}", "env.A: YAML reads !secret as a tag"},
		{scout + `env: {A: "a\0b"}`, "env.A: the value holds a NUL"},
		{scout + "grants: [mail]", `grants[0]: "mail" needs a target`},
		{scout + "grants: ['tokens:*']", `grants[0]: "tokens" is not a grant`},
		{scout + "capabilities: [{name: a, within: 1m, work: mail, challenge: {}}]", "this has challenge and work"},
		{scout + "capabilities: [{name: a, within: 1m, schedule: brief}]", `the entity has no schedule "brief"`},
		{scout + "schedules: [{name: s, every: 1h}]\n    capabilities: [{name: a, within: 1m, schedule: s}]", "the gauge would fall"},
		{scout + "capabilities: [{name: a, within: 1m, needs: [b]}, {name: b, within: 1m, needs: [scout/a]}]", "scout/a -> scout/b -> scout/a"},
		{scout + "capabilities: [{name: a, within: 1m, needs: [/agroa]}]", `did you mean "/agora"`},
		{scout + "capabilities: [{name: a, within: 1m, requires: {endpoints: [localhost]}}]", `requires.endpoints[0]: "localhost" is not an address`},
		{"alerts: {to: [{webhook: 'http://a', command: x}]}", "alerts.to[0]: a receiver has exactly one"},
		{"alerts: {to: [{webhook: hooks.example.org/x}]}", "alerts.to[0].webhook: this is not an HTTP URL"},
		{"alerts: {to: [{telegram: 7}]}", "there is no bot to send it"},
		{"telegram: {token_file: t}\nalerts: {to: [{telegram: '@ops'}]}", "is not a chat's id"},
		{"alerts: {report: {cron: '@daily'}}", "nobody would get it"},
		{"alerts: {heartbeat: {url: 'http://a', capabilities: [loom]}}", `"loom" names no capability`},
		{scout + "capabilities: [{name: a, within: 1m, probe: {exec: x, every: 2m}}]", "capabilities[0].probe.every: a proof lasts 1m"},
		{scout + "capabilities: [{name: a}]", "capabilities[0].within: this key is required"},
		{scout + "after: [scoot]", `after[0]: there is no entity "scoot"; declare it or remove it here; did you mean "scout"?`},
		{scout + "after: b\n  - {name: b, command: x, after: scout}", "rig.yaml:5: entities[b].after[0]: these entities wait for each other: scout -> b -> scout"},
		{scout + "\n  - {name: scout, command: x}", "rig.yaml:5: entities[scout].name: this name is already used at rig.yaml:2"},
		{"entities:\n  - {name: Scout, command: x}", `rig.yaml:2: entities[0].name: "Scout" is not a valid name`},
		{"entities:\n  - name: a", "rig.yaml:2: entities[a].command: there is no command"},
		{"entities:\n  a: {}", "rig.yaml:2: entities: expected a list"},
		{"entities:\n\t- name: a", "rig.yaml:2: this is not valid YAML (found character that cannot start any token); indent with plain spaces"},
		{"defaults:\n  stop_grace: 5\nentities: [{name: a, command: x}, {name: b, command: x}]", "rig.yaml:2: defaults.stop_grace: 5 is ambiguous"},
		{"listen: 127.0.0.1:70000", `rig.yaml:1: listen: "70000" is not a port`},
		{"store: {rqlite: {urls: ['http://a:70000']}}", "urls[0]: what follows this URL's host is not a port"},
		{"alerts: {to: [{webhook: 'http://a:99999/x'}]}", "webhook: what follows this URL's host is not a port"},
		{"alerts: {heartbeat: {url: 'http://a:0'}}", "url: what follows this URL's host is not a port"},
		{"telegram: {token_file: t, url: 'https://a:65536'}", "url: what follows this URL's host is not a port"},
		{scout + "wedge: {probe: {http: 'http://a:/'}}", "http: what follows this URL's host is not a port"},
		{"entities: [{name: a, runtime: native, model: {url: 'http://[::1]:114340/v1', name: m}}]", "url: what follows this URL's host is not a port"},
		{"entities: [{name: a, runtime: native, model: {url: 'http://a', name: m}, tools: {http: [{name: t, description: d, url: 'http://a:99999999999999999999'}]}}]", "url: what follows this URL's host is not a port"},
		{"alerts: {to: [{webhook: 'http://a/x y'}]}", "write that as %20"},
		{"listen: 0.0.0.0:7420", "listen: 0.0.0.0:7420 is not a loopback address"},
		{"bridge: [{events: [entity.wedge], topic: ops}]", `bridge[0].events[0]: "entity.wedge" matches no type of event; did you mean "entity.wedged"?`},
		{"include: [absent.yaml]", "rig.yaml:1: include[0]: stat absent.yaml: no such file"},
		{"host: a\n---\nhost: b", "rig.yaml:2: a second YAML document starts here"},
		{"# all gone", "rig.yaml: the file is empty"},
		{"host: a\nx-a: caf\xe9", "cannot read rig.yaml: line 2 is not UTF-8 text"},
		{"x-a: &a [*a]", "rig.yaml:1: the file nests too deeply"},
		{bomb, "aliases expand too far"},
	} {
		dir := t.TempDir()
		_, err := load(t, dir, "rig.yaml", c[0])
		problems, _ := errors.AsType[Problems](err)
		if len(problems) != 1 || !strings.Contains(strings.ReplaceAll(err.Error(), dir+"/", ""), c[1]) {
			t.Errorf("%.200s\n got: %v\nwant: %s", c[0], err, c[1])
		}
	}
}

func TestAFaultInAnIncludedFileNamesThatFile(t *testing.T) {
	_, err := load(t, t.TempDir(), "rig.yaml", "include: d/a.yaml", "d/a.yaml", "\n- {name: a, command: x, stop_grace: 1}")
	if err == nil || !strings.Contains(err.Error(), "d/a.yaml:2: entities[a].stop_grace") {
		t.Errorf("got %v", err)
	}
}

func TestEverySettingInTheStarterCanBeSwitchedOn(t *testing.T) {
	if c := mustLoad(t, t.TempDir(), "rig.yaml", strings.ReplaceAll(Starter(), "#~ ", "")); len(c.Entities) != 3 {
		t.Errorf("%d entities", len(c.Entities))
	}
}

func TestTheDataDirectoryIsFoundInABrokenFile(t *testing.T) {
	for text, want := range map[string]string{"data_dir: state # here\r\nentities: [": "state", "entities: [": "data", "": "data"} {
		dir := t.TempDir()
		if err := os.WriteFile(dir+"/rig.yaml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := DataDir(dir + "/rig.yaml"); got != dir+"/"+want || err != nil {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}
