package vault

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/rig/rig/rigd/client"
)

const (
	// marker shows that a folder is a view, and lists the pages that are Rig's to replace.
	marker     = ".rig-vault"
	markerHead = "Rig wrote these pages, and replaces or removes them at the next export.\n"
)

var pagePath = pattern(`^(index|(memories|tags|conversations)/[\pL\pN_-]+)\.md$`)

// Write renders memories as a vault in dir, which must be new, empty or an earlier vault.
func Write(dir, entity string, memories []client.Memory) (pages int, err error) {
	rendered, err := render(entity, memories)
	if err == nil {
		err = save(dir, rendered)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot write a vault in %s: %w", dir, err)
	}
	return len(rendered), nil
}

func save(dir string, pages map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	owned, err := claim(root)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(pages))
	if err := prepare(root, names, owned); err != nil {
		return err
	}
	// Stale pages go before the marker drops them, and new ones come after it lists
	// them, so an export that is interrupted leaves no page that the next would disown.
	for name := range owned {
		if _, current := pages[name]; !current {
			if err := remove(root, name); err != nil {
				return err
			}
		}
	}
	if err := replace(root, marker+".new", markerHead+strings.Join(names, "\n")+"\n"); err != nil {
		return err
	}
	if err := root.Rename(marker+".new", marker); err != nil {
		return err
	}
	for _, name := range names {
		if err := replace(root, name, pages[name]); err != nil {
			return err
		}
	}
	return nil
}

// claim returns the pages of the last export, or marks an empty folder as a vault.
func claim(root *os.Root) (map[string]bool, error) {
	if info, err := root.Lstat(marker); err != nil || !info.Mode().IsRegular() {
		switch entries, err := fs.ReadDir(root.FS(), "."); {
		case err != nil:
			return nil, err
		case len(entries) > 0:
			return nil, errors.New("it is not empty, and Rig did not make it; name a new or empty folder")
		}
		if err := errors.Join(os.Chmod(root.Name(), 0o700), replace(root, marker, markerHead)); err != nil {
			return nil, err
		}
	}
	listed, err := root.ReadFile(marker)
	owned := map[string]bool{}
	for name := range strings.FieldsSeq(string(listed)) {
		if pagePath().MatchString(name) {
			owned[name] = true
		}
	}
	return owned, err
}

// prepare makes the folders, and finds what is in the way before any page changes.
func prepare(root *os.Root, names []string, owned map[string]bool) error {
	for _, folder := range []string{memoryPages, tagPages, conversationPages} {
		if err := root.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if info, err := root.Lstat(folder); err != nil || !info.IsDir() { // a root does follow links that stay inside it
			return fmt.Errorf("%s is a link or a file, where a folder of pages belongs; move it away", folder)
		}
	}
	for _, name := range names {
		if _, err := root.Lstat(name); err == nil && !owned[name] {
			return fmt.Errorf("a page belongs at %s, and Rig did not write the file that is there; rename it", name)
		}
	}
	return nil
}

// replace makes a new file, so that it never writes through a link.
func replace(root *os.Root, name, text string) error {
	if err := remove(root, name); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func remove(root *os.Root, name string) error {
	if err := root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
