package backupfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Save has write fill a hidden draft beside path, reads that back, and only then gives it its name.
// So a file under that name is a whole backup, which only its owner can read. It replaces no file.
func Save(path string, write func(io.Writer) error) (Manifest, error) {
	if _, err := os.Lstat(path); err == nil {
		return Manifest{}, errTaken(path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return Manifest{}, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	err = cmp.Or(write(draft), draft.Sync(), draft.Close())
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == draft.Name() {
		return Manifest{}, fmt.Errorf("cannot write %s: %w", path, failure.Err)
	} else if err != nil {
		return Manifest{}, err
	}
	m, err := Verify(draft.Name())
	if err != nil {
		return m, fmt.Errorf("cannot write %s, since the backup does not read back: %w", path, err)
	}
	return m, Place(draft.Name(), path)
}

// Place gives a finished draft a name that is free, and makes that last.
func Place(draft, path string) error {
	switch err := os.Link(draft, path); {
	case errors.Is(err, fs.ErrExist):
		return errTaken(path)
	case err == nil:
		_ = os.Remove(draft) // it would only be a second name
	default: // not every file system has links
		if err := os.Rename(draft, path); err != nil {
			return err
		}
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // not every system can
		_ = dir.Close()
	}
	return nil
}

func errTaken(path string) error {
	return fmt.Errorf("%s exists, and a backup replaces nothing; name another file, or remove that one", path)
}
