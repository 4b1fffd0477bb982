// Package vault turns folders of Markdown into memories, and memories into a folder to browse.
//
// Reading depends on nothing but a file's name and text, since the server knows a note
// that was imported before by its content. What is written is a view, and is never read back.
package vault

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A folder beyond these limits is refused whole, as it is more likely a home directory than a vault.
const (
	maxFiles = 100_000
	maxDepth = 32 // of folders below the root
)

const onlyAView = "it belongs to a vault that Rig exported, which is only a view; export JSON Lines and import those"

// Files lists the Markdown files of a folder (or the one file named), in a stable order.
// They are relative to root, and separated by slashes. A vault that [Write] made further
// down is left out.
func Files(path string) (root string, files []string, err error) {
	if root, files, err = list(path); err != nil {
		return "", nil, fmt.Errorf("cannot import %s: %w", path, err)
	}
	return root, files, nil
}

func list(path string) (root string, files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", nil, errors.Unwrap(err) // the caller names the path
	}
	switch root, err = resolve(path); {
	case err != nil:
		return "", nil, err
	case inView(root):
		return "", nil, errors.New(onlyAView)
	case !info.IsDir():
		return filepath.Dir(root), []string{filepath.Base(root)}, nil
	}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		file := filepath.ToSlash(strings.TrimLeft(path[len(root):], string(filepath.Separator)))
		switch name := entry.Name(); {
		case entry.IsDir() && (ignored(name) || isView(path)):
			return fs.SkipDir
		case entry.IsDir() && strings.Count(file, "/") >= maxDepth:
			return fmt.Errorf("%s is more than %d folders deep; import that folder by itself", file, maxDepth)
		case ignored(name) || !isMarkdown(name) || !entry.Type().IsRegular() && !leadsToFileIn(root, path):
			return nil
		case len(files) == maxFiles:
			return fmt.Errorf("it has more than %d Markdown files; import its folders one at a time", maxFiles)
		}
		files = append(files, file)
		return nil
	})
	return root, files, err
}

func isMarkdown(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".md" || extension == ".markdown"
}

// ignored need not name backups such as a.md~ and a.md.bak, which [isMarkdown] does not match.
func ignored(name string) bool {
	return name[0] == '.' || strings.HasPrefix(name, "~$") || name == "node_modules" || name == "__MACOSX"
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func leadsToFileIn(root, link string) bool {
	target, err := resolve(link)
	if err != nil {
		return false
	}
	relative, _ := filepath.Rel(root, target) // empty if there is none, which is not local
	info, err := os.Stat(target)
	return err == nil && info.Mode().IsRegular() && filepath.IsLocal(relative) && !inView(target)
}

func isView(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, marker))
	return err == nil
}

func inView(path string) bool {
	parent := filepath.Dir(path)
	return isView(path) || parent != path && inView(parent)
}
