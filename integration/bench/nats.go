package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/rig/rig/internal/store/storetest"
)

// natsClient speaks as much of the NATS protocol as a request takes, which keeps a peer's library out of go.mod.
type natsClient struct {
	conn  net.Conn
	in    *bufio.Reader
	inbox string
}

func dialNATS(address, inbox string) *natsClient {
	c := &natsClient{inbox: inbox}
	until("NATS listens", func() bool {
		c.conn, _ = net.Dial("tcp", address)
		return c.conn != nil
	})
	c.in = bufio.NewReader(c.conn)
	must(fmt.Fprintf(c.conn, "CONNECT {\"verbose\": false}\r\nSUB %s 1\r\n", inbox))
	return c
}

// request returns the subject to which its answer wants a reply.
func (c *natsClient) request(subject, body string) (replyTo string, err error) {
	if _, err := fmt.Fprintf(c.conn, "PUB %s %s %d\r\n%s\r\n", subject, c.inbox, len(body), body); err != nil {
		return "", err
	}
	for {
		line, err := c.in.ReadString('\n')
		switch words := strings.Fields(line); {
		case err != nil || words[0] == "-ERR":
			return "", fmt.Errorf("%s: %w", line, err)
		case words[0] == "PING":
			must(io.WriteString(c.conn, "PONG\r\n"))
		case words[0] == "MSG":
			answer := make([]byte, must(strconv.Atoi(words[len(words)-1]))+len("\r\n"))
			if _, err = io.ReadFull(c.in, answer); strings.Contains(string(answer), `"error"`) {
				err = fmt.Errorf("%s: %s", subject, answer)
			}
			return words[3], err
		}
	}
}

// nats gives each client a consumer of one work queue. It waits for each publish and each acknowledgement to be confirmed.
func (b *bench) nats() {
	if !installed("nats-server") {
		return
	}
	defer endAll()
	dir, address := must(os.MkdirTemp(b.root, "")), storetest.Loopback()+":24222"
	write(dir+"/nats.conf", "listen: \""+address+"\"\njetstream: {store_dir: data, sync_interval: always}\n")
	if command(dir, "nats-server", "-t", "-c", "nats.conf").Run() != nil {
		fmt.Fprintln(os.Stderr, "this nats-server cannot sync every write, so its row is left out; that takes 2.10")
		return
	}
	launch(dir, "nats-server", "-c", "nats.conf")
	var all []*natsClient
	for i := range clients {
		if all = append(all, dialNATS(address, "reply."+inbox(i))); i == 0 {
			must(all[0].request("$JS.API.STREAM.CREATE.mail", `{"name": "mail", "subjects": ["mail.*"], "storage": "file", "retention": "workqueue"}`))
		}
		must(all[i].request("$JS.API.CONSUMER.DURABLE.CREATE.mail."+inbox(i),
			fmt.Sprintf(`{"stream_name": "mail", "config": {"durable_name": %q, "ack_policy": "explicit", "filter_subject": "mail.%[1]s"}}`, inbox(i))))
	}
	theirs := func(i int) error {
		var ack string
		_, err := all[i].request("mail."+inbox(i), payload())
		if err == nil {
			ack, err = all[i].request("$JS.API.CONSUMER.MSG.NEXT.mail."+inbox(i), "1")
		}
		if err == nil {
			_, err = all[i].request(ack, "+ACK")
		}
		return err
	}
	row{work: "Send, receive and acknowledge, by 32 clients", unit: "/s", peer: "NATS JetStream", target: 1, more: true}.
		print(b.inTurns(rate(b.start(b.newDaemon(), "", true).roundTrip), rate(theirs)))
}
