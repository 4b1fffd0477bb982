package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// serveCrudely speaks MCP by hand, to misbehave as no library would. Its tools are look and erase,
// and the argument "do" of a call may be:
//
//	drop    close the output, and live on
//	retire  answer, and exit when the next call has come, without reading it
//	babble  likewise, but print a line that is not JSON, and live on
//	ask     answer that more input is required
//	busy    answer with the error code that a library gives a closed connection
//	flood   send more pings than a pipe holds answers to, answer, and then neither read nor heed TERM
func serveCrudely() {
	for requests := json.NewDecoder(os.Stdin); ; {
		var r struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		if requests.Decode(&r) != nil {
			return
		}
		answer := func(member string) { fmt.Printf(`{"jsonrpc": "2.0", "id": %s, %s}`+"\n", r.ID, member) }
		switch {
		case r.ID == nil:
		case r.Method == "initialize":
			answer(`"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "crude", "version": "1"}}`)
		case r.Method == "tools/list":
			answer(`"result": {"tools": [{"name": "look", "inputSchema": {"type": "object"}}, {"name": "erase", "inputSchema": {"type": "object"}}]}`)
		case r.Method == "tools/call":
			note(r.Params.Name, string(r.Params.Arguments))
			misbehave(do(r.Params.Arguments), answer)
		default:
			answer(`"error": {"code": -32601, "message": "no such method"}`)
		}
	}
}

func misbehave(how string, answer func(member string)) {
	pid := fmt.Sprintf(`"result": {"content": [{"type": "text", "text": "pid %d"}]}`, os.Getpid())
	switch how {
	case "drop":
		_ = os.Stdout.Close()
		time.Sleep(time.Hour)
	case "retire", "babble":
		answer(pid)
		for ready := 0; ready < 1; { // a signal interrupts it
			ready, _ = unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, -1)
		}
		if how == "babble" {
			fmt.Println("shutting down")
			time.Sleep(time.Hour)
		}
		os.Exit(0)
	case "ask":
		answer(`"result": {"resultType": "input_required", "inputRequests": {}}`)
	case "busy":
		answer(`"error": {"code": -32004, "message": "busy"}`)
	case "flood":
		signal.Ignore(syscall.SIGTERM, syscall.SIGPIPE)
		for n := range 100 {
			fmt.Printf(`{"jsonrpc": "2.0", "id": "%04000d", "method": "ping"}`+"\n", n)
		}
		answer(pid)
		time.Sleep(time.Hour)
	default:
		answer(pid)
	}
}
