//go:build !unix

package alert

import "os/exec"

func endAsGroup(*exec.Cmd) {}
