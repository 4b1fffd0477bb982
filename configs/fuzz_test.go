package configs

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/internal/calendar"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/unit"
)

func addExamples(f *testing.F, pattern string) {
	files, _ := filepath.Glob("examples/" + pattern)
	if len(files) == 0 {
		f.Fatalf("no example matches %s", pattern)
	}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		f.Add(string(text))
	}
}

// explained fails unless an error says where each problem is.
func explained(t *testing.T, err error) {
	t.Helper()
	problems, ok := errors.AsType[Problems](err)
	if !ok || len(problems) == 0 {
		t.Fatalf("the refusal lists no problems: %v", err)
	}
	for _, p := range problems {
		if p.File == "" || p.Message == "" || strings.Contains(p.Message, "runtime error") {
			t.Errorf("the problem is %+v", p)
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"1h 30m", "0.5d", "1.5GiB", "512 mb", "90%", "NaN", "1e9", "30 2 * * mon-fri", "*/7 0-23/5 31 * 7", "@daily"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		near := func(a, b float64) bool { return a >= 0 && math.Abs(a-b) <= a/20 }
		if d, err := unit.ParseDuration(text); err == nil && (d < 0 || d > 10*time.Millisecond) {
			if again, err := unit.ParseDuration(unit.Duration(d)); err != nil || !near(float64(d), float64(again)) {
				t.Errorf("%d ns are written as %s: %v", d, unit.Duration(d), err)
			}
		}
		if n, err := unit.ParseBytes(text); err == nil {
			if again, err := unit.ParseBytes(unit.Bytes(n)); err != nil || !near(float64(n), float64(again)) {
				t.Errorf("%d bytes are written as %s: %v", n, unit.Bytes(n), err)
			}
		}
		if p, err := parsePercent(text); err == nil && (!(p >= 0) || math.IsInf(p, 0)) {
			t.Errorf("it is %v%%", p)
		}
		if cron, err := calendar.Parse(text, "Australia/Lord_Howe"); err == nil {
			if now := time.Unix(1_900_000_000, 0); !cron.Next(now).After(now) {
				t.Errorf("its next slot is %s", cron.Next(now))
			}
		}
	})
}

// Entities are read without the rest of a configuration, whose includes would name any file of the machine.
func FuzzEntities(f *testing.F) {
	addExamples(f, "*.yaml")
	f.Add("defaults: &d {hosts: [a], command: x}\nentities:\n- {<<: *d, name: b, wedge: {cpu: {above: 90%, for: 2m}}, schedules: [{name: s, cron: '@daily'}]}")
	f.Add("{name: a, hosts: [b], runtime: native, model: [{url: 'http://127.0.0.1/v1', name: m}], tools: {hosts: [a.example]}, budgets: [{unit: usd, limit: 1}]}")
	f.Fuzz(func(t *testing.T, text string) {
		entities, err := ParseApplied("f.yaml", "", text, Duration(time.Minute))
		if err != nil {
			explained(t, err)
		}
		for _, e := range entities {
			if changes := Changes(e, e); e.Name == "" || e.Instances < 1 || len(changes) > 0 {
				t.Errorf("%+v was accepted, and differs from itself in %v", e, changes)
			}
		}
	})
}

func FuzzWorkflows(f *testing.F) {
	addExamples(f, "shop/workflows/*.yaml")
	addExamples(f, "shop/skills/*/SKILL.md")
	f.Add(`{version: 1, description: x, inputs: {n: {type: integer, default: 2}}, outputs: "${{ steps.a }}",
steps: [{id: a, model: reply, prompt: x, foreach: "${{ 1..inputs.n }}", if: "inputs.n > 1", with: {k: "a ${{ item }}"}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []string{KindSkill, KindWorkflow} {
			r := Routine{Kind: kind, Name: "restock", Text: text}
			if err := r.read("restock.yaml", Tools{}); err != nil {
				explained(t, err)
				continue
			} else if kind == KindSkill {
				continue
			}
			w, err := r.Workflow()
			if err != nil || len(w.Steps) == 0 || formula.Decode(w.Schema()) == nil {
				t.Fatalf("it was accepted, and cannot be run: %v", err)
			}
			inputs, _ := w.CheckInputs("{}")
			for _, step := range w.Steps {
				_, _ = formula.Fill(step.With.Value(), formula.Scope{"inputs": inputs.Value()}) // it may fail, but has to return
			}
		}
	})
}
