package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/backupfile"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/backup"
	"github.com/rig/rig/rigd/internal/fleet"
)

// restoringFile becomes the embedded store in one step, when all is done.
const restoringFile = "restoring.db"

// Restore gives an empty data directory the store in a backup. The directory is not touched unless the file is whole.
func Restore(ctx context.Context, file, path string) (r backupfile.Restored, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return r, err
	} else if err := checkEmpty(path); err != nil {
		return r, err
	} else if _, err := backupfile.Verify(file); err != nil {
		return r, err
	}
	if err := makeLikeParent(path); err != nil {
		return r, err
	}
	dir, err := lockDataDir(path)
	if err != nil {
		return r, err
	}
	defer dir.unlock()
	if err := checkEmpty(path); err != nil { // a rigd may have come and gone meanwhile
		return r, err
	}
	draft := dir.file(restoringFile)
	if r, err = backup.Restore(ctx, file, draft, sharedSchemas()); errors.Is(err, syscall.ENOSPC) {
		return r, fmt.Errorf("the disk of %s is full; free some space, or name another directory", path)
	} else if err != nil {
		return r, err
	}
	r.DataDir = path
	return r, cmp.Or(dir.giveToOwner(draft, dir.lock.Name()), backupfile.Place(draft, dir.file(embeddedFile)))
}

// checkEmpty allows what a file system brings, and what an earlier try at a restore leaves.
func checkEmpty(path string) error {
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		if name := e.Name(); name != lockFile && name != "lost+found" && !strings.HasPrefix(name, restoringFile) {
			return fmt.Errorf("%s is not empty (it has %s), and a restore replaces nothing; "+
				"name a new directory, or shut its rigd down and move it away", path, name)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// makeLikeParent creates a directory that is absent. If root does, it goes to the owner of the one above, who is most likely rigd's user.
func makeLikeParent(path string) error {
	if os.Mkdir(path, 0o700) != nil {
		return nil //nolint:nilerr // it is there, or taking its lock will say why not
	}
	return (&dataDir{path: filepath.Dir(path)}).giveToOwner(path)
}

// giveToOwner lets root restore into a directory of the user whom rigd runs as.
func (d *dataDir) giveToOwner(paths ...string) error {
	var owner syscall.Stat_t
	if err := syscall.Stat(d.path, &owner); err != nil || owner.Uid == 0 || os.Geteuid() != 0 {
		return err
	}
	for _, path := range paths {
		if err := os.Lchown(path, int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	return nil
}

// checkRestored keeps a daemon from starting empty where a restore was cut off.
func (d *dataDir) checkRestored() error {
	if _, err := os.Stat(d.file(restoringFile)); err != nil {
		return nil //nolint:nilerr // there is no draft
	} else if _, err := os.Stat(d.file(embeddedFile)); err == nil { // it was cut off between its last two steps
		return os.Remove(d.file(restoringFile))
	}
	return fmt.Errorf(`a restore into %s was interrupted; run "rigctl restore" again, or empty the directory`, d.path)
}

// checkShared keeps a daemon from starting empty where a store has been lost. Its agents would repeat their work, and its backups replace good ones.
func (d *dataDir) checkShared() error {
	const smallestPage = 512 // SQLite may take a shorter file for a new one, and would delete its journal
	shared, err := os.Stat(d.file(embeddedFile))
	lost := errors.Is(err, fs.ErrNotExist) || err == nil && shared.Size() < smallestPage
	if _, err := os.Stat(d.file(hostFile)); err != nil || !lost {
		return nil //nolint:nilerr // the directory is new
	}
	return fmt.Errorf(`%s is gone or cut short, with all memory and mail; put it back, or run "rigd --stop-agents" and go on with a backup or an empty directory`, d.file(embeddedFile))
}

// StopAgents ends the agents of a daemon that is not running, and returns how many runs there were.
func StopAgents(ctx context.Context, c *configs.Config) (int, error) {
	keeper, err := findKeeper()
	if _, missing := os.Stat(string(c.DataDir)); err != nil || missing != nil {
		return 0, cmp.Or(err, missing)
	}
	dir, err := lockDataDir(string(c.DataDir))
	if err != nil {
		return 0, err
	}
	defer dir.unlock()
	grace := configs.DefaultEntity().StopGrace
	for _, spec := range c.Entities {
		grace = max(grace, spec.StopGrace)
	}
	return entities.StopAll(ctx, dir.path, keeper, grace.Duration())
}

// heedRestore gives the host store the halts of a store that was restored, since agents start before the fleet's first pass.
func (d *daemon) heedRestore(ctx context.Context, embedded *store.Store) error {
	orders, err := fleet.Unreviewed(ctx, embedded)
	known, readErr := halt.Read(ctx, d.host)
	for _, o := range orders.Beyond(known) {
		err = cmp.Or(err, d.host.Commit(ctx, o.Save()))
	}
	return cmp.Or(err, readErr)
}
