//go:build !linux

package main

import (
	"os/exec"
	"os/user"
)

// There is no rigd here, whose files to look at or whose user to become.

func ownerOf(string) string        { return "" }
func become(*exec.Cmd, *user.User) {}
func locked(string) bool           { return false }
