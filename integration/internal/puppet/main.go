// Command puppet is an agent that misbehaves to order. Its arguments are steps,
// which it takes in turn before it goes to sleep.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/rig/rig/rigd/client"
)

const pace = 50 * time.Millisecond

func main() {
	var held [][]byte
	for _, step := range os.Args[1:] {
		switch verb, value, _ := strings.Cut(step, "="); verb {
		case "hold": // MiB
			held = append(held, bytes.Repeat([]byte{1}, must(strconv.Atoi(value))<<20))
		case "spin":
			go spin()
		case "beat":
			rig := must(client.FromEnv())
			go every(func() { _ = rig.Beat(context.Background()) })
		case "notify":
			go every(func() { must(daemon.SdNotify(false, daemon.SdNotifyWatchdog)) })
		case "ignore-term":
			signal.Ignore(syscall.SIGTERM)
		case "serve": // at an address, until the file "hang" appears
			go serve(value)
		case "alone": // with a lock on a file, which shows an overlap with another run
			lockAlone(value)
		case "record": // its life in a file, line by line
			go record(value)
		case "say":
			fmt.Println(value)
		default:
			log.Fatalf("no step %q", step)
		}
	}
	time.Sleep(10 * time.Minute) // bounded, should a test die without cleaning up
	runtime.KeepAlive(held)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func every(do func()) {
	for ; ; time.Sleep(pace) {
		do()
	}
}

func spin() {
	for n := uint64(0); n%2 == 0; {
		n += 2
	}
}

func serve(address string) {
	listener := must(new(net.ListenConfig).Listen(context.Background(), "tcp", address))
	server := http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat("hang"); err == nil {
			<-r.Context().Done()
		}
	})}
	log.Fatal(server.Serve(listener))
}

func lockAlone(path string) {
	fd := must(syscall.Open(path, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_APPEND, 0o666))
	verdict := "alone\n"
	if syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		verdict = "overlap\n"
	}
	must(syscall.Write(fd, []byte(verdict)))
}

func record(path string) {
	f := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
	every(func() { must(fmt.Fprintln(f, os.Getenv("RIG_RUN"))) })
}
