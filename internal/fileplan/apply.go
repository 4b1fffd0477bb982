//go:build linux

package fileplan

import (
	"errors"
	"fmt"

	"github.com/rig/rig/internal/fault"
)

// Apply makes all of the changes or none. Every step needs its Before. Called after
// a kill it finishes the job, and after success it does nothing.
func Apply(p Plan) error { return apply(p, nil) }

// Rollback takes back a plan that is applied in whole or in part, and then forgets
// it. It refuses if a file has changed since. A directory that the plan made stays
// if others have put files in it. It needs no Contents, and resumes after a kill.
func Rollback(p Plan) error { return rollback(p, nil) }

// Discard forgets a plan, with the files that were kept for a rollback. It needs
// only ID and Root, and refuses a plan that is half done.
func Discard(p Plan) error { return discard(p, nil) }

func apply(p Plan, h hook) error {
	if err := invalid(p.checkPlace(), checkSteps(p.Steps), p.checkPinned()); err != nil {
		return err
	}
	return withJournal(p, h, func(j *journal) error {
		if j.applied() {
			return nil
		}
		if j.file == nil {
			if err := j.prepare(p); err != nil {
				return err
			}
		}
		cause := j.forward()
		if cause == nil {
			return nil
		}
		if err := j.backward(); err != nil {
			return unfinished("apply", p, cause, err)
		}
		return j.abandon(p, cause)
	})
}

// prepare checks the plan against the disk and starts its journal.
func (j *journal) prepare(p Plan) error {
	if err := invalid(p.checkContents()); err != nil {
		return err
	}
	if err := j.remove(); err != nil { // what a killed attempt left
		return j.abandon(p, err)
	}
	effects, err := j.simulate(p, 0)
	if err == nil {
		err = j.begin(p, effects)
	}
	if err != nil {
		return j.abandon(p, err)
	}
	return nil
}

// abandon ends an Apply that has left the tree as it was.
func (j *journal) abandon(p Plan, cause error) error {
	_ = j.remove() // what remains is only copies, and must not hide that the tree is unchanged
	return conflict("apply", p, cause)
}

func rollback(p Plan, h hook) error {
	if err := invalid(p.checkPlace(), checkSteps(p.Steps), p.checkPinned()); err != nil {
		return err
	}
	return withJournal(p, h, func(j *journal) error {
		if j.file != nil {
			if err := j.undo(p); err != nil {
				return err
			}
		} else if _, err := j.simulate(p, 0); err != nil {
			// Only the tree can tell a plan that is rolled back from one that is discarded.
			return conflict("roll back", p, fmt.Errorf("nothing is kept for it, and the files are not as they were before it: %w", err))
		}
		return unfinished("roll back", p, j.remove())
	})
}

// undo reports a conflict only if it leaves the plan wholly applied.
func (j *journal) undo(p Plan) error {
	wasApplied := j.applied()
	cause := j.checkUndo()
	if cause == nil {
		if cause = j.backward(); cause == nil {
			return nil
		} else if wasApplied {
			if err := j.forward(); err != nil {
				return unfinished("roll back", p, cause, err)
			}
		}
	}
	if wasApplied {
		return conflict("roll back", p, cause)
	}
	return unfinished("roll back", p, cause)
}

func discard(p Plan, h hook) error {
	if err := invalid(p.checkPlace()); err != nil {
		return err
	}
	return withJournal(Plan{ID: p.ID, Root: p.Root}, h, func(j *journal) error {
		if j.at != untouched && !j.applied() {
			return conflict("discard", p, errors.New("it is half done, and may hold the only copy of a file; apply it or roll it back first"))
		}
		return unfinished("discard", p, j.remove())
	})
}

func unfinished(verb string, p Plan, causes ...error) error {
	if err := errors.Join(causes...); err != nil {
		return fault.Unavailable.Errorf("cannot %s the file plan %s, which may be half done; remove the cause and call again: %w", verb, p.ID, err)
	}
	return nil
}
