//go:build linux

package fileplan

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/internal/fault"
)

const (
	journalName = "journal"
	markForm    = "%7d\n" // of fixed width, so that one write within a sector replaces it
	untouched   = -1
	privateDir  = 0o700
	newDirMode  = 0o755
	newFileMode = 0o644
)

// record follows the mark in the journal's file, and never changes.
type record struct {
	Steps []Step   `json:"steps"`
	Dirs  []string `json:"dirs"`
}

// journal is a plan's directory. Until its file exists the directory holds only
// copies, and the file is the first thing to be removed.
type journal struct {
	*tree
	path      string
	dir, file *os.File // nil where there is none
	actions   []action
	at        int // actions before this one are done, those after it are not, and it may be either
}

// withJournal locks the root and calls do with whatever is kept there for p.
func withJournal(p Plan, h hook, do func(*journal) error) error {
	t, err := openTree(p.Root, unix.LOCK_EX, h)
	if err != nil {
		return err
	}
	defer t.root.Close()
	j := &journal{tree: t, path: plansDir + "/" + p.ID, at: untouched}
	defer j.close()
	rec, err := j.load()
	if err != nil {
		return kindOfOpen(err).Errorf("cannot read the journal in %q: %w", p.Root+"/"+j.path, err)
	}
	if j.file != nil && p.Steps != nil && !slices.Equal(rec.Steps, p.Steps) {
		return fault.Conflict.Errorf("cannot use the ID %s: a plan with other steps has it; choose another", p.ID)
	}
	return do(j)
}

func (j *journal) close() {
	j.file.Close() // closing a nil file is harmless
	j.dir.Close()
	j.file, j.dir = nil, nil
}

func (j *journal) load() (rec record, err error) {
	if j.dir, err = j.openDir(j.path); err == nil {
		j.file, err = openRegular(j.dir, journalName, unix.O_RDWR, new(unix.Stat_t))
	}
	if err != nil {
		return rec, ignore(err, unix.ENOENT)
	}
	decoder := json.NewDecoder(j.file)
	// The journal lies in the tree, so its paths are trusted no more than a plan's.
	err = errors.Join(decoder.Decode(&j.at), decoder.Decode(&rec), checkSteps(rec.Steps))
	j.actions = rec.actions()
	if err != nil || j.at < untouched || j.at > len(j.actions) || slices.ContainsFunc(rec.Dirs, func(dir string) bool { return pathFlaw(dir) != "" }) {
		return rec, errors.Join(errors.New("it is damaged; restore the files beside it by hand, then remove the directory"), err)
	}
	return rec, nil
}

// begin writes the new files and then the journal, so that nothing later needs the contents.
func (j *journal) begin(p Plan, effects []effect) (err error) {
	for _, dir := range []string{plansDir, j.path} {
		if err := j.mkdir(dir, privateDir); err != nil {
			return err
		}
	}
	if j.dir, err = j.openDir(j.path); err != nil {
		return err
	}
	rec := record{Steps: p.Steps}
	for i, e := range effects {
		rec.Dirs = append(rec.Dirs, e.dirs...)
		if e.Op == Write {
			if err := j.create(newSlot(i), p.Contents[e.After], e.old.stat); err != nil {
				return atStep(i, err)
			}
		}
	}
	body, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	const draft = journalName + ".draft"
	if err := j.create(draft, append(fmt.Appendf(nil, markForm, untouched), body...), unix.Stat_t{}); err != nil {
		return err
	}
	if err := j.change(j.dir.Sync); err != nil { // the journal must not outlive the files that it counts on
		return err
	}
	if err := j.rename(j.dir, draft, j.dir, journalName); err != nil {
		return err
	}
	j.actions = rec.actions()
	j.file, err = openRegular(j.dir, journalName, unix.O_RDWR, new(unix.Stat_t))
	return err
}

// create writes a file with the permissions and owner of like, unless that is zero.
func (j *journal) create(name string, content []byte, like unix.Stat_t) error {
	var f *os.File
	err := j.change(func() (err error) {
		f, err = openAt(j.dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, newFileMode)
		return err
	})
	if err != nil {
		return err
	}
	defer f.Close()
	return j.change(func() error {
		if _, err := f.Write(content); err != nil || like.Mode == 0 {
			return err
		}
		// Separately, because most users may keep the group but not the owner.
		_, _ = f.Chown(-1, int(like.Gid)), f.Chown(int(like.Uid), -1)
		// Set-ID bits are dropped, as they are when a file is written in place.
		return f.Chmod(os.FileMode(like.Mode).Perm())
	}, f)
}

func (j *journal) mark(at int) error {
	return j.change(func() error {
		_, err := j.file.WriteAt(fmt.Appendf(nil, markForm, at), 0)
		if err == nil {
			j.at = at
		}
		return err
	}, j.file)
}

func (j *journal) applied() bool { return j.file != nil && j.at == len(j.actions) }

// remove deletes all that is kept for the plan.
func (j *journal) remove() error {
	defer j.close()
	if j.dir != nil {
		unlink := func(name string) func() error {
			return func() error { return ignore(unix.Unlinkat(fd(j.dir), name, 0), unix.ENOENT) }
		}
		if err := j.change(unlink(journalName), j.dir); err != nil {
			return err
		}
		names, err := j.dir.Readdirnames(0)
		for _, name := range names {
			err = errors.Join(err, j.change(unlink(name)))
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(j.rmdir(j.path), j.rmdir(plansDir))
}
