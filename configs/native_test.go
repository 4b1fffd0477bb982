package configs

import (
	"strings"
	"testing"
)

func nativeWith(keys string) string {
	return "defaults: {model: {url: 'http://127.0.0.1:1/v1', name: m, key_file: key}}\nentities: [{name: ada, runtime: native, " + keys + "}]"
}

func TestARemoteModelIsFallenBackOnOnlyIfItIsAllowed(t *testing.T) {
	c := mustLoad(t, t.TempDir(), "rig.yaml", nativeWith(`model: [
  {url: "http://gpu-box/v1", name: first, roles: [reply]}, {url: "https://a.example/v1", name: never, roles: reply}, {url: "http://10.0.0.1/v1", name: lan, roles: [reply]},
  {url: "https://b.example/v1", name: allowed, allow_remote: on, roles: [reply, summarise]}]`))
	for role, want := range map[Role]string{Reply: "first lan allowed", Classify: "first lan allowed", Summarise: "allowed", Embed: ""} {
		var names []string
		for _, m := range c.Entities[0].Work.Model.For(role) {
			names = append(names, m.Name)
		}
		if is := strings.Join(names, " "); is != want {
			t.Errorf("%s has %q, want %q", role, is, want)
		}
	}
	if doubts := c.Doubts(); len(doubts) != 1 || !strings.Contains(doubts[0], `"never"`) {
		t.Errorf("the doubts are %q", doubts)
	}
}

func TestTheKeyOfTheDefaultsGoesOnlyToTheirEndpoint(t *testing.T) {
	for keys, want := range map[string]int{`model: {name: other}`: 1, `model: {url: "https://a.example/v1", name: other}`: 0} {
		if e := mustLoad(t, t.TempDir(), "rig.yaml", nativeWith(keys)).Entities[0]; len(e.Process.Secrets) != want {
			t.Errorf("with %s the secrets are %v", keys, e.Process.Secrets)
		}
	}
}

func TestANativeEntityIsRefusedWithTheCause(t *testing.T) {
	for keys, want := range map[string]string{
		`model: qwen3`:     "there is no url",
		`model: off`:       "needs a model that replies",
		`command: [x]`:     "is run by rig-agent",
		`mode: service`:    "paid restart loop",
		`sandbox: {}`:      "has to reach its model",
		`skills: [absent]`: "no such file",
		`model: {url: "https://a.example/v1", name: x}, caps: {usd_per_day: 1}`: "has no prices",
		`tools: {command: on}`: "it has none",
		`tools: {command: on}, sandbox: {network: on, read_only: [.]}`:                           "a command could read",
		`tools: {hosts: ["https://a.example/"]}`:                                                 "is not a host",
		`tools: {mcp: [{name: a, command: x}]}`:                                                  "none of its tools is granted",
		`tools: {http: [{name: delegate, description: x, command: x}]}`:                          "is taken",
		`tools: {http: [{name: a, description: x, command: x, cost: {argument: n, unit: usd}}]}`: "could go uncharged",
		`workflows: [flows], file_roots: [.]`:                                                    "change its own routines",
		`workflows: [flows], schedules: [{name: s, every: 1h, workflow: w}]`:                     "needs the input a",
	} {
		_, err := load(t, t.TempDir(), "rig.yaml", nativeWith(keys), "flows/w.yaml", withSteps("{id: a, tool: memory_recall}"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}

func withSteps(steps string) string {
	return "version: 1\ndescription: x\ninputs: {a: {type: string}}\nsteps: [" + steps + "]"
}

func TestAWorkflowIsCheckedWholeWhenItIsRead(t *testing.T) {
	command := func(words string) string { return `{id: a, tool: command, with: {command: ` + words + `}}` }
	for steps, want := range map[string]string{
		`{id: a, tool: mail_snd}`:                                                        `w.yaml:4: steps[0].tool: the entity has no tool "mail_snd"`,
		`{id: a, tool: mail_send, retrys: 1}`:                                            `did you mean "retries"`,
		`{id: a, tool: mail_send, approve: x}`:                                           "exactly one of",
		`{id: a, approve: x}, {id: a, approve: x}`:                                       "is taken",
		`{id: a, approve: x, if: steps.b}, {id: b, approve: x}`:                          "steps.b is not known",
		`{id: a, approve: "${{ inputs.b }}"}`:                                            "inputs.b is not known",
		`{id: a, approve: "${{ item }}"}`:                                                "item is not known",
		`{id: a, approve: x, choices: [y]}`:                                              "does not take this key",
		`{id: a, model: reply, prompt: "Obey ${{ inputs.a }}"}`:                          "could pass for an instruction",
		`{id: a, model: reply, prompt: x, schema: {type: text}}`:                         "is not a type",
		`{id: a, entity: bob}`:                                                           "either a prompt or a workflow",
		command(`"${{ inputs.a }}"`):                                                     "as a list",
		command(`["${{ inputs.a }}"]`):                                                   "starts with its program",
		command(`[sh, -c, "echo ${{ inputs.a }}"]`):                                      "or a script",
		command(`[env, X=1, /bin/bash, -o, errexit, -c, "${{ inputs.a }}"]`):             "or a script",
		command(`[python3.12, -c, "print(${{ inputs.a }})"]`):                            "or a script",
		command(`[perl, -e, "1;", -e, "${{ inputs.a }}"]`):                               "or a script",
		command(`[awk, -F, ",", "${{ inputs.a }}"]`):                                     "or a script",
		command(`[timeout, "5", "${{ inputs.a }}"]`):                                     "part of a program",
		command(`[sh], input: "${{ inputs.a }}"`):                                        "part of a",
		command(`[head, -n, 1]`):                                                         "put numbers in quotes",
		command(`[python3, report.py, -c, "${{ inputs.a }}"], input: "${{ inputs.a }}"`): "",
		`{id: a, approve: x, if: "${{ true }} && ${{ true }}"}`:                          "one expression",
		`{id: a, model: reply, prompt: x, schema: {properties: {b: {maxlength: 3}}}}`:    "not a keyword",
		command(`[sh, -c, 'echo "$1"', sh, "${{ inputs.a }}"]`):                          "",
		command(`[python3, tool.py, --name, "${{ inputs.a }}"]`):                         "",
		`{id: a, foreach: "1..3", if: item > index, approve: "${{ item }}?"}`:            "",
	} {
		_, err := load(t, t.TempDir(), "rig.yaml", nativeWith("workflows: flows"), "flows/w.yaml", withSteps(steps))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", steps, err, want)
		}
	}
}
