//go:build !linux

package main

import (
	"errors"
	"os/exec"

	"github.com/rig/rig/rigd/client"
)

func runAs(*exec.Cmd, client.Execution) (int, error) {
	return 0, errors.New("an entity's environment is on its host; run rigctl there")
}
