//go:build linux

package fileplan

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// An action makes a directory, or renames a file between the tree and a slot in the
// journal's directory. Nobody else uses the slot, so whether it is filled says
// whether the rename happened, whatever has become of the tree since.
type action struct {
	path, hash string
	slot       string // "" for a directory
	takes      bool   // going forward, the file leaves the tree
}

func oldSlot(step int) string { return fmt.Sprintf("%d.old", step+1) }
func newSlot(step int) string { return fmt.Sprintf("%d.new", step+1) }

func (r record) actions() (actions []action) {
	for _, dir := range r.Dirs {
		actions = append(actions, action{path: dir})
	}
	for i, s := range r.Steps {
		if s.Before != Absent {
			actions = append(actions, action{path: s.Path, hash: s.Before, slot: oldSlot(i), takes: true})
		}
		switch s.Op {
		case Write:
			actions = append(actions, action{path: s.Path, hash: s.After, slot: newSlot(i)})
		case Move:
			actions = append(actions, action{path: s.To, hash: s.Before, slot: oldSlot(i)})
		}
	}
	return actions
}

func (j *journal) forward() error {
	for i := max(j.at, 0); i < len(j.actions); i++ {
		if err := j.set(i, true); err != nil {
			return err
		}
	}
	return j.mark(len(j.actions))
}

func (j *journal) backward() error {
	for i := min(j.at, len(j.actions)-1); i >= 0; i-- {
		if err := j.set(i, false); err != nil {
			return err
		}
	}
	return j.mark(untouched)
}

// set does or undoes an action, which may be in either state.
func (j *journal) set(i int, done bool) error {
	if err := j.mark(i); err != nil {
		return err
	}
	a := j.actions[i]
	if a.slot == "" && done {
		return j.mkdir(a.path, newDirMode)
	} else if a.slot == "" {
		return j.rmdir(a.path)
	}
	filled, err := j.filled(a.slot)
	if err != nil {
		return err
	}
	take := a.takes == done
	switch {
	case filled == take:
		// A process that was killed may have renamed and not synced. A directory
		// that cannot be reached must not block the undoing of what never happened.
		err = j.inParent(a.path, func(dir *os.File, _ string) error { return j.change(dir.Sync, j.dir) })
		err = ignore(err, unix.ENOENT, unix.ENOTDIR, unix.EACCES)
	case take:
		err = j.inParent(a.path, func(dir *os.File, base string) error {
			if err := expect(dir, base, a.hash); err != nil {
				return err
			}
			return j.rename(dir, base, j.dir, a.slot)
		})
	default:
		err = j.put(a)
	}
	if err != nil || !take {
		return err
	}
	// The file may have been edited or swapped between the check and the rename.
	if err := expect(j.dir, a.slot, a.hash); err != nil {
		return errors.Join(fmt.Errorf("%q: %w", a.path, err), j.put(a))
	}
	return nil
}

func (j *journal) put(a action) error {
	return j.inParent(a.path, func(dir *os.File, base string) error { return j.rename(j.dir, a.slot, dir, base) })
}

func (j *journal) filled(slot string) (bool, error) {
	err := unix.Fstatat(fd(j.dir), slot, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW)
	return err == nil, ignore(err, unix.ENOENT)
}

func expect(dir *os.File, name, hash string) error {
	f, err := readAt(dir, name, 0)
	if errors.Is(err, unix.ENOENT) {
		f.hash, err = Absent, nil
	}
	if err == nil && f.hash != hash {
		return changed(f.hash, hash)
	}
	return err
}

// checkUndo reports each file that is no longer as the plan left it.
func (j *journal) checkUndo() error {
	done := j.actions[:max(j.at, 0)]
	if j.at != untouched && !j.applied() && j.actions[j.at].slot != "" {
		if filled, err := j.filled(j.actions[j.at].slot); err != nil {
			return err
		} else if filled == j.actions[j.at].takes {
			done = j.actions[:j.at+1]
		}
	}
	var problems []error
	paths, slots := map[string]bool{}, map[string]bool{"": true}
	for _, a := range slices.Backward(done) { // only the last action on each shows on the disk
		if a.slot != "" && !paths[a.path] {
			want := a.hash
			if a.takes {
				want = Absent
			}
			problems = append(problems, j.inParent(a.path, func(dir *os.File, base string) error { return expect(dir, base, want) }))
		}
		if a.takes && !slots[a.slot] {
			if filled, err := j.filled(a.slot); !filled {
				problems = append(problems, err, fmt.Errorf("%q: the original is gone from %s; restore it from a backup", a.path, j.path))
			}
		}
		paths[a.path], slots[a.slot] = true, true
	}
	return errors.Join(problems...)
}
