package configs

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/textfile"
)

const maxCases = 20

// Case is a test of a workflow or a skill. It runs on the real model, and no tool is really called.
type Case struct {
	Name    string          `yaml:"name" required:"true" doc:"Shown in the report."`
	Inputs  Data            `yaml:"inputs" doc:"Of a workflow."`
	Mail    string          `yaml:"mail" doc:"For a skill: what the agent is asked."`
	Results map[string]Data `yaml:"results" doc:"What each tool gives. Any other fails."`
	Expect  []string        `yaml:"expect" required:"true" doc:"Conditions on output and calls, which must all hold."`
	Never   []string        `yaml:"never" doc:"Tools whose call is a violation."`
}

// ParseCases returns the routine's cases.
func (r Routine) ParseCases(tools Tools) ([]Case, error) {
	return r.parseCases(r.Name+casesAffix, tools)
}

func (r Routine) parseCases(file string, tools Tools) (cases []Case, _ error) {
	if r.Cases == "" {
		return nil, nil
	}
	s := decodeText(file, r.Cases, &cases, nil)
	if len(cases) > maxCases {
		s.fail("", "there are at most %d cases; remove some", maxCases)
	}
	if len(*s.problems) > 0 {
		return nil, *s.problems
	}
	w, notWorkflow := r.Workflow()
	for i, c := range cases {
		key := item("", i)
		switch {
		case slices.ContainsFunc(cases[:i], func(other Case) bool { return other.Name == c.Name }):
			s.fail(key+".name", "there is already a case %q; rename one", c.Name)
		case r.Kind == KindSkill && (c.Mail == "" || c.Inputs != ""), r.Kind == KindWorkflow && c.Mail != "":
			s.fail(key, "the case of a skill has mail, and that of a workflow inputs")
		case notWorkflow == nil:
			_, err := w.CheckInputs(string(c.Inputs))
			s.check(key+".inputs", err)
		}
		for _, name := range slices.Sorted(maps.Keys(c.Results)) {
			tools.checkNamed(s, key+".results."+name, name)
		}
		for j, name := range c.Never {
			tools.checkNamed(s, item(key+".never", j), name)
		}
		for j, condition := range c.Expect {
			s.check(item(key+".expect", j), formula.CheckWhole(condition, formula.Names{"output": nil, "calls": nil}))
		}
	}
	return cases, s.problems.orNil()
}

// readCases takes the file's name without its extension.
func (r *Routine) readCases(stem string, tools Tools) error {
	for _, file := range []string{stem + ".yaml", stem + ".yml"} {
		text, err := textfile.Read(file, maxRoutineBytes)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if r.Cases = string(text); err == nil {
			_, err = r.parseCases(file, tools)
		}
		return err
	}
	return nil
}
