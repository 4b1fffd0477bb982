//go:build linux

package fileplan

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/internal/fault"
)

// maxKeptText bounds the old content that a dry run holds for its diffs.
const maxKeptText = 32 << 20

// DryRun changes nothing. It tries the steps in order and reports every problem.
// If there is none, it returns the steps with each Before filled in, and the text
// for the person who approves them.
func DryRun(p Plan) (steps []Step, preview string, err error) {
	flaws := errors.Join(checkSteps(p.Steps), p.checkContents())
	if err := p.checkPlace(); err != nil || len(p.Steps) > maxSteps {
		return nil, "", invalid(err, flaws)
	}
	var effects []effect
	t, err := openTree(p.Root, unix.LOCK_SH, nil)
	if err == nil {
		defer t.root.Close()
		if effects, err = t.simulate(p, maxKeptText); err != nil && flaws == nil {
			err = conflict("apply", p, err)
		}
	}
	if flaws != nil {
		return nil, "", invalid(flaws, err)
	} else if err != nil {
		return nil, "", err
	}
	if preview, err = describe(p, effects); err != nil {
		return nil, "", invalid(err)
	}
	for _, e := range effects {
		steps = append(steps, e.Step)
	}
	return steps, preview, nil
}

func conflict(verb string, p Plan, cause error) error {
	return fault.Conflict.Errorf("cannot %s the %s, and nothing was changed: %w", verb, p, cause)
}

// effect is what a step would find and do.
type effect struct {
	Step
	old  file
	dirs []string // to be created, parents first
}

// simulation is the tree as the steps so far would have left it.
type simulation struct {
	*tree
	files map[string]file
	dirs  map[string]bool // known to be usable, or to be created
	keep  int             // bytes of text that may still be held
}

func (t *tree) simulate(p Plan, keep int) ([]effect, error) {
	s := simulation{t, map[string]file{}, map[string]bool{}, keep}
	problems := []error{t.writable("."), ignore(t.writable(plansDir), unix.ENOENT)} // the journal goes there
	effects := make([]effect, len(p.Steps))
	for i, step := range p.Steps {
		if step.problems() != nil {
			continue // Check reports it, and its paths are not safe to open
		}
		effects[i].Step = step
		for _, err := range s.try(&effects[i], p.Contents[step.After]) {
			problems = append(problems, atStep(i, err))
		}
	}
	return effects, errors.Join(problems...)
}

// try lets even a failed step take effect, so that one mistake is reported once.
func (s *simulation) try(e *effect, content []byte) (problems []error) {
	old, err := s.look(e, e.Path)
	switch {
	case err != nil:
		problems = append(problems, err)
	case old.hash == Absent && e.Op != Write:
		problems = append(problems, fmt.Errorf("%q does not exist; correct the path or drop the step", e.Path))
	case e.Before != "" && e.Before != old.hash:
		problems = append(problems, fmt.Errorf("%q: %w", e.Path, changed(old.hash, e.Before)))
	}
	e.old, e.Before = old, old.hash
	s.files[e.Path] = file{hash: Absent}
	switch e.Op {
	case Write:
		old.hash, old.text, old.stat.Size = e.After, content, int64(len(content))
		s.files[e.Path] = old
	case Move:
		if there, err := s.look(e, e.To); err != nil {
			problems = append(problems, err)
		} else if there.hash != Absent {
			problems = append(problems, fmt.Errorf("%q already exists; delete it in an earlier step or choose another name", e.To))
		}
		s.files[e.To] = old
	}
	return problems
}

func changed(got, want string) error {
	return fmt.Errorf("it has changed (it is %.12s, and %.12s was expected)", got, want)
}

// look returns what name holds by now, and adds the directories that it lacks to e.
func (s *simulation) look(e *effect, name string) (file, error) {
	if f, ok := s.files[name]; ok {
		return f, nil
	}
	f, err := s.read(name, min(s.keep, maxDiffInput))
	if err != nil {
		return f, err
	}
	s.keep -= len(f.text)
	var missing []string
	for dir := path.Dir(name); dir != "." && !s.dirs[dir]; dir = path.Dir(dir) {
		if err := s.writable(dir); err == nil {
			s.dirs[dir] = true
			break
		} else if !errors.Is(err, unix.ENOENT) {
			return f, err
		}
		s.dirs[dir], missing = true, append(missing, dir)
	}
	slices.Reverse(missing)
	e.dirs = append(e.dirs, missing...)
	return f, nil
}

// writable reports why files could not be renamed between name and the journal.
func (t *tree) writable(name string) error {
	dir, err := t.openDir(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	var here, root unix.Stat_t
	if err := errors.Join(unix.Fstat(fd(dir), &here), unix.Fstat(fd(t.root), &root), unix.Faccessat(fd(dir), ".", unix.W_OK, unix.AT_EACCESS)); err != nil {
		return fmt.Errorf("the directory %q cannot be changed: %w; give this user write access", name, err)
	}
	if here.Dev != root.Dev || mountOf(dir) != mountOf(t.root) {
		return fmt.Errorf("%q is on another file system or mount than the root; give it a plan of its own", name)
	}
	return nil
}

// mountOf tells apart two mounts of one file system, as a sandbox has them, since no rename crosses those either.
func mountOf(dir *os.File) uint64 {
	var stat unix.Statx_t
	_ = unix.Statx(fd(dir), "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat) // an old kernel leaves zero
	return stat.Mnt_id
}
