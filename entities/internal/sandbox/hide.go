package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rig/rig/configs"
)

// maxWatched keeps the helper's settings within one argument, and its watch cheap.
const maxWatched = 400

// hideAll covers the host's private files wherever a shown path would reveal them.
func (v *view) hideAll(p Policy) error {
	data, _ := locate(string(p.Private.DataDir)) // before a first start there is none
	if err := v.hide(data); err != nil {
		return err
	}
	secrets := v.locateAll(p.Private.From(p.Process))
	isSecret := map[string]bool{}
	for _, l := range secrets {
		isSecret[l.real] = true
	}
	for _, l := range secrets {
		// A directory of nothing but secrets is hidden whole, which also holds when they are replaced.
		if dir := filepath.Dir(l.real); v.shows(dir) && v.mounts[dir] == absent && v.holdsOnly(dir, isSecret) {
			v.mounts[dir] = hiddenDir
		}
		if err := v.hide(l); err != nil {
			return err
		}
		v.watch(l)
	}
	for _, l := range v.locateAll(p.Private.Sources.Files) {
		// Editors replace these at each save, which is worth a restart only if the agent could then write them.
		_, a := v.at(l.real)
		if err := v.hide(l); err != nil {
			return err
		} else if a == writable {
			v.watch(l)
		}
	}
	if len(v.watched) > maxWatched {
		return fmt.Errorf("its paths hold more than %d secret files, such as %s; keep those in a directory of their own", maxWatched, v.watched[0].Path)
	}
	return nil
}

func (v *view) locateAll(paths []configs.Path) (all []location) {
	for _, path := range paths {
		l, err := locate(string(path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			l.info, _ = os.Lstat(l.real) // what cannot be looked into is hidden whole
		}
		all = append(all, l)
	}
	return all
}

func (v *view) shows(path string) bool {
	_, a := v.at(path)
	return a.shared()
}

func (v *view) holdsOnly(dir string, files map[string]bool) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !files[filepath.Join(dir, e.Name())] })
}

func (v *view) hide(l location) error {
	for _, path := range v.declared {
		if within(path, l.real) {
			return fmt.Errorf("%s is private to Rig or to another entity, and is never shown; take %s out of sandbox and dir", l.real, path)
		}
	}
	v.fixed = append(v.fixed, l)
	top, a := v.at(l.real)
	if !a.shared() {
		return nil
	}
	for _, dir := range between(top, l.real) {
		if !v.user.mayEnter(dir) { // nor could bwrap, to cover what is in it
			v.mounts[dir] = hiddenDir
			return nil
		}
	}
	if l.info != nil && l.info.IsDir() {
		v.mounts[l.real] = hiddenDir
	} else if l.info != nil {
		v.mounts[l.real] = hiddenFile
	}
	return nil
}

func (v *view) watch(l location) {
	if _, a := v.at(l.real); a == hiddenFile || a.shared() {
		for _, path := range slices.Compact([]string{l.real, l.name}) { // a link may be pointed at another file
			v.watched = append(v.watched, watched{path, inodeAt(path)})
		}
	}
}

// guardAll keeps the agent from changing what Rig executes or reads outside the sandbox.
func (v *view) guardAll(p Policy) error {
	beside := func(name string) configs.Path { return configs.Path(filepath.Join(filepath.Dir(p.Self), name)) }
	for _, l := range v.locateAll([]configs.Path{configs.Path(p.Self), beside("rigctl"), beside(configs.NativeProgram)}) {
		if l.info != nil && !l.info.IsDir() {
			v.show(l, readOnly)
			v.fixed = append(v.fixed, l)
		}
	}
	for _, l := range v.locateAll(append(p.Process.Files(), configs.Path(p.Bwrap), beside("rig-keeper"))) {
		if _, a := v.at(l.real); a == writable && l.info != nil {
			v.mounts[l.real] = readOnly
		}
		v.fixed = append(v.fixed, l)
	}
	for _, l := range v.locateAll(p.Private.Sources.IncludeDirs) {
		if top, a := v.at(l.real); a == writable && (l.info == nil || slices.Contains(v.declared, l.real)) {
			return fmt.Errorf("include reads %s, where the agent could add an entity without a sandbox; make less than %s writable", l.real, top)
		} else if a == writable {
			v.mounts[l.real] = readOnly
		}
		v.fixed = append(v.fixed, l)
	}
	return nil
}

// pinAll stops the agent from moving a hidden or read-only path away, which its next run would
// then find uncovered. A mount point cannot be renamed, so each writable directory above one becomes one.
func (v *view) pinAll() error {
	for _, l := range v.fixed {
		for _, link := range l.links {
			if _, a := v.at(link.at); a == writable {
				return fmt.Errorf("%s is a symbolic link that the agent could point elsewhere; name %s itself in the configuration", link.at, l.real)
			}
		}
		top, _ := v.at(l.real)
		for _, dir := range between("/", top) {
			if _, a := v.at(dir); a == writable {
				v.mounts[dir] = writable
			}
		}
	}
	return nil
}
