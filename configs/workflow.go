package configs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/ident"
)

const (
	maxSteps      = 100
	maxInputBytes = 256 << 10
)

// Workflow is a known job, as steps that are taken in order.
type Workflow struct {
	Name        string            `yaml:"name" doc:"That of its file."`
	Version     int               `yaml:"version" required:"true" min:"1" max:"1000000" doc:"Raise it with each change."`
	Description string            `yaml:"description" required:"true" doc:"What it does, for people and for the model."`
	Inputs      map[string]Data   `yaml:"inputs" doc:"The JSON Schema of each. One without a default is required."`
	Budget      map[string]Amount `yaml:"budget" doc:"What one run may spend, by unit. It is set aside at the start."`
	Steps       []Step            `yaml:"steps" required:"true" doc:"What is done, in order."`
	Outputs     Data              `yaml:"outputs" doc:"The result."`
}

// Step is one step of a workflow. It has one of Tool, Model, Entity and Approve.
type Step struct {
	ID      string `yaml:"id" required:"true" doc:"Later steps find its output as steps.ID."`
	Tool    string `yaml:"tool" doc:"Call this tool."`
	Model   Role   `yaml:"model" enum:"reply,classify,summarise" doc:"Ask a model of this role."`
	Entity  string `yaml:"entity" doc:"Give a task to the queue of this name, and wait for its result."`
	Approve string `yaml:"approve" doc:"Go on only once this is approved."`

	With     Data              `yaml:"with" doc:"The arguments, or the data."`
	Prompt   string            `yaml:"prompt" doc:"What the model or the entity is to do."`
	Choices  []string          `yaml:"choices" doc:"The answers among which the model chooses."`
	Schema   Data              `yaml:"schema" doc:"The JSON Schema of the model's answer."`
	Workflow string            `yaml:"workflow" doc:"In place of a prompt: the workflow that the entity is to run."`
	Budget   map[string]Amount `yaml:"budget" doc:"The part of the budget that the entity gets."`
	Within   Duration          `yaml:"within" min:"1s" max:"30d" doc:"How long the entity, or an approval, is waited for. Default: 1d."`

	If      string   `yaml:"if" doc:"A condition. A step that is skipped has the output null."`
	ForEach string   `yaml:"foreach" doc:"A list. The step is taken for each item, and its output is a list."`
	Retries int      `yaml:"retries" min:"0" max:"10" doc:"Further attempts after a failure. Default: 0."`
	Backoff Duration `yaml:"backoff" max:"1d" doc:"The pause before the first, which doubles. Default: 1s."`
}

func (step *Step) preset() { step.Backoff = Duration(time.Second) }

func decodeWorkflow(file, text string) (w Workflow, s *section) {
	s = decodeText(file, text, &w, nil)
	return w, s
}

// Workflow returns the routine as one.
func (r Routine) Workflow() (Workflow, error) {
	if r.Kind != KindWorkflow {
		return Workflow{}, fmt.Errorf("%s is a %s, and only a workflow can be run", r.Name, r.Kind)
	}
	w, s := decodeWorkflow(r.Name, r.Text)
	w.Name = r.Name
	return w, s.problems.orNil()
}

// Schema returns that of the object of all inputs.
func (w Workflow) Schema() []byte {
	properties, required := map[string]formula.Value{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(w.Inputs)) {
		properties[name] = w.Inputs[name].Value()
		if _, optional := w.Inputs[name].Object()["default"]; !optional {
			required = append(required, name)
		}
	}
	text, _ := formula.Encode(map[string]formula.Value{"type": "object", "properties": properties, "required": required, "additionalProperties": false}) // it came from JSON
	return text
}

// CheckInputs returns a run's inputs with their defaults. No text stands for none.
func (w Workflow) CheckInputs(text string) (Data, error) {
	if len(text) > maxInputBytes {
		return "", fmt.Errorf("the inputs of %s are larger than %s", w.Name, Bytes(maxInputBytes))
	} else if strings.TrimSpace(text) == "" {
		text = "{}"
	}
	inputs := Data(text).Object()
	if inputs == nil {
		return "", fmt.Errorf(`the inputs of %s are not a JSON object; write them as in {"name": "value"}`, w.Name)
	}
	names := slices.Sorted(maps.Keys(w.Inputs))
	for name := range inputs {
		if w.Inputs[name] == "" {
			return "", fmt.Errorf("%s has no input %.80q%s", w.Name, name, ident.Suggest(name, names))
		}
	}
	for _, name := range names {
		if usual, optional := w.Inputs[name].Object()["default"]; inputs[name] == nil && optional {
			inputs[name] = usual
		} else if schema, err := ParseSchema([]byte(w.Inputs[name])); inputs[name] == nil {
			return "", fmt.Errorf("%s needs the input %s", w.Name, name)
		} else if err = errors.Join(err, schema.Check(inputs[name])); err != nil {
			return "", fmt.Errorf("the input %s of %s: %w", name, w.Name, err)
		}
	}
	checked, err := formula.Encode(inputs)
	return Data(checked), err
}

// Gather returns the inputs of a schedule, with those that a webhook's document has besides. The rest of that is dropped.
func (w Workflow) Gather(document string, fixed Data) (string, error) {
	inputs := Data(cmp.Or(document, "{}")).Object()
	if inputs == nil {
		return "", fmt.Errorf("the body is not a JSON object, which the workflow %s takes its inputs from", w.Name)
	}
	maps.DeleteFunc(inputs, func(name string, _ formula.Value) bool { return w.Inputs[name] == "" })
	maps.Copy(inputs, fixed.Object())
	text, err := formula.Encode(inputs)
	return string(text), err
}

func (w Workflow) tools() (names []string) {
	for _, step := range w.Steps {
		if step.Tool != "" && !slices.Contains(names, step.Tool) {
			names = append(names, step.Tool)
		}
	}
	return names
}

func (w Workflow) check(s *section, tools Tools) {
	if max(len(w.Steps), len(w.Inputs)) > maxSteps {
		s.fail("", "a workflow has at most %d steps, and as many inputs; split it", maxSteps)
		return
	}
	names := formula.Names{"inputs": {}, "steps": {}, "started": nil}
	for _, name := range slices.Sorted(maps.Keys(w.Inputs)) {
		checkPlainName(s, "inputs."+name, name, nil)
		if w.Inputs[name].Object() == nil {
			s.fail("inputs."+name, "give its JSON Schema, as in {type: string}")
		} else {
			s.check("inputs."+name, checkSchema(w.Inputs[name]))
		}
		names["inputs"] = append(names["inputs"], name)
	}
	checkUnits(s, "budget", w.Budget)
	for i, step := range w.Steps {
		checkPlainName(s, item("steps", i)+".id", step.ID, names["steps"])
		step.checkKind(s, item("steps", i), tools)
		step.checkExpressions(s, item("steps", i), maps.Clone(names))
		names["steps"] = append(names["steps"], step.ID)
	}
	s.check("outputs", formula.Check(w.Outputs.Value(), names))
}

func checkUnits(s *section, key string, budget map[string]Amount) {
	for _, name := range slices.Sorted(maps.Keys(budget)) {
		s.check(key+"."+name, ident.CheckName(name))
	}
}

func (step Step) checkKind(s *section, key string, tools Tools) {
	takes := map[string][]string{"tool": {}, "model": {"prompt", "choices", "schema"}, "entity": {"prompt", "workflow", "budget", "within"}, "approve": {"within"}}
	kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(takes)), func(kind string) bool { return !s.has(key + "." + kind) })
	if len(kinds) != 1 || step.Tool+string(step.Model)+step.Entity+step.Approve == "" {
		s.fail(key, "a step has exactly one of tool, model, entity and approve")
		return
	}
	for _, name := range []string{"prompt", "choices", "schema", "workflow", "budget", "within"} {
		if s.has(key+"."+name) && !slices.Contains(takes[kinds[0]], name) {
			s.fail(key+"."+name, "a step with %s does not take this key; remove it", kinds[0])
		}
	}
	switch {
	case step.With != "" && step.With.Object() == nil:
		s.fail(key+".with", "expected keys with values")
	case step.Tool == "command":
		s.check(key+".with.command", checkCommand(step.With.Object()))
	case step.Tool != "":
		tools.check(s, key+".tool", step.Tool)
	case step.Model != "" && (step.Prompt == "" || step.Choices != nil && step.Schema != ""):
		s.fail(key, "a step with model has a prompt, and at most one of choices and schema")
	case s.has(key+".choices") && len(step.Choices) == 0:
		s.fail(key+".choices", "there is nothing to choose; list some answers")
	case step.Schema != "":
		s.check(key+".schema", checkSchema(step.Schema))
	case step.Entity != "" && (step.Prompt == "") == (step.Workflow == ""):
		s.fail(key, "a step with entity has either a prompt or a workflow")
	case step.Entity != "":
		s.check(key+".entity", ident.CheckName(step.Entity))
		checkUnits(s, key+".budget", step.Budget)
	}
	if formula.Holds(step.Prompt) {
		s.fail(key+".prompt", "a value in the prompt could pass for an instruction; give it under with")
	}
}

func (step Step) checkExpressions(s *section, key string, names formula.Names) {
	if step.ForEach != "" {
		s.check(key+".foreach", formula.CheckWhole(step.ForEach, names))
		names["item"], names["index"] = nil, nil
	}
	if step.If != "" {
		s.check(key+".if", formula.CheckWhole(step.If, names))
	}
	s.check(key+".with", formula.Check(step.With.Value(), names))
	s.check(key+".approve", formula.Check(step.Approve, names))
}
