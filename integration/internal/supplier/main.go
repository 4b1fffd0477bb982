// Command supplier is an outside service with a ledger of its own, and its clients.
//
//	supplier serve ADDRESS LEDGER   takes orders, and repeats one as often as it is asked to
//	supplier order ADDRESS ID       exits 0 if the order was confirmed
//	supplier find ADDRESS ID        exits 0 if the ledger has the order, and 3 if it has not
//
// The first attempt at an order gets no reply: one whose id starts with "lost" is dropped
// before it is committed, and any other after.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"slices"
	"strings"
)

func main() {
	verb, address, argument := os.Args[1], os.Args[2], os.Args[3]
	if verb == "serve" {
		serve(address, argument)
	}
	conn := must(new(net.Dialer).DialContext(context.Background(), "tcp", address))
	must(fmt.Fprintln(conn, verb, argument))
	if reply := must(bufio.NewReader(conn).ReadString('\n')); reply == "no\n" {
		os.Exit(3)
	}
	fmt.Println("order", argument, "is in the ledger")
}

func serve(address, path string) {
	listener := must(new(net.ListenConfig).Listen(context.Background(), "tcp", address))
	ledger := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|os.O_SYNC, 0o600))
	for tried := map[string]bool{}; ; {
		conn := must(listener.Accept())
		var verb, id string
		_, _ = fmt.Fscanln(conn, &verb, &id)
		switch known := slices.Contains(strings.Fields(string(must(os.ReadFile(path)))), id); {
		case verb == "find":
			_, _ = fmt.Fprintln(conn, map[bool]string{true: "yes", false: "no"}[known])
		case tried[id]:
			must(fmt.Fprintln(ledger, id))
			_, _ = fmt.Fprintln(conn, "yes")
		case !strings.HasPrefix(id, "lost"):
			must(fmt.Fprintln(ledger, id))
			fallthrough
		default:
			tried[id] = true
		}
		_ = conn.Close()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
