package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/rig/rig/rigd/client"
)

const startWait = time.Minute

// daemon is a rigd that the demo started.
type daemon struct {
	bin, dir, url string
	process       *exec.Cmd
	exited        chan struct{}
	rig           *client.Client
}

func startDaemon(ctx context.Context, dir, config string) (*daemon, error) {
	self, err := os.Executable()
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "rig.yaml"), []byte(config), 0o600), os.Symlink(self, filepath.Join(dir, "agent"))); err != nil {
		return nil, err
	}
	bin := filepath.Dir(self)
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().String()
	log, err := os.Create(filepath.Join(dir, "rigd.log"))
	if err = errors.Join(err, free.Close()); err != nil {
		return nil, err
	}
	defer log.Close()
	d := &daemon{bin: bin, dir: dir, url: "http://" + address, exited: make(chan struct{})}
	d.process = exec.Command(filepath.Join(bin, "rigd"), "--config", filepath.Join(dir, "rig.yaml"), "--data-dir", filepath.Join(dir, "data"), "--listen", address)
	// However the demo ends, the daemon gets the signal that stops its agents too.
	d.process.Stderr, d.process.SysProcAttr = log, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGINT}
	if err := d.process.Start(); err != nil {
		return nil, fmt.Errorf(`%w; run "make demo"`, err)
	}
	go func() {
		_ = d.process.Wait() // stop reads the state
		close(d.exited)
	}()
	for deadline := time.After(startWait); ; {
		if token, err := os.ReadFile(filepath.Join(dir, "data", "owner.token")); err == nil {
			d.rig, err = client.New(d.url, string(token))
			return d, err
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-deadline:
		case <-d.exited:
		}
		return nil, errors.Join(errors.New("rigd did not start"), d.stop())
	}
}

// rigctl runs a command against the daemon, with the demo's own output.
func (d *daemon) rigctl(ctx context.Context, args ...string) error {
	command := exec.CommandContext(ctx, filepath.Join(d.bin, "rigctl"), append([]string{"--data-dir", filepath.Join(d.dir, "data")}, args...)...)
	command.Dir, command.Env, command.Stdout, command.Stderr = d.dir, []string{}, os.Stdout, os.Stderr
	return command.Run()
}

func (d *daemon) suggest(commands ...string) {
	fmt.Printf("\nIn another terminal, try:\n\n  export PATH=%q:$PATH RIG_CONFIG=%q\n", d.bin, filepath.Join(d.dir, "rig.yaml"))
	for _, command := range commands {
		fmt.Println("  rigctl", command)
	}
	fmt.Print("\nCtrl-C stops everything.\n\n")
}

func (d *daemon) stop() error {
	_ = d.process.Process.Signal(syscall.SIGINT) // it may have exited
	if <-d.exited; d.process.ProcessState.Success() {
		return nil
	}
	log, _ := os.ReadFile(filepath.Join(d.dir, "rigd.log"))
	return fmt.Errorf("rigd ended with %s:\n%s", d.process.ProcessState, log)
}
