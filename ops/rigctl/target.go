package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/sock"
	"github.com/rig/rig/rigd/client"
)

// patience is short, since a person would rather hear that the daemon is away.
const patience = 500 * time.Millisecond

var errNotRunning = errors.New("no rigd is running")

// target is which daemon to call. A flag outranks the environment.
type target struct {
	config, dataDir, context string
	local                    bool   // the daemon that was chosen is on this machine
	bySocket                 bool   // and was looked for by its files
	dir                      string // its data directory, if it was
}

func (t *target) addFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&t.config, "config", "c", "", "use the local daemon that runs on this configuration `FILE`")
	flags.StringVar(&t.dataDir, "data-dir", "", "use the local daemon that runs on this data `DIR`")
	flags.StringVar(&t.context, "context", "", "use the saved context with this `NAME`")
}

func (t *target) connect() (*client.Client, error) {
	chosen, err := t.choose()
	if err != nil {
		return nil, err
	}
	rig, err := chosen.connect()
	if err != nil {
		return nil, err
	}
	// A script that an agent runs should outlast a restart of the daemon, as the agent does.
	if os.Getenv("RIG_RUN") == "" {
		rig.Patience = patience
	}
	return rig, nil
}

func (t *target) choose() (c savedContext, err error) {
	c = savedContext{URL: os.Getenv("RIG_URL"), Token: os.Getenv("RIG_TOKEN")}
	switch {
	case t.config != "" || t.dataDir != "" || t.context == localContext:
	case t.context == "" && c.URL != "" && c.Token == "":
		return c, errors.New("RIG_URL is set and RIG_TOKEN is not; set both, or neither to use this machine's daemon")
	case t.context == "" && c.URL != "":
		t.local = !strings.HasPrefix(c.URL, "https:") // the client allows nothing else beyond loopback
		return c, nil
	case t.context != "" || os.Getenv("RIG_CONFIG") == "":
		saved, err := readContexts()
		if err != nil {
			return c, err
		} else if name := cmp.Or(t.context, saved.Current); name != "" {
			return saved.get(name)
		}
	}
	t.local, t.bySocket = true, true
	c.URL, c.Token, err = t.socket(c.Token)
	return c, err
}

// socket returns the socket of this machine's daemon, with its owner token unless another is given.
func (t *target) socket(token string) (address, secret string, err error) {
	dir, err := t.findDataDir()
	if err != nil {
		return "", "", err
	}
	t.dir = dir
	socket := filepath.Join(dir, sock.Name)
	if _, err := os.Stat(socket); errors.Is(err, fs.ErrNotExist) {
		return "", "", fmt.Errorf("%w on %s; start it, or name another with --config, --data-dir or RIG_URL", errNotRunning, dir)
	}
	if token == "" {
		text, err := os.ReadFile(filepath.Join(dir, "owner.token"))
		if err != nil {
			return "", "", fmt.Errorf("cannot read the owner token: %w; run as rigd's user, or set RIG_URL and RIG_TOKEN", err)
		}
		token = string(text)
	}
	return "unix://" + socket, token, nil
}

// findConfig returns the absolute path of the file that a rigd started here would read.
func (t *target) findConfig() (path string, err error) {
	if path = cmp.Or(t.config, os.Getenv("RIGD_CONFIG")); path == "" {
		if path, err = configs.Find(); err != nil {
			return "", err
		}
	}
	return filepath.Abs(path)
}

func (t *target) findDataDir() (string, error) {
	if t.dataDir != "" {
		return t.dataDir, nil
	}
	if dir := os.Getenv("RIGD_DATA_DIR"); dir != "" && t.config == "" {
		return dir, nil
	}
	if path, err := t.findConfig(); err == nil { // without one, a running daemon may still be found below
		return configs.DataDir(path)
	}
	switch dirs := runningDaemons(); len(dirs) {
	case 0:
		return "", errors.New(`found no rigd on this machine; write a configuration with "rigctl init" and start rigd, or set RIG_URL and RIG_TOKEN`)
	case 1:
		return dirs[0], nil
	default:
		return "", fmt.Errorf("several daemons are running; choose one with --data-dir: %s", strings.Join(dirs, ", "))
	}
}

// awaitExit returns when the local daemon has let go of its data directory, so that the next command can move that.
func (t *target) awaitExit(ctx context.Context) error {
	const wait = time.Minute
	for deadline := time.Now().Add(wait); locked(filepath.Join(t.dir, sock.LockName)); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) || ctx.Err() != nil {
			return fmt.Errorf("the agents are stopped, but a rigd still has %s", t.dir)
		}
	}
	return nil
}
