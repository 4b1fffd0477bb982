package configs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/textfile"
)

// Limits on routines. They travel with the spec, to every host and run.
const (
	maxRoutines     = 64
	maxRoutineBytes = 64 << 10 // of one file
	maxLibraryBytes = 512 << 10
	maxSkillFiles   = 200

	skillFile  = "SKILL.md"
	casesFile  = "cases" // with either extension
	casesAffix = ".cases"
)

// The kinds of routine.
const (
	KindWorkflow = "workflow"
	KindSkill    = "skill"
)

// Routine is one version of a workflow or a skill.
type Routine struct {
	Kind, Name, Description string
	Version                 int
	Text                    string
	Needs                   []string          // the tools that it uses
	Files                   map[string]string // the other text files in a skill's folder
	Cases                   string            // the text of its cases, which no later version can change
}

// skillHead is the front matter of a SKILL.md. Other programs' keys are ignored, among them those that would grant something.
type skillHead struct {
	Name        string   `yaml:"name" doc:"That of its folder."`
	Description string   `yaml:"description" required:"true" doc:"When to use it."`
	Version     int      `yaml:"version" min:"1" max:"1000000" doc:"Default: 1."`
	Needs       []string `yaml:"needs" doc:"The tools without which it is not offered."`
}

var (
	frontMatter = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n(.*?\n)---[ \t]*(\n|\z)`)
	versionLine = regexp.MustCompile(`(?m)^version:.*$`)
)

// decodeText reads a file's YAML into a value, and returns the section that has its problems.
func decodeText(file, text string, into any, unknownKeys func(root *yaml.Node) []string) *section {
	s := newSection("", place{file, 1}, new(Problems))
	doc, err := parseDocument(file, []byte(text))
	v := reflect.ValueOf(into).Elem()
	switch problems, refused := errors.AsType[Problems](err); {
	case refused:
		*s.problems = problems
	case doc.root == nil:
		s.fail("", "the file is empty")
	case unknownKeys != nil:
		decoder{s, doc}.decodeStruct(doc.root, "", v, unknownKeys(doc.root)...)
	default:
		decoder{s, doc}.decode(doc.root, "", v, "")
	}
	if len(*s.problems) == 0 {
		checkRequired(s, "", v)
	}
	return s
}

func (r *Routine) readSkill(file string, tools Tools) error {
	parts := frontMatter.FindStringSubmatchIndex(r.Text)
	if parts == nil {
		return Problems{{File: file, Line: 1, Message: `a skill starts with its description between two lines of "---"`}}
	}
	head := skillHead{Version: 1}
	padded := strings.Repeat("\n", strings.Count(r.Text[:parts[2]], "\n")) + r.Text[parts[2]:parts[3]] // so that lines keep their numbers
	s := decodeText(file, padded, &head, func(root *yaml.Node) (others []string) {
		for i := 0; i < len(root.Content); i += 2 {
			if _, ours := fieldsOf(reflect.TypeFor[skillHead]())[root.Content[i].Value]; !ours {
				others = append(others, root.Content[i].Value)
			}
		}
		return others
	})
	for i, name := range head.Needs {
		tools.checkNamed(s, item("needs", i), name)
	}
	r.Description, r.Version, r.Needs = head.Description, head.Version, head.Needs
	return r.checkHead(s, head.Name)
}

func (r *Routine) checkHead(s *section, name string) error {
	if cmp.Or(name, r.Name) != r.Name {
		s.fail("name", "it is named %q, after its file or folder; remove this key, or rename that", r.Name)
	}
	s.check("description", ident.CheckText("it", r.Description, 1<<10))
	return s.problems.orNil()
}

// read checks the routine's text, and fills in what that says.
func (r *Routine) read(file string, tools Tools) error {
	r.Text = strings.ReplaceAll(strings.TrimPrefix(r.Text, "\uFEFF"), "\r\n", "\n")
	if err := cmp.Or(ident.CheckName(r.Name), ident.CheckText("the text", r.Text, maxRoutineBytes)); err != nil {
		return Problems{{File: file, Message: err.Error()}}
	} else if r.Kind == KindSkill {
		return r.readSkill(file, tools)
	}
	w, s := decodeWorkflow(file, r.Text)
	if len(*s.problems) == 0 {
		w.check(s, tools)
	}
	r.Description, r.Version, r.Needs = w.Description, w.Version, w.tools()
	return r.checkHead(s, w.Name)
}

// Revise returns a later version of one of the entity's routines, with that number written into its text.
func (e *Entity) Revise(r Routine, text string, version int) (Routine, error) {
	line := fmt.Sprint("version: ", version)
	r.Text = strings.ReplaceAll(text, "\r\n", "\n")
	from, to := 0, len(r.Text)
	if parts := frontMatter.FindStringSubmatchIndex(r.Text); r.Kind == KindSkill && parts != nil {
		from, to = parts[2], parts[3]
	}
	if at := versionLine.FindStringIndex(r.Text[from:to]); at != nil {
		r.Text = r.Text[:from+at[0]] + line + r.Text[from+at[1]:]
	} else if from > 0 {
		r.Text = r.Text[:to] + line + "\n" + r.Text[to:]
	}
	err := r.read(r.Name, e.Native.Tools)
	if err == nil && r.Version != version {
		err = fmt.Errorf("%s: write its version on a line of its own, as in %q", r.Name, line)
	}
	return r, err
}

// Routine returns a workflow or a skill as the entity's spec has it.
func (e *Entity) Routine(name string) (Routine, error) {
	var names []string
	for _, r := range e.Native.Routines {
		if names = append(names, r.Name); r.Name == name {
			return r, nil
		}
	}
	return Routine{}, fmt.Errorf("%s has no workflow or skill %.80q%s", e.Name, name, ident.Suggest(name, names))
}

// readRoutines reads the files into the spec, so that they move with the entity, and change only with a reload.
func readRoutines(s *section, e *Entity) {
	n, total := &e.Native, 0
	add := func(key string, r Routine, file, cases string) {
		text, err := textfile.Read(file, maxRoutineBytes)
		if r.Text = string(text); err == nil {
			err = cmp.Or(r.read(file, n.Tools), r.readCases(cases, n.Tools))
		}
		if problems, refused := errors.AsType[Problems](err); refused {
			*s.problems = append(*s.problems, problems...)
		} else if s.check(key, err); slices.ContainsFunc(n.Routines, func(other Routine) bool { return other.ToolName() == r.ToolName() }) {
			s.fail(key, "there is already a workflow or a skill %q; rename one", r.Name)
		}
		for _, text := range r.Files {
			total += len(text)
		}
		n.Routines, total = append(n.Routines, r), total+len(r.Text)+len(r.Cases)
	}
	for i, path := range n.Workflows {
		for _, file := range listed(s, item("workflows", i), path, isWorkflowFile) {
			stem := strings.TrimSuffix(file, filepath.Ext(file))
			add(item("workflows", i), Routine{Kind: KindWorkflow, Name: filepath.Base(stem)}, file, stem+casesAffix)
		}
	}
	for i, path := range n.Skills {
		for _, dir := range listed(s, item("skills", i), path, isSkillFolder) {
			add(item("skills", i), Routine{Kind: KindSkill, Name: filepath.Base(dir), Files: skillFiles(dir)}, filepath.Join(dir, skillFile), filepath.Join(dir, casesFile))
		}
	}
	if len(n.Routines) > maxRoutines || total > maxLibraryBytes {
		s.fail("", "an entity has at most %d workflows and skills, of %s in all; split it", maxRoutines, Bytes(maxLibraryBytes))
	}
}

// ToolName returns the name under which the loop calls a workflow.
func (r Routine) ToolName() string {
	name := WorkflowTool + strings.NewReplacer("-", "_", ".", "_").Replace(r.Name)
	return name[:min(len(name), 63)]
}

func isWorkflowFile(path string) bool {
	extension := filepath.Ext(path)
	return (strings.EqualFold(extension, ".yaml") || strings.EqualFold(extension, ".yml")) && !strings.HasSuffix(path, casesAffix+extension)
}

// isSkillFolder takes the file's name in any case, so that one in the wrong case is reported, and not passed over.
func isSkillFolder(path string) bool {
	entries, _ := os.ReadDir(path)
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), skillFile) })
}

// listed returns a path if it is what is wanted, or else those in it that are, and no more than could be used.
func listed(s *section, key string, path Path, wanted func(string) bool) (found []string) {
	if wanted(string(path)) {
		return []string{string(path)}
	}
	entries, err := os.ReadDir(string(path))
	for _, entry := range entries {
		if file := filepath.Join(string(path), entry.Name()); !strings.HasPrefix(entry.Name(), ".") && wanted(file) && len(found) <= maxRoutines {
			found = append(found, file)
		}
	}
	if s.check(key, err); err == nil && found == nil {
		s.fail(key, "%s holds none; a workflow is a file NAME.yaml, and a skill a folder NAME with a %s", path, skillFile)
	}
	return found
}

// skillFiles returns the text files that come with a skill. It follows no link, which could lead to a secret.
func skillFiles(dir string) (files map[string]string) {
	seen := 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error { // what cannot be read is left out
		switch seen++; {
		case err != nil || seen > maxSkillFiles:
			return fs.SkipAll
		case name != "." && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case !entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") || name == skillFile || name == casesFile+".yaml" || name == casesFile+".yml":
			return nil
		}
		if text, err := textfile.Read(filepath.Join(dir, name), maxRoutineBytes); err == nil && files == nil {
			files = map[string]string{name: string(text)}
		} else if err == nil {
			files[name] = string(text)
		}
		return nil
	})
	return files
}

func checkRoutines(s *section, e Entity) {
	writable := e.FileRoots
	if e.Process.Sandbox != nil {
		writable = slices.Concat(writable, e.Process.Sandbox.Writable)
	}
	for _, path := range slices.Concat(e.Native.Workflows, e.Native.Skills) {
		if slices.ContainsFunc(writable, func(w Path) bool { return path.Within(w) || w.Within(path) }) {
			s.fail("", "the entity may write to %s, and so could change its own routines unreviewed; keep them outside file_roots and sandbox.writable", path)
		}
	}
	if len(e.Native.Workflows) > 0 && !e.holder().Has(grant.TaskClaim, e.Name) {
		s.fail("workflows", "a workflow runs as a task in the entity's own queue; add task.claim:%s to its grants", e.Name)
	}
}
