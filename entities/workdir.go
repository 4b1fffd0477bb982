package entities

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/wire"
)

// placed returns the process of one instance. Each of its directories that names the instance is made if it is missing.
func placed(p configs.Process, instance int) (_ configs.Process, err error) {
	p = eachMarked(p, func(path configs.Path) configs.Path {
		dir := strings.ReplaceAll(string(path), configs.InstanceMark, strconv.Itoa(instance))
		var owner wire.Order
		if userErr := becomeUser(p.User, &owner, map[string]string{}); userErr != nil {
			err = userErr
		} else if makeErr := makeBelow(fixedPart(path), dir, owner); makeErr != nil {
			err = fmt.Errorf("cannot make the directory %s: %w", dir, makeErr)
		}
		return configs.Path(dir)
	})
	return p, err
}

// unplaced is like placed for a check, which makes nothing: it takes the first instance, without the directories that a start would make.
func unplaced(p configs.Process) configs.Process {
	p = eachMarked(p, func(path configs.Path) configs.Path {
		dir := strings.ReplaceAll(string(path), configs.InstanceMark, "0")
		if _, err := os.Stat(dir); err != nil {
			return ""
		}
		return configs.Path(dir)
	})
	p.Dir = cmp.Or(p.Dir, "/")
	return p
}

// eachMarked returns a copy in which each path that names the instance is replaced, or dropped for an empty one.
func eachMarked(p configs.Process, replace func(configs.Path) configs.Path) configs.Process {
	one := func(path configs.Path) configs.Path {
		if !strings.Contains(string(path), configs.InstanceMark) {
			return path
		}
		return replace(path)
	}
	all := func(paths []configs.Path) (replaced []configs.Path) {
		for _, path := range paths {
			if path = one(path); path != "" {
				replaced = append(replaced, path)
			}
		}
		return replaced
	}
	if p.Dir = one(p.Dir); p.Sandbox != nil {
		box := *p.Sandbox
		box.ReadOnly, box.Writable = all(box.ReadOnly), all(box.Writable)
		p.Sandbox = &box
	}
	return p
}

// fixedPart returns a path up to the directory that holds each instance's.
func fixedPart(path configs.Path) string {
	before, _, marked := strings.Cut(string(path), configs.InstanceMark)
	if !marked {
		return before
	}
	return filepath.Dir(before + "0")
}

// makeBelow makes the missing directories from top to dir for a user. An agent may own those in
// between, so no link is followed out of top.
func makeBelow(top, dir string, owner wire.Order) error {
	if err := os.MkdirAll(top, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	path := "."
	for name := range strings.SplitSeq(strings.Trim(strings.TrimPrefix(dir, top), "/"), "/") {
		path = filepath.Join(path, name)
		if err = root.Mkdir(path, 0o755); err == nil && owner.SetUser {
			err = root.Lchown(path, int(owner.UID), int(owner.GID))
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
