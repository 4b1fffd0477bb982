package main

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// ownerOf returns the number of a file's user, or "" if the file cannot be seen.
func ownerOf(path string) string {
	var file syscall.Stat_t
	if syscall.Stat(path, &file) != nil {
		return ""
	}
	return strconv.FormatUint(uint64(file.Uid), 10)
}

func become(command *exec.Cmd, account *user.User) {
	id := func(text string) uint32 {
		n, _ := strconv.ParseUint(text, 10, 32) // on Linux they are numbers
		return uint32(n)
	}
	as := &syscall.Credential{Uid: id(account.Uid), Gid: id(account.Gid)}
	groups, _ := account.GroupIds() // without them it may do less, and not more
	for _, group := range groups {
		as.Groups = append(as.Groups, id(group))
	}
	if as.Uid != 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: as}
	}
}

// locked reports whether a process has the lock on a file.
func locked(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	return syscall.FcntlFlock(f.Fd(), syscall.F_GETLK, &lock) == nil && lock.Type != syscall.F_UNLCK
}
