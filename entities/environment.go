package entities

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/redact"
	"github.com/rig/rig/internal/textfile"
)

const (
	maxSecretBytes = 64 << 10
	// minMasked is the shortest text that a path is taken to be a secret for, and minLine the shortest line of one that is masked.
	minMasked   = 8
	minLine     = 4
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
)

// Check reports what would stop an entity from starting now, given rigd's environment.
func Check(spec configs.Entity, environ []string, private configs.Private) error {
	return new(Checker).Check(spec, environ, private)
}

// Checker is for checks that are repeated. It does not try a sandbox again that it has seen work.
type Checker struct{ sandboxes sandboxes }

// Check is like the function [Check].
func (c *Checker) Check(spec configs.Entity, environ []string, private configs.Private) error {
	if spec.Instances == 0 {
		return nil
	}
	spec.Process = unplaced(spec.Process)
	order, err := prepare(spec.Process, environ)
	if err != nil {
		return err
	}
	c.sandboxes.private.Store(&private)
	return c.sandboxes.confine(&spec, &order, environ)
}

// Secrets returns what would be masked in the output of a run that started now, as far as it can be read.
func Secrets(p configs.Process, environ []string) []string {
	var order wire.Order
	_ = declare(p, variablesOf(environ), &order, map[string]string{}) // a start reports what is missing
	return order.Secrets
}

func variablesOf(environ []string) map[string]string {
	variables := map[string]string{}
	for _, assignment := range environ {
		name, value, _ := strings.Cut(assignment, "=")
		variables[name] = value
	}
	return variables
}

// prepare works out exactly what to execute. It reads the files afresh, so each
// run gets the secrets of its own time.
func prepare(p configs.Process, environ []string) (wire.Order, error) {
	order := wire.Order{Args: p.Command, Dir: string(p.Dir)}
	own, env := variablesOf(environ), map[string]string{"PATH": defaultPath}
	for name, value := range own {
		if slices.Contains([]string{"PATH", "HOME", "TZ", "LANG", "LANGUAGE"}, name) || strings.HasPrefix(name, "LC_") {
			env[name] = value
		}
	}
	if info, err := os.Stat(order.Dir); err != nil || !info.IsDir() {
		return order, fmt.Errorf("the working directory %s is not there; create it, or change dir", order.Dir)
	}
	if err := cmp.Or(becomeUser(p.User, &order, env), declare(p, own, &order, env)); err != nil {
		return order, err
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		order.Env = append(order.Env, name+"="+env[name])
	}
	var err error
	if p.Command[0] == configs.NativeProgram {
		order.Path, err = nativeProgram()
	} else {
		order.Path, err = lookPath(p.Command[0], env["PATH"], order.Dir)
	}
	return order, err
}

// nativeProgram takes only the one that was installed with this rigd, since it has to understand its jobs.
func nativeProgram() (string, error) {
	self, err := os.Executable()
	path := filepath.Join(filepath.Dir(self), configs.NativeProgram)
	if cmp.Or(err, executable(path)) != nil {
		return "", fmt.Errorf("cannot find %s beside %s; install the two together", configs.NativeProgram, self)
	}
	return path, nil
}

// declare adds the variables that the spec names, and returns the first that fails. Later sources win.
func declare(p configs.Process, own map[string]string, order *wire.Order, env map[string]string) error {
	var errs []error
	for _, name := range p.PassEnv {
		value, set := own[name]
		if !set {
			errs = append(errs, fmt.Errorf("pass_env names %s, which rigd's environment does not have; set it there, or remove it here", name))
		}
		env[name] = value
	}
	for _, file := range p.EnvFiles {
		variables, err := textfile.ReadEnv(string(file))
		errs = append(errs, err)
		maps.Copy(env, variables)
	}
	maps.Copy(env, p.Env)
	for name, value := range env {
		if redact.LooksSecret(name, value) {
			order.Secrets = append(order.Secrets, maskable(value)...)
		}
	}
	for name, file := range p.Secrets {
		text, err := textfile.Read(string(file), maxSecretBytes)
		if env[name] = strings.TrimSpace(string(text)); err != nil {
			errs = append(errs, fmt.Errorf("secret %s: cannot read %s: %w; give the path of a file that holds it", name, guarded(string(file)), errors.Unwrap(err)))
		} else if env[name] == "" {
			errs = append(errs, fmt.Errorf("secret %s: %s is empty; put the secret in it", name, file))
		}
		order.Secrets = append(order.Secrets, maskable(env[name])...)
	}
	return cmp.Or(errs...)
}

// guarded shortens a path that does not look like a file's, since it may be the secret itself, pasted in its place.
func guarded(path string) string {
	for known := path; ; known = filepath.Dir(known) {
		rest, extension := strings.TrimPrefix(path, known), filepath.Ext(path)
		if _, err := os.Stat(known); err != nil && known != filepath.Dir(known) {
			continue
		} else if len(rest) <= minMasked || len(extension) > 1 && len(extension) <= minMasked {
			return path
		}
		return known + strings.ToValidUTF8(rest[:minLine], "") + "…"
	}
}

// maskable splits a secret into lines, since output is masked line by line.
// Lines such as a lone brace give nothing away, and masking them would ruin the log.
func maskable(secret string) (lines []string) {
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	if telling := slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return len(l) < minLine }); len(telling) > 0 {
		return telling
	}
	return lines
}

func becomeUser(spec string, order *wire.Order, env map[string]string) error {
	if spec == "" {
		return nil
	}
	name, group, _ := strings.Cut(spec, ":")
	account, err := lookupUser(name)
	if err != nil {
		return fmt.Errorf("there is no user %q in /etc/passwd; create it, or give its number", name)
	}
	gid := cmp.Or(group, account.Gid)
	if g, err := user.LookupGroup(group); group != "" && err == nil {
		gid = g.Gid
	}
	order.UID, _ = strconv.ParseInt(account.Uid, 10, 64) // lookupUser returns only numbers
	if order.GID, err = parseID(gid); err != nil {
		return fmt.Errorf("there is no group %q in /etc/group; create it, or give its number", group)
	}
	env["HOME"], env["USER"], env["LOGNAME"] = account.HomeDir, account.Username, account.Username
	if order.UID == int64(os.Geteuid()) && (group == "" || order.GID == int64(os.Getegid())) {
		return nil
	}
	if os.Geteuid() != 0 {
		return fmt.Errorf("only root can run a process as %s; run rigd as root, or remove user", spec)
	}
	if order.SetUser = true; group == "" { // a group that is named is the only one
		order.Groups, _ = account.GroupIds() // a user who is only a number has no others
	}
	return nil
}

func lookupUser(name string) (*user.User, error) {
	if _, err := parseID(name); err != nil {
		return user.Lookup(name)
	}
	if account, err := user.LookupId(name); err == nil {
		return account, nil
	}
	return &user.User{Uid: name, Gid: name, Username: name, HomeDir: "/"}, nil
}

func parseID(text string) (int64, error) {
	id, err := strconv.ParseUint(text, 10, 31)
	return int64(id), err
}

// lookPath finds a program as the agent's own shell would: on its PATH, from its directory.
func lookPath(name, path, dir string) (string, error) {
	from := func(file string) string {
		if filepath.IsAbs(file) {
			return file
		}
		return filepath.Join(dir, file)
	}
	if strings.Contains(name, "/") {
		return from(name), executable(from(name))
	}
	for _, entry := range filepath.SplitList(path) {
		if file := from(filepath.Join(entry, name)); executable(file) == nil {
			return file, nil
		}
	}
	remedy := "set env.PATH or give a full path"
	if strings.Contains(name, " ") {
		remedy = "in a list, each argument is an item of its own"
	}
	return "", fmt.Errorf("%.200q is not on PATH (%.500s); %s", name, path, remedy)
}

func executable(file string) error {
	switch info, err := os.Stat(file); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; correct the command, or dir", file)
	case err != nil:
		return err
	case !info.Mode().IsRegular() || info.Mode()&0o111 == 0:
		return fmt.Errorf(`%s is not executable; run "chmod +x" on it, or name its interpreter first`, file)
	}
	return nil
}
