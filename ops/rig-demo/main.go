// Command rig-demo runs a small fleet of example agents under a real rigd, in a
// temporary directory, and tells what happens to them. It is also the agents.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/rig/rig/rigd/client"
)

//go:embed rig.yaml
var config []byte

const startWait = time.Minute

func main() {
	runtime.LockOSThread() // the daemon's parent-death signal fires when the thread that started it ends
	var err error
	if filepath.Base(os.Args[0]) == "agent" && len(os.Args) == 2 {
		err = runAgent(context.Background(), os.Args[1])
	} else {
		life := flag.Duration("for", 10*time.Minute, "end after this long")
		flag.Parse()
		err = demo(*life)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig-demo:", err)
		os.Exit(1)
	}
}

func demo(life time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	ctx, end := context.WithTimeout(ctx, life)
	defer end()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "rig-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "rig.yaml"), config, 0o600), os.Symlink(self, filepath.Join(dir, "agent"))); err != nil {
		return err
	}
	d, err := startDaemon(ctx, filepath.Dir(self), dir)
	if err != nil {
		return err
	}
	go func() {
		<-d.exited // as after "rigctl shutdown"
		end()
	}()
	narrate(ctx, d)
	if err := d.stop(); err != nil {
		return err
	}
	fmt.Println("\nThe agents and the daemon are stopped, and", dir, "is removed.")
	return nil
}

// daemon is a rigd that the demo started.
type daemon struct {
	bin, dir, url string
	process       *exec.Cmd
	exited        chan struct{}
	rig           *client.Client
}

func startDaemon(ctx context.Context, bin, dir string) (*daemon, error) {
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

func (d *daemon) stop() error {
	_ = d.process.Process.Signal(syscall.SIGINT) // it may have exited
	if <-d.exited; d.process.ProcessState.Success() {
		return nil
	}
	log, _ := os.ReadFile(filepath.Join(d.dir, "rigd.log"))
	return fmt.Errorf("rigd ended with %s:\n%s", d.process.ProcessState, log)
}
