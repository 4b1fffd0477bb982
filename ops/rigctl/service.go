package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/sock"
	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/ops/internal/systemd"
)

const howToStop = `The agents outlive the unit, and a stop of it too:
  %[1]s restart rigd    a new rigd takes over the agents
  %[1]s stop rigd       the agents go on running, and nothing watches them
To stop everything, agents included, run "rigctl shutdown".`

// installation is what "rigctl service" has done, or would do.
type installation struct {
	File     string   `json:"file"`
	Text     string   `json:"text,omitempty"`
	Kept     string   `json:"kept,omitempty"` // where an edited unit was moved
	Started  bool     `json:"started"`
	Lingers  *bool    `json:"lingers"` // nil for a system unit, and if it is not known
	Warnings []string `json:"warnings,omitempty"`
}

func (a *app) service() *cobra.Command {
	var s service
	var system bool
	command := func(use, short string, do func(*service, context.Context) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error {
			if s.User = s.User || !system && os.Geteuid() != 0; s.User && (s.RunAs != "" || s.root != "") {
				return errors.New("--run-as and --root are for a system unit; add --system")
			}
			if a.parsed = true; runtime.GOOS != "linux" {
				return errors.New("rigd runs only on Linux; run this on its machine")
			}
			s.app = a
			if err := s.locate(); err != nil {
				return err
			}
			return do(&s, c.Context())
		}}
	}
	install := command("install", "Write the unit, enable it, and start or restart rigd", (*service).install)
	uninstall := command("uninstall", "Stop the agents and rigd, and remove the unit; the data stays", (*service).uninstall)
	show := command("print", "Print the unit that install would write", (*service).print)
	for _, c := range []*cobra.Command{install, show} {
		c.Flags().StringVar(&s.RunAs, "run-as", "", "the `USER` of a system unit (default the owner of the data directory, or else of the configuration)")
		c.Flags().StringVar(&s.Path, "path", "", "the `PATH` of rigd and its agents (default yours for a user's unit, and the system's otherwise)")
	}
	for _, c := range []*cobra.Command{install, uninstall} {
		c.Flags().BoolVar(&s.force, "force", false, "go on although the unit was edited, and keep a copy of it")
		c.Flags().StringVar(&s.root, "root", "", "look for /etc/systemd below `DIR`, and start or stop nothing")
	}
	parent := group("service", "Run rigd under systemd", install, uninstall, show)
	parent.Long = parent.Short + ".\n\n" + fmt.Sprintf(howToStop, "systemctl")
	parent.PersistentFlags().BoolVar(&s.User, "user", false, "a unit of your own (default, unless you are root)")
	parent.PersistentFlags().BoolVar(&system, "system", false, "a unit of the system (default for root)")
	parent.MarkFlagsMutuallyExclusive("user", "system")
	return parent
}

// service is one unit, and the flags that say what to do with it.
type service struct {
	systemd.Unit
	installation
	app     *app
	root    string
	etc     string // where the unit's manager keeps its configuration
	force   bool
	dataDir string
}

func (s *service) locate() (err error) {
	if s.etc = filepath.Join(s.root, "/etc"); s.User {
		s.etc, err = os.UserConfigDir()
	}
	s.File = filepath.Join(s.etc, "systemd", choose(s.User, "user", "system"), systemd.Name)
	return err
}

// compose settles what the flags left open, and returns the account of a system unit.
func (s *service) compose() (account *user.User, err error) {
	if s.app.target.dataDir != "" {
		return nil, errors.New("a unit takes its data directory from the configuration; set data_dir there, and name the file with --config")
	}
	if s.Config, err = s.app.target.findConfig(); err != nil {
		return nil, err
	}
	if s.dataDir, err = configs.DataDir(s.Config); err != nil {
		return nil, err
	}
	rigd, err := findRigd()
	if err != nil {
		return nil, err
	}
	s.Bin = filepath.Dir(rigd)
	if slices.ContainsFunc(filepath.SplitList(s.Path), func(dir string) bool { return !filepath.IsAbs(dir) }) {
		return nil, errors.New("--path has a directory that is not absolute; write it as in /opt/bin:/usr/bin:/bin")
	}
	if s.User {
		s.Path = cmp.Or(s.Path, ownPath())
	} else if account, err = lookUpAccount(cmp.Or(s.RunAs, ownerOf(s.dataDir), ownerOf(s.Config))); err != nil {
		return nil, err
	} else {
		s.RunAs = account.Username
	}
	if s.Path = cmp.Or(s.Path, systemd.SystemPath); !slices.Contains(filepath.SplitList(s.Path), s.Bin) {
		s.Path += ":" + s.Bin // agents call rigctl
	}
	s.Text, err = s.Render()
	return account, err
}

// ownPath returns this shell's PATH, without what would mean something else in another directory.
func ownPath() string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}

func lookUpAccount(name string) (*user.User, error) {
	lookUp := user.Lookup
	if _, err := strconv.Atoi(name); err == nil {
		lookUp = user.LookupId
	}
	account, err := lookUp(name)
	if err != nil {
		return nil, fmt.Errorf("there is no user %.80q in /etc/passwd; create it, or name another with --run-as", name)
	}
	return account, nil
}

func (s *service) print(context.Context) error {
	if _, err := s.compose(); err != nil {
		return err
	}
	return s.app.show(s.installation, func() { s.app.verbatim(s.Text) })
}

func (s *service) install(ctx context.Context) error {
	account, err := s.compose()
	if err == nil {
		err = s.rehearse(ctx, account)
	}
	if err == nil {
		err = s.write(ctx)
	}
	if err != nil {
		return err
	}
	if err := s.enable(ctx); err != nil {
		return fmt.Errorf("wrote %s, but %w", s.File, err)
	}
	if s.User {
		s.checkLingering(ctx)
	}
	return s.report("Wrote "+s.File+", and enabled it."+choose(s.Started, ` rigd is running; check it with "rigctl doctor".`, ""),
		"Configuration: "+s.Config, "Runs as: "+cmp.Or(s.RunAs, "you"), "PATH of the agents: "+s.Path, "", fmt.Sprintf(howToStop, s.Systemctl()))
}

// rehearse has rigd check the configuration as the unit would run it.
func (s *service) rehearse(ctx context.Context, account *user.User) (err error) {
	environ := []string{"PATH=" + s.Path, "HOME=" + os.Getenv("HOME")}
	if account != nil {
		environ[1] = "HOME=" + account.HomeDir
		if owner := ownerOf(s.dataDir); owner != "" && owner != account.Uid && account.Uid != "0" {
			return fmt.Errorf(`%s does not belong to %s; run "chown -R" on it, or leave out --run-as`, s.dataDir, s.RunAs)
		}
	}
	variables, _ := textfile.ReadEnv(filepath.Join(s.etc, "rig", "rigd.env")) // the unit does without it too
	for name, value := range variables {
		environ = append(environ, name+"="+value)
	}
	if s.Warnings, err = checkAs(ctx, account, environ, filepath.Join(s.Bin, "rigd"), s.Config); err != nil {
		return fmt.Errorf("the unit would not start, so nothing was changed: %w", err)
	}
	if s.RunAs == "root" {
		s.Warnings = append(s.Warnings, `every agent without "user:" will run as root; give each a user, or choose another with --run-as`)
	}
	return nil
}

func (s *service) enable(ctx context.Context) error {
	if s.root != "" {
		return s.systemctl(ctx, "enable", systemd.Name)
	}
	if err := s.systemctl(ctx, "daemon-reload"); err != nil {
		return err
	}
	if err := s.systemctl(ctx, "enable", systemd.Name); err != nil {
		return err
	}
	if conn, err := sock.Dial(ctx, filepath.Join(s.dataDir, sock.Name)); err == nil {
		if _ = conn.Close(); !s.active(ctx) { // its agents are in a login session, and could end with that
			s.Warnings = append(s.Warnings, fmt.Sprintf(`the unit was not started, since a rigd outside it runs on %s; run "rigctl shutdown", and then "%s start rigd"`, s.dataDir, s.Systemctl()))
			return nil
		}
	}
	if err := s.systemctl(ctx, "restart", systemd.Name); err != nil {
		return fmt.Errorf(`%w; "rigctl doctor" and "%s status rigd" say why`, err, s.Systemctl())
	}
	s.Started = true
	return nil
}

func (s *service) uninstall(ctx context.Context) error {
	if _, err := os.Lstat(s.File); err != nil {
		return fmt.Errorf(`there is no unit at %s; for one that came with a package, run "rigctl shutdown" and "%s disable rigd"`, s.File, s.Systemctl())
	}
	if err := s.keepEdits(); err != nil {
		return err
	}
	stopped, err := s.stopEverything(ctx)
	if err == nil {
		err = s.systemctl(ctx, "disable", systemd.Name)
	}
	if err == nil {
		err = os.Remove(s.File)
	}
	if err == nil && s.root == "" {
		err = s.systemctl(ctx, "daemon-reload")
	}
	if err != nil {
		return err
	}
	if !stopped && s.root == "" {
		s.Warnings = append(s.Warnings, `the unit was not running, so agents that it left are still there; to stop them, start rigd and run "rigctl shutdown"`)
	}
	return s.report(choose(stopped, "Stopped the agents and rigd. ", "") + "Removed " + s.File + ". The configuration and the data are untouched.")
}

func (s *service) report(lines ...string) error {
	return s.app.show(s.installation, func() {
		s.app.say("%s", strings.Join(lines, "\n"))
		if s.Kept != "" {
			s.app.say("\nThe edited unit is kept as %s.", s.Kept)
		}
		for _, warning := range s.Warnings {
			s.app.say("\nWarning: %s", warning)
		}
	})
}
