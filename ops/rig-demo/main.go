// Command rig-demo runs example agents under real daemons, in a temporary
// directory, and tells what happens to them. It is also the agents.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

//go:embed rig.yaml
var config string

func main() {
	runtime.LockOSThread() // a daemon's parent-death signal fires when the thread that started it ends
	var err error
	if filepath.Base(os.Args[0]) == "agent" && len(os.Args) == 2 {
		err = runAgent(context.Background(), os.Args[1])
	} else {
		life := flag.Duration("for", 10*time.Minute, "end after this long")
		fleet := flag.Bool("fleet", false, "show three hosts, and the loss of one")
		if flag.Parse(); *fleet {
			err = demo(*life, threeHosts)
		} else {
			err = demo(*life, oneHost)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig-demo:", err)
		os.Exit(1)
	}
}

// demo runs a story in a directory of its own, until it is interrupted or its time is up.
func demo(life time.Duration, story func(ctx context.Context, dir string) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	ctx, end := context.WithTimeout(ctx, life)
	defer end()
	dir, err := os.MkdirTemp("", "rig-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := story(ctx, dir); err != nil {
		return err
	}
	fmt.Println("\nEverything is stopped, and", dir, "is removed.")
	return nil
}

func oneHost(ctx context.Context, dir string) error {
	d, err := startDaemon(ctx, dir, config)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancel(ctx)
	go func() {
		<-d.exited // as after "rigctl shutdown"
		end()
	}()
	narrate(ctx, d)
	return d.stop()
}
