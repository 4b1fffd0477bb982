package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/ops/internal/systemd"
)

func (s *service) systemctl(ctx context.Context, args ...string) error {
	if s.User {
		args = append([]string{"--user"}, args...)
	} else if s.root != "" {
		args = append([]string{"--root", s.root}, args...)
	}
	out, err := exec.CommandContext(ctx, "systemctl", args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf(`"systemctl %s" failed: %s`, strings.Join(args, " "), cmp.Or(strings.Join(strings.Fields(string(out)), " "), err.Error()))
	}
	return nil
}

func (s *service) active(ctx context.Context) bool {
	return s.root == "" && s.systemctl(ctx, "is-active", systemd.Name) == nil
}

// stopEverything reports whether there was a rigd to stop the agents.
func (s *service) stopEverything(ctx context.Context) (stopped bool, err error) {
	if stopped = s.active(ctx); stopped {
		err = s.systemctl(ctx, "kill", "--kill-who=main", "--signal=INT", systemd.Name)
	}
	if err == nil && s.root == "" { // this waits for rigd, and ends the tries of one that cannot start
		err = s.systemctl(ctx, "stop", systemd.Name)
	}
	return stopped, err
}

// checkLingering changes nothing, since whether a user may linger is the administrator's choice.
func (s *service) checkLingering(ctx context.Context) {
	const consequence = `rigd and its agents end when you log out, and do not start at boot; run "loginctl enable-linger"`
	out, _ := exec.CommandContext(ctx, "loginctl", "show-user", strconv.Itoa(os.Geteuid()), "--property=Linger").Output() // what it printed decides
	switch strings.TrimSpace(string(out)) {
	case "Linger=yes":
		s.Lingers = new(true)
	case "Linger=no":
		s.Lingers, s.Warnings = new(false), append(s.Warnings, "lingering is off, so "+consequence)
	default:
		s.Warnings = append(s.Warnings, "loginctl does not say whether lingering is on, and without it "+consequence)
	}
}

// write puts the unit in place, if there is a manager to run it.
func (s *service) write(ctx context.Context) error {
	if s.root == "" {
		if err := s.systemctl(ctx, "show", "--property=Version"); err != nil {
			return fmt.Errorf("cannot reach systemd, so nothing was changed: %w; %s", err,
				choose(s.User, "log in as this user, and not through su or sudo, or install a system unit", "on a machine without it, have its own init run rigd"))
		}
	}
	if err := s.keepEdits(); err != nil {
		return err
	}
	err := os.MkdirAll(filepath.Dir(s.File), 0o755)
	if err == nil {
		err = textfile.Replace(s.File, []byte(systemd.Seal(s.Text)))
	}
	if err != nil {
		return fmt.Errorf("cannot write the unit: %w%s", err, choose(!s.User && errors.Is(err, fs.ErrPermission), "; run this as root, or use --user", ""))
	}
	return os.Chmod(s.File, 0o644)
}

// keepEdits refuses to lose a unit that is not as rigctl wrote it.
func (s *service) keepEdits() error {
	if target, _ := os.Readlink(s.File); target == os.DevNull {
		return fmt.Errorf(`the unit is masked; run "%s unmask rigd" first`, s.Systemctl())
	}
	text, err := os.ReadFile(s.File)
	switch {
	case errors.Is(err, fs.ErrNotExist) || systemd.Sealed(string(text)):
		return nil
	case err != nil:
		return fmt.Errorf("cannot read the unit: %w", err)
	case !s.force:
		return fmt.Errorf(`%s was edited, or is not rigctl's, and was left as it is; move your changes to "%s edit rigd", and add --force`, s.File, s.Systemctl())
	}
	kept, err := os.CreateTemp(filepath.Dir(s.File), systemd.Name+".*.bak") // an earlier copy stays too
	if err == nil {
		_, err = kept.Write(text)
		s.Kept, err = kept.Name(), errors.Join(err, kept.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot keep a copy of the unit: %w", err)
	}
	return nil
}
