package doctor

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rig/rig/configs"
)

// The permissions of those who do not own a file.
const (
	groupWrites fs.FileMode = 0o020
	allWrite    fs.FileMode = 0o002
	allRead     fs.FileMode = 0o004
	notOwner    fs.FileMode = 0o077
)

// Files judges the modes and owners of the files of a daemon that runs as uid. One that is missing is for another check.
func Files(p configs.Private, uid int) []Finding {
	r := report{check: "files"}
	data := string(p.DataDir)
	if info, err := os.Stat(data); err == nil && info.Mode()&(groupWrites|allWrite) != 0 {
		r.add(Fail, "others can replace what is in the data directory %s (mode %04o); run chmod 700 on it", data, info.Mode().Perm())
	} else if err == nil && info.Mode()&notOwner != 0 {
		r.add(Warn, "others can look into the data directory %s (mode %04o); run chmod 700 on it", data, info.Mode().Perm())
	}
	for _, name := range []string{"owner.token", "fleet.json", "host.db", "shared.db"} {
		path := filepath.Join(data, name)
		if info, err := os.Stat(path); err == nil && info.Mode()&notOwner != 0 {
			r.add(Fail, "%s is open to other users (mode %04o); run chmod 600 on it", path, info.Mode().Perm())
		} else if err == nil && uid != 0 && ownerOf(info) != uid {
			r.add(Fail, "%s does not belong to rigd's user, as after a run under sudo; run chown -R %d on the data directory", path, uid)
		}
	}
	if open := matching(slices.Concat(p.Secrets, p.EntityFiles), func(info fs.FileInfo) bool { return info.Mode()&(allRead|allWrite) != 0 }); open != "" {
		r.add(Warn, "secrets are open to every user in %s; run chmod o-rw on each", open)
	}
	// Whoever can change the configuration can run anything as the daemon's user.
	sources := slices.Concat(p.Sources.Files, p.Sources.IncludeDirs)
	if open := matching(sources, func(info fs.FileInfo) bool { return info.Mode()&allWrite != 0 }); open != "" {
		r.add(Fail, "every user can change the configuration in %s, and so run anything as rigd; run chmod o-w on each", open)
	}
	if open := matching(sources, func(info fs.FileInfo) bool { return ownerOf(info) != uid && ownerOf(info) != 0 }); open != "" {
		r.add(Warn, "another user owns the configuration in %s, and so can run anything as rigd; give it to root, or to rigd's user", open)
	}
	return r.or("the data, the secrets and the configuration are closed to others")
}

func matching(paths []configs.Path, match func(fs.FileInfo) bool) string {
	var found []string
	for _, path := range paths {
		if info, err := os.Stat(string(path)); err == nil && match(info) {
			found = append(found, string(path))
		}
	}
	return listed(found)
}

// Contexts judges the file in which rigctl saves tokens.
func Contexts(path string) []Finding {
	r := report{check: "contexts"}
	info, err := os.Stat(path)
	if err != nil || !hasModes {
		return nil
	} else if info.Mode()&notOwner != 0 {
		r.add(Fail, "the tokens in %s are open to other users (mode %04o); run chmod 600 on it", path, info.Mode().Perm())
	}
	return r.or("the saved tokens are closed to others")
}
