package configs

import (
	"errors"
	"io/fs"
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
func (r Routine) ParseCases() ([]Case, error) { return r.parseCases(r.Name + casesAffix) }

func (r Routine) parseCases(file string) (cases []Case, _ error) {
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
		for j, condition := range c.Expect {
			s.check(item(key+".expect", j), formula.Check(formula.Whole(condition), formula.Names{"output": nil, "calls": nil}))
		}
	}
	return cases, s.problems.orNil()
}

func (r *Routine) readCases(file string) error {
	text, err := textfile.Read(file, maxRoutineBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if r.Cases = string(text); err == nil {
		_, err = r.parseCases(file)
	}
	return err
}
