// Command rigd is Rig's daemon: it supervises the agents of one host, and serves
// their memory, their mail and the gauges that prove they work.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/backupfile"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/internal/agentcli"
	"github.com/rig/rig/rigd/internal/backup"
	"github.com/rig/rig/rigd/internal/daemon"
)

const usage = `rigd supervises the agents of one host. It runs in the foreground.

Usage: rigd [flags]

%s
Each flag with a value can also be set as RIGD_ and its name, as in RIGD_DATA_DIR.
SIGHUP reloads. SIGTERM exits and leaves the agents running. SIGINT stops them too.
`

func main() {
	if len(os.Args) > 1 && os.Args[1] == entities.SandboxArgument {
		os.Exit(entities.ServeSandbox(os.Args[2:]))
	}
	if len(os.Args) == 2 && os.Args[1] == daemon.FilePlanArgument {
		if err := fileplan.Serve(os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	if len(os.Args) == 3 && os.Args[1] == agentcli.Argument {
		os.Exit(agentcli.Main(os.Args[2]))
	}
	if len(os.Args) == 4 && os.Args[1] == backupfile.RestoreArgument {
		os.Exit(restore(os.Args[2], os.Args[3]))
	}
	// Before anything slow, since the default action of each is to end the process.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the reader of the log may go away

	settings, err := parse(os.Args[1:])
	if errors.Is(err, pflag.ErrHelp) {
		return
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "rigd: %s; see \"rigd --help\"\n", term.Line(err.Error()))
		os.Exit(2)
	}
	if err := run(settings, signals); err != nil {
		fmt.Fprintln(os.Stderr, "rigd:", term.Text(err.Error()))
		os.Exit(1)
	}
}

// restore answers rigctl, which words the result.
func restore(file, dataDir string) (status int) {
	restored, err := daemon.Restore(context.Background(), file, dataDir)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(restored)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, term.Text(err.Error()))
		return 1
	}
	return 0
}

// parse layers the flags over the environment.
func parse(args []string) (*viper.Viper, error) {
	flags := pflag.NewFlagSet("rigd", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringP("config", "c", "", "the configuration `FILE` (default: $RIG_CONFIG, ./rig.yaml, ~/.config/rig/rig.yaml, /etc/rig/rig.yaml)")
	flags.Bool("check", false, "check the configuration and exit")
	flags.Bool("stop-agents", false, "stop the agents that an earlier rigd left running, without opening a store, and exit")
	flags.String("host", "", "this host's `NAME`, in place of the file's")
	flags.String("data-dir", "", "the data `DIR`, in place of the file's")
	flags.String("listen", "", "the API's loopback `ADDRESS`, in place of the file's")
	flags.String("log-level", "info", "`LEVEL` of rigd's own log: debug, info, warn or error")
	flags.Bool("version", false, "print the version and exit")
	flags.Usage = func() { fmt.Printf(usage, flags.FlagUsages()) }
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q; name the configuration with --config", flags.Arg(0))
	}
	settings := viper.New()
	settings.SetEnvPrefix("rigd")
	settings.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	err := settings.BindPFlags(flags)
	for _, name := range []string{"config", "host", "data-dir", "listen", "log-level"} {
		err = errors.Join(err, settings.BindEnv(name))
	}
	return settings, err
}

func run(settings *viper.Viper, signals <-chan os.Signal) error {
	if settings.GetBool("version") {
		fmt.Println("rigd", release.Version())
		return nil
	}
	log, err := newLog(settings.GetString("log-level"))
	if err != nil {
		return err
	}
	path := settings.GetString("config")
	if path == "" {
		if path, err = configs.Find(); err != nil {
			return err
		}
	}
	load := func() (*configs.Config, error) {
		return configs.Load(path, configs.Overrides{
			Host: settings.GetString("host"), DataDir: settings.GetString("data-dir"), Listen: settings.GetString("listen"),
		})
	}
	config, err := load()
	if err != nil {
		return fmt.Errorf("cannot use the configuration:\n%w", err)
	}
	if settings.GetBool("check") {
		return check(path, config)
	}
	if settings.GetBool("stop-agents") {
		stopped, err := daemon.StopAgents(context.Background(), config)
		if err == nil {
			fmt.Println("Runs that were stopped:", stopped)
		}
		return err
	}
	for _, doubt := range config.Doubts() {
		log.Warn().Msg(doubt)
	}
	return daemon.Run(context.Background(), config, daemon.Options{Load: load, Log: log, Signals: signals})
}

// check warns of what would keep an entity from starting or a backup from being made now. That is no fault
// of the file: a missing program or secret may be there by the time it is needed.
func check(path string, config *configs.Config) error {
	if err := daemon.Check(config); err != nil {
		return err
	}
	private := config.Private()
	for _, spec := range config.Entities {
		if err := entities.Check(spec, os.Environ(), private); err != nil {
			fmt.Fprintf(os.Stderr, "warning: %s could not start now: %s\n", spec.Name, term.Line(err.Error()))
		}
	}
	if config.Backup != nil {
		if err := backup.CheckDir(string(config.Backup.Dir)); err != nil {
			fmt.Fprintf(os.Stderr, "warning: no backup could be made now: backup.dir: %s\n", term.Line(err.Error()))
		}
	}
	for _, doubt := range config.Doubts() {
		fmt.Fprintln(os.Stderr, "warning:", doubt)
	}
	fmt.Printf("%s is valid; entities: %d\n", term.Line(path), len(config.Entities))
	return nil
}

// newLog writes for people on a terminal, and JSON lines anywhere else.
func newLog(level string) (zerolog.Logger, error) {
	least, err := zerolog.ParseLevel(level)
	if err != nil || least < zerolog.DebugLevel || least > zerolog.ErrorLevel {
		return zerolog.Nop(), fmt.Errorf("%.40q is not a log level; use debug, info, warn or error", level)
	}
	var out io.Writer = os.Stderr
	if isatty.IsTerminal(os.Stderr.Fd()) {
		out = zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != ""}
	}
	return zerolog.New(out).Level(least).With().Timestamp().Logger(), nil
}
