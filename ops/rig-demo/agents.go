package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/rig/rig/rigd/client"
)

const (
	reportEvery = 1500 * time.Millisecond
	// An agent with a fault meets it early in its first life, and then rarely enough to be looked at.
	analystFault, archivistFault, laterFault = 4, 2, 60
)

// runAgent is one of the example agents. Each is an ordinary program that knows Rig only by its client.
func runAgent(ctx context.Context, name string) error {
	rig, err := client.FromEnv()
	if err != nil {
		return err
	}
	switch name {
	case "scout":
		return scout(ctx, rig)
	case "counter":
		return counter(ctx, rig)
	case "analyst":
		return serve(ctx, rig, analyse, spin, analystFault)
	case "archivist":
		return serve(ctx, rig, archive, leak, archivistFault)
	}
	return fmt.Errorf("there is no example agent %q", name)
}

func scout(ctx context.Context, rig *client.Client) error {
	for ; ; time.Sleep(reportEvery) {
		load, err := os.ReadFile("/proc/loadavg")
		if err != nil {
			return err
		}
		report := "the load is " + strings.Fields(string(load))[0]
		if _, err := rig.Send(ctx, client.NewMessage{To: "analyst", Body: report}); err != nil {
			return err
		}
		fmt.Println("mailed the analyst:", report)
	}
}

// counter counts the seconds, and goes on from its memory wherever it is started.
func counter(ctx context.Context, rig *client.Client) error {
	notes, err := rig.Recall(ctx, client.MemoryQuery{Tier: client.Working, Key: "count"})
	count := 0
	if err == nil && len(notes.Memories) > 0 {
		count, _ = strconv.Atoi(notes.Memories[0].Text) // a note that someone has overwritten counts as none
		fmt.Println("I remember: my last life had counted to", count)
	}
	for ; err == nil; time.Sleep(time.Second) {
		count++
		if _, err = rig.Remember(ctx, client.NewMemory{Tier: client.Working, Key: "count", Text: strconv.Itoa(count)}); err == nil {
			fmt.Println(count)
		}
	}
	return err
}

// A handler deals with one message, and says what it did.
type handler func(context.Context, *client.Client, client.Message) (string, error)

// serve is the usual shape of an agent: recall where it was, then receive, work,
// remember and acknowledge. Mail that it dies with goes to its replacement.
func serve(ctx context.Context, rig *client.Client, handle handler, fault func(), faultAt int) error {
	notes, err := rig.Recall(ctx, client.MemoryQuery{Tier: client.Working, Key: "handled"})
	if err != nil {
		return err
	}
	handled := 0
	if len(notes.Memories) > 0 {
		handled, _ = strconv.Atoi(notes.Memories[0].Text) // a note that someone has overwritten counts as none
		faultAt = handled + laterFault
		fmt.Printf("I remember: my last life had handled %d messages\n", handled)
	}
	for {
		mail, err := rig.Receive(ctx, client.Pickup{Wait: client.Duration(time.Minute), Limit: 1})
		if err != nil {
			return err
		}
		for _, m := range mail {
			if handled == faultAt {
				fault()
			}
			handled++
			if err := work(ctx, rig, handle, m, handled); err != nil {
				return err
			}
		}
	}
}

func work(ctx context.Context, rig *client.Client, handle handler, m client.Message, handled int) error {
	outcome, err := handle(ctx, rig, m)
	if err != nil {
		return err
	}
	if m.Attempt > 1 {
		outcome += " (my last life died holding this message)"
	}
	fmt.Println(outcome)
	if m.Thread != "" { // someone waits for a reply
		if _, err := rig.Send(ctx, client.NewMessage{To: m.From, Kind: "response", Thread: m.Thread, Body: outcome}); err != nil {
			return err
		}
	}
	if _, err := rig.Remember(ctx, client.NewMemory{Tier: client.Working, Key: "handled", Text: strconv.Itoa(handled)}); err != nil {
		return err
	}
	return rig.Acknowledge(ctx, client.Receipts{Receipts: []string{m.Receipt}})
}

func analyse(ctx context.Context, rig *client.Client, m client.Message) (string, error) {
	finding := fmt.Sprintf("%s said at %s that %s", m.From, m.SentAt.Local().Format(time.TimeOnly), m.Body)
	// With the message's id as the key, a second attempt at it sends nothing twice.
	if _, err := rig.Send(client.WithIdempotencyKey(ctx, m.ID), client.NewMessage{To: "archivist", Body: finding}); err != nil {
		return "", err
	}
	return "mailed the archivist: " + finding, rig.Prove(ctx, "analyse")
}

func archive(ctx context.Context, rig *client.Client, m client.Message) (string, error) {
	_, err := rig.Remember(client.WithIdempotencyKey(ctx, m.ID), client.NewMemory{Text: m.Body, Author: m.From})
	return "wrote a memory: " + m.Body, err
}

// spin looks for an odd number among the even ones.
func spin() {
	fmt.Println("this one needs some thought...")
	for n := uint64(0); n%2 == 0; {
		n += 2
	}
}

// leak fills a cache that is never emptied. It has a ceiling only so that the demo is safe to run.
func leak() {
	fmt.Println("let me cache all of this...")
	for cache := [][]byte{}; ; time.Sleep(100 * time.Millisecond) {
		if len(cache) < 40 {
			cache = append(cache, bytes.Repeat([]byte{1}, 4<<20))
		}
	}
}
