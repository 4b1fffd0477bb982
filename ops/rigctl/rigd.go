package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
)

// findRigd returns the rigd that was installed with this rigctl. It keeps the links by which rigctl
// was called, since an upgrade may point those at another directory.
func findRigd() (string, error) {
	called, _ := exec.LookPath(os.Args[0]) // either may be missing
	self, _ := os.Executable()
	for _, rigctl := range []string{called, self} {
		if path, err := filepath.Abs(filepath.Join(filepath.Dir(rigctl), "rigd")); err == nil && rigctl != "" {
			if _, err := exec.LookPath(path); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("cannot find rigd beside %s; install the two together", self)
}

// checkAs runs "rigd --check", as an account if one is given and this is root, and returns its warnings.
func checkAs(ctx context.Context, account *user.User, environ []string, rigd, config string) (warnings []string, err error) {
	var complaints strings.Builder
	check := exec.CommandContext(ctx, rigd, "--check", "--config", config)
	check.Env, check.Stderr = environ, &complaints
	if account != nil && os.Geteuid() == 0 {
		become(check, account)
	}
	switch err := check.Run(); {
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("its user may not execute %s; install Rig where every user can, as in /usr/local", rigd)
	case err != nil && complaints.Len() == 0:
		return nil, fmt.Errorf("cannot run %s: %w", rigd, err)
	case err != nil:
		return nil, errors.New(strings.TrimPrefix(strings.TrimSpace(complaints.String()), "rigd: "))
	}
	for line := range strings.Lines(complaints.String()) {
		warnings = append(warnings, strings.TrimPrefix(strings.TrimSpace(line), "warning: "))
	}
	return warnings, nil
}
