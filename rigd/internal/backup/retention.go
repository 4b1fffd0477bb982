package backup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/backupfile"
)

// File is a backup in the configured directory.
type File struct {
	Path string
	backupfile.Manifest
}

func pathOf(c *configs.Backup, m backupfile.Manifest) string {
	return filepath.Join(string(c.Dir), "rig-"+m.Host+"-"+m.At.UTC().Format("20060102T150405.000Z")+".tar.gz")
}

// named returns the paths in the directory that have a name of this host's, between two patterns. They are oldest first.
func (b *Backups) named(c *configs.Backup, before, after string) (paths []string) {
	form := regexp.MustCompile(`^` + before + `rig-` + regexp.QuoteMeta(b.Config().Host) + `-\d{8}T\d{6}\.\d{3}Z\.tar\.gz` + after + `$`)
	entries, _ := os.ReadDir(string(c.Dir)) // one that cannot be read holds none, and writing to it will say why
	for _, e := range entries {
		if e.Type().IsRegular() && form.MatchString(e.Name()) {
			paths = append(paths, filepath.Join(string(c.Dir), e.Name()))
		}
	}
	return paths
}

// files returns what this host's schedule wrote of one store. Backups of another store do not count, or else
// a host that had lost its data would replace the backups that have it with those of an empty store.
func (b *Backups) files(c *configs.Backup, storeID string) (files []File) {
	for _, path := range b.named(c, "", "") {
		if m, err := backupfile.Describe(path); err == nil && m.Store == storeID && pathOf(c, m) == path {
			files = append(files, File{path, m})
		}
	}
	return files
}

// newest returns the zero File if there is none. One from the future was made by a wrong clock, and holds no slot up.
func (b *Backups) newest(c *configs.Backup, storeID string) (newest File) {
	for _, f := range b.files(c, storeID) {
		if !f.At.After(time.Now()) {
			newest = f
		}
	}
	return newest
}

// prune drops the oldest backups beyond the limit, and never the one that has just been read back.
func (b *Backups) prune(c *configs.Backup, made File) (err error) {
	others := slices.DeleteFunc(b.files(c, made.Store), func(f File) bool { return f.Path == made.Path })
	for _, f := range others[:max(0, len(others)+1-c.Keep)] {
		if failure := os.Remove(f.Path); failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot drop an old backup: %w", failure))
		}
	}
	return err
}

// dropDrafts removes what a crash left of a copy, or of [backupfile.Save].
func (b *Backups) dropDrafts(c *configs.Backup) {
	removeDatabase(b.scratch(string(c.Dir)))
	for _, path := range b.named(c, `\.`, `-\d+`) {
		_ = os.Remove(path) // it only takes room
	}
}
