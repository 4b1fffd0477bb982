// Package fileplan applies a list of writes, moves and deletes under one root, all
// or nothing, and can take it back. What always holds:
//
//   - No file is overwritten or changed in place. Files are renamed into and out of
//     <root>/.rig-plans/<ID>, so a hard link's other names keep their content.
//   - A file is hashed after it has left the tree, so what was checked is what was taken.
//   - Paths are opened a name at a time, and no symbolic link below the root is followed.
//   - The journal names the one rename that may be under way, so any call can resume.
//
// An error of kind Invalid is a bad plan. Conflict means that the disk does not
// allow the call, and that nothing is left changed. After any other kind the state
// is unknown, and the remedy is to call again.
package fileplan

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/rig/rig/internal/fault"
)

// The values of [Step.Op].
const (
	Write  = "write"
	Move   = "move"
	Delete = "delete"
)

// Unnamed is the [Plan.ID] for a dry run of a plan that has none yet.
const Unnamed = "_"

// Absent is the [Step.Before] of a file that must not exist.
const Absent = "absent"

const (
	maxSteps = 1000
	maxPath  = 1024
	maxName  = 255
	plansDir = ".rig-plans"
)

var (
	hashForm = regexp.MustCompile(`^[0-9a-f]{64}$`)
	idForm   = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:-]{0,127}$`)
)

// Step is one change to one regular file.
type Step struct {
	Op     string `json:"op"`               // "write", "move" or "delete"
	Path   string `json:"path"`             // relative to the root, slash-separated, clean
	To     string `json:"to,omitempty"`     // move: must not exist at that point of the plan
	Before string `json:"before,omitempty"` // SHA-256 hex of Path at that point of the plan, or "absent"
	After  string `json:"after,omitempty"`  // write: SHA-256 hex of the new content
}

// Plan is a list of steps under a root.
type Plan struct {
	ID       string            `json:"id"`   // names the journal, so it is unique within the root
	Root     string            `json:"root"` // absolute
	Steps    []Step            `json:"steps"`
	Contents map[string][]byte `json:"contents,omitempty"` // by hash
}

func (p Plan) String() string { return strings.TrimSuffix("file plan "+p.ID, " "+Unnamed) }

// Hash names content as steps and [Plan.Contents] do.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Check reports every problem that can be found without the disk.
func Check(steps []Step) error { return invalid(checkSteps(steps)) }

func invalid(problems ...error) error {
	if err := errors.Join(problems...); err != nil {
		return fault.Invalid.Errorf("cannot accept the file plan: %w", err)
	}
	return nil
}

func atStep(i int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("step %d: %w", i+1, err)
}

func checkSteps(steps []Step) error {
	if len(steps) == 0 || len(steps) > maxSteps {
		return fmt.Errorf("it has %d steps; give from 1 to %d", len(steps), maxSteps)
	}
	files := map[string]bool{}
	for _, s := range steps {
		files[s.Path], files[s.To] = true, true
	}
	var problems []error
	for i, s := range steps {
		own := s.problems()
		if own == nil {
			own = []error{checkParents(s.Path, files), checkParents(s.To, files)}
		}
		for _, err := range own {
			problems = append(problems, atStep(i, err))
		}
	}
	return errors.Join(problems...)
}

func (s Step) problems() (problems []error) {
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	refuse(s.Op != Write && s.Op != Move && s.Op != Delete, "the op %.40q is unknown; use write, move or delete", s.Op)
	refuse(pathFlaw(s.Path) != "", "the path %.200q %s", s.Path, pathFlaw(s.Path))
	refuse(s.Op == Move && pathFlaw(s.To) != "", "the destination %.200q %s", s.To, pathFlaw(s.To))
	refuse(s.Op == Move && s.To == s.Path, "it moves %.200q onto itself; drop the step", s.Path)
	refuse(s.Op != Move && s.To != "", `only a move has "to"; remove it`)
	refuse(s.Op == Write && !hashForm.MatchString(s.After), `"after" must be the new content's SHA-256 in lower-case hex`)
	refuse(s.Op != Write && s.After != "", `only a write has "after"; remove it`)
	refuse(s.Op != Write && s.Before == Absent, `only a write can expect an absent file; give the file's hash as "before"`)
	refuse(s.Before != "" && s.Before != Absent && !hashForm.MatchString(s.Before), `"before" must be a SHA-256 in lower-case hex, or "absent"`)
	return problems
}

// pathFlaw says what is wrong with a path, or "".
func pathFlaw(file string) string {
	if len(file) > maxPath {
		return fmt.Sprintf("is over %d bytes; shorten it", maxPath)
	}
	if !fs.ValidPath(file) || file == "." || !utf8.ValidString(file) || strings.ContainsRune(file, 0) {
		return `is not a clean UTF-8 path below the root; write it as in "notes/a.md"`
	}
	for name := range strings.SplitSeq(file, "/") {
		if strings.EqualFold(name, plansDir) { // some file systems ignore case
			return "is in " + plansDir + ", which holds the journals; choose another"
		} else if len(name) > maxName {
			return fmt.Sprintf("has a name over %d bytes; shorten it", maxName)
		}
	}
	return ""
}

// checkParents keeps files and directories apart, so that a directory which a
// rollback has to leave can never stand in the way of a file.
func checkParents(file string, files map[string]bool) error {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if files[dir] {
			return fmt.Errorf("%q is used as both a file and a directory; use two plans", dir)
		}
	}
	return nil
}

func (p Plan) checkPlace() error {
	var problems []error
	if !idForm.MatchString(p.ID) {
		problems = append(problems, fmt.Errorf("the ID %.40q cannot name a directory; use up to 128 letters, digits, dots and dashes", p.ID))
	}
	if !path.IsAbs(p.Root) || strings.ContainsRune(p.Root, 0) {
		problems = append(problems, fmt.Errorf("the root %.200q is not an absolute path; start it with /", p.Root))
	}
	return errors.Join(problems...)
}

func (p Plan) checkContents() error {
	var problems []error
	for i, s := range p.Steps {
		if content, ok := p.Contents[s.After]; hashForm.MatchString(s.After) && (!ok || Hash(content) != s.After) {
			problems = append(problems, atStep(i, fmt.Errorf("no content has the hash %s; supply it", s.After)))
		}
	}
	return errors.Join(problems...)
}

// checkPinned refuses a plan that would change a file whatever it holds.
func (p Plan) checkPinned() error {
	for i, s := range p.Steps {
		if s.Before == "" {
			return atStep(i, errors.New(`"before" is empty; use the steps that the dry run returned`))
		}
	}
	return nil
}
