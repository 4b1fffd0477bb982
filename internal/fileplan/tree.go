//go:build linux

package fileplan

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/internal/fault"
)

const (
	maxLockWait = 30 * time.Second
	lockPoll    = 10 * time.Millisecond
)

// A hook runs before each change to the disk, and its error takes the change's
// place. Tests fail and kill the process through it.
type hook func() error

// tree is a locked root.
type tree struct {
	root *os.File
	hook hook
}

// file is what a path holds.
type file struct {
	hash string // or Absent
	stat unix.Stat_t
	text []byte // nil unless it was wanted and small enough
}

// openTree locks the root directory itself, so that locking creates nothing.
func openTree(root string, lock int, h hook) (*tree, error) {
	dir, err := os.OpenFile(root, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, kindOfOpen(err).Errorf("cannot open the root %q: %w; it must be a directory that this user can read", root, errors.Unwrap(err))
	}
	for start := time.Now(); ; time.Sleep(lockPoll) {
		if err = unix.Flock(fd(dir), lock|unix.LOCK_NB); err == nil {
			return &tree{dir, h}, nil
		} else if !errors.Is(err, unix.EWOULDBLOCK) || time.Since(start) > maxLockWait {
			dir.Close()
			return nil, fault.Busy.Errorf("cannot lock %q: %w; call again when no other plan is running there", root, err)
		}
	}
}

// kindOfOpen tells a directory that cannot be used from a failure that may pass.
func kindOfOpen(err error) fault.Kind {
	if isAny(err, unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.EACCES, unix.ENAMETOOLONG) {
		return fault.Conflict
	}
	return fault.Unavailable
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

func fd(f *os.File) int { return int(f.Fd()) }

// openAt opens a single name, never through a link and never waiting for a FIFO.
func openAt(dir *os.File, name string, flags int, mode uint32) (*os.File, error) {
	n, err := unix.Openat(fd(dir), name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, mode)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(n), name), nil
}

// openDir opens a directory below the root.
func (t *tree) openDir(dir string) (*os.File, error) {
	at := t.root
	for name := range strings.SplitSeq(dir, "/") {
		next, err := openAt(at, name, unix.O_DIRECTORY, 0)
		if at != t.root {
			at.Close()
		}
		if isAny(err, unix.ENOTDIR, unix.ELOOP) {
			return nil, fmt.Errorf("%q is a symbolic link or %w; name a real directory", name, unix.ENOTDIR)
		} else if err != nil {
			return nil, fmt.Errorf("cannot open the directory %q: %w", name, err)
		}
		at = next
	}
	return at, nil
}

// inParent calls do with the directory that holds name, and name's last part.
func (t *tree) inParent(name string, do func(dir *os.File, base string) error) error {
	dir, err := t.openDir(path.Dir(name))
	if err == nil {
		defer dir.Close()
		err = do(dir, path.Base(name))
	}
	if err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	return nil
}

// read hashes a file of the tree, and keeps its text if that is at most keep bytes.
func (t *tree) read(name string, keep int) (f file, err error) {
	err = t.inParent(name, func(dir *os.File, base string) error {
		f, err = readAt(dir, base, keep)
		return err
	})
	if errors.Is(err, unix.ENOENT) {
		return file{hash: Absent}, nil
	}
	return f, err
}

func readAt(dir *os.File, name string, keep int) (f file, err error) {
	opened, err := openRegular(dir, name, unix.O_RDONLY, &f.stat)
	if err != nil {
		return f, err
	}
	defer opened.Close()
	head, err := io.ReadAll(io.LimitReader(opened, int64(keep)+1))
	if err != nil {
		return f, err
	}
	if len(head) <= keep {
		f.text = head
	}
	sum := sha256.New()
	sum.Write(head)
	_, err = io.Copy(sum, opened)
	f.hash = hex.EncodeToString(sum.Sum(nil))
	return f, err
}

// openRegular looks before it opens, because opening a device can act on it, and
// again afterwards, because the name can change hands in between.
func openRegular(dir *os.File, name string, flags int, stat *unix.Stat_t) (*os.File, error) {
	regular := func(err error) error {
		if err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
			return errors.New("it is a link, a directory or a special file; name a regular file")
		}
		return err
	}
	if err := regular(unix.Fstatat(fd(dir), name, stat, unix.AT_SYMLINK_NOFOLLOW)); err != nil {
		return nil, err
	}
	opened, err := openAt(dir, name, flags, 0)
	if err != nil {
		return nil, err
	}
	if err := regular(unix.Fstat(fd(opened), stat)); err != nil {
		opened.Close()
		return nil, err
	}
	return opened, nil
}

// change makes one change to the disk, and then makes these files durable.
func (t *tree) change(do func() error, durable ...*os.File) error {
	if t.hook != nil {
		if err := t.hook(); err != nil {
			return err
		}
	}
	if err := do(); err != nil {
		return err
	}
	for _, f := range durable {
		if err := t.change(f.Sync); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) rename(fromDir *os.File, from string, toDir *os.File, to string) error {
	return t.change(func() error {
		return unix.Renameat2(fd(fromDir), from, fd(toDir), to, unix.RENAME_NOREPLACE)
	}, toDir, fromDir)
}

// mkdir makes a directory unless the name is taken.
func (t *tree) mkdir(name string, mode uint32) error {
	return t.inParent(name, func(dir *os.File, base string) error {
		return t.change(func() error { return ignore(unix.Mkdirat(fd(dir), base, mode), unix.EEXIST) }, dir)
	})
}

// rmdir removes a directory if it is still one, and is empty.
func (t *tree) rmdir(name string) error {
	err := t.inParent(name, func(dir *os.File, base string) error {
		return t.change(func() error { return ignore(unix.Unlinkat(fd(dir), base, unix.AT_REMOVEDIR), unix.ENOENT) }, dir)
	})
	return ignore(err, unix.ENOENT, unix.ENOTDIR, unix.ENOTEMPTY)
}

func ignore(err error, harmless ...error) error {
	if isAny(err, harmless...) {
		return nil
	}
	return err
}
