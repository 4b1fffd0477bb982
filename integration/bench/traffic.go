package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

const (
	clients  = 32
	loadTime = 3 * time.Second
	samples  = 300
)

// payload has 200 bytes, and a word of its own.
func payload() string { return rand.Text() + strings.Repeat(" the order has shipped", 8)[:174] }

func inbox(i int) string { return fmt.Sprint("e", i) }

// daemon is a rigd with an external entity for each client.
type daemon struct {
	dir, ip string
	rig     *client.Client
}

func (b *bench) newDaemon() *daemon {
	return &daemon{dir: must(os.MkdirTemp(b.root, "")), ip: storetest.Loopback()}
}

// start takes more settings, and the entities unless another host has them.
func (b *bench) start(d *daemon, settings string, entities bool) *daemon {
	config := "listen: " + d.ip + ":27420\n" + settings + "defaults: {mode: external, inbox: {max_messages: 10000000, max_bytes: 1GiB}}\nentities:\n"
	for i := 0; entities && i < clients; i++ {
		config += "- name: " + inbox(i) + "\n"
	}
	write(d.dir+"/rig.yaml", config)
	write(d.dir+"/secret", strings.Repeat("s", 32))
	launch(d.dir, b.bin+"/rigd", "--config", "rig.yaml")
	until("rigd has a token", func() bool { return read(d.dir+"/data/owner.token") != "" })
	d.rig = must(client.New("http://"+d.ip+":27420", read(d.dir+"/data/owner.token")))
	until("rigd takes mail", func() bool { return d.roundTrip(0) == nil })
	return d
}

func (d *daemon) send(i int) error {
	_, err := d.rig.Send(context.Background(), client.NewMessage{To: inbox(i), Body: payload()})
	return err
}

func (d *daemon) remember(i int) error {
	_, err := d.rig.Remember(context.Background(), client.NewMemory{Entity: inbox(i), Text: payload()})
	return err
}

// take receives one message, and returns when it had it.
func (d *daemon) take(i int) (time.Time, error) {
	mail, err := d.rig.Receive(context.Background(), client.Pickup{Entity: inbox(i), Limit: 1, Wait: client.Duration(time.Minute)})
	at := time.Now()
	if len(mail) == 0 {
		return at, cmp.Or(err, errors.New("no mail came"))
	}
	return at, d.rig.Acknowledge(context.Background(), client.Receipts{Entity: inbox(i), Receipts: []string{mail[0].Receipt}})
}

func (d *daemon) roundTrip(i int) error {
	err := d.send(i)
	if err == nil {
		_, err = d.take(i)
	}
	return err
}

// rate returns a measurement of how often a second the clients together can do something.
func rate(do func(client int) error) func() float64 {
	return func() float64 {
		var done atomic.Int64
		var group sync.WaitGroup
		failures, began := make([]error, clients), time.Now()
		for i := range clients {
			group.Go(func() {
				for ; time.Since(began) < loadTime && failures[i] == nil; done.Add(1) {
					failures[i] = do(i)
				}
			})
		}
		group.Wait()
		check(cmp.Or(failures...))
		return float64(done.Load()) / time.Since(began).Seconds()
	}
}

// wake compares the time from before a send until its waiting reader has it, to that of a send that nobody waits for.
func wake(work string, sender, reader *daemon) {
	var wakes, writes []float64
	for range samples {
		var had time.Time
		var err error
		var waiting sync.WaitGroup
		waiting.Go(func() { had, err = reader.take(0) })
		time.Sleep(20 * time.Millisecond)
		began := time.Now()
		check(sender.send(0))
		waiting.Wait()
		check(err)
		wakes = append(wakes, milliseconds(had.Sub(began)))
		time.Sleep(20 * time.Millisecond)
		began = time.Now()
		check(sender.send(1))
		writes = append(writes, milliseconds(time.Since(began)))
	}
	row{work: work, unit: " ms", peer: "one durable send", target: 4}.print(quantile(wakes, 0.99), quantile(writes, 0.99))
}

func (b *bench) writes(where string, d *daemon, straight direct) {
	const peer = "straight to the store"
	row{work: "Sends by 32 clients, " + where, unit: "/s", peer: peer, target: 1.5, more: true}.print(b.inTurns(rate(d.send), rate(straight.send)))
	row{work: "Memories by 32 clients, " + where, unit: "/s", peer: peer, target: 1.5, more: true}.print(b.inTurns(rate(d.remember), rate(straight.remember)))
}

func (b *bench) embedded() {
	defer endAll()
	d := b.start(b.newDaemon(), "", true)
	wake("From a send to its waiting reader, p99", d, d)
	straight := openEmbedded(d.dir + "/straight.db")
	defer straight.close()
	b.writes("embedded", d, straight)
}

func (b *bench) rqlite() {
	program := cmp.Or(os.Getenv("RQLITED"), "rqlited")
	if !installed(program) {
		return
	}
	defer endAll()
	cluster := must(storetest.StartCluster(program, 3))
	defer cluster.Stop()
	leader, first, second := must(cluster.Find("Leader")).URL, b.newDaemon(), b.newDaemon()
	for i, d := range []*daemon{first, second} {
		b.start(d, fmt.Sprintf("host: h%d\nstore: {rqlite: {urls: [%s]}}\nfleet: {listen: '%s:27421', join: ['%s:27421'], secret_file: secret}\n", i, leader, d.ip, first.ip), i == 0)
	}
	wake("From a send to a reader on another host, p99", first, second)
	straight := openRqlite(leader)
	defer straight.close()
	b.writes("three nodes", first, straight)
}

func (b *bench) size() {
	small, large := b.atRest(b.rig, agents, false, idleTime), b.atRest(b.rig, 10*agents, false, idleTime)
	each := func(what, unit string, large, small float64) {
		row{work: what + " for each of 2,000 agents", unit: unit, peer: "of 200", target: 1.5}.print(large/(10*agents), small/agents)
	}
	each("Time to start", " ms", large.up, small.up)
	each("Time in a status", " ms", large.status, small.status)
	each("Idle CPU", " ms/s", large.cpu, small.cpu)
	each("PSS", " MiB", large.daemon+large.keeper*10*agents, small.daemon+small.keeper*agents)

	defer endAll()
	cost := func(stored int) func() float64 {
		d := b.newDaemon()
		fill(d.dir+"/data/shared.db", stored)
		perSecond := rate(b.start(d, "", true).roundTrip)
		return func() float64 { return 1e6 / perSecond() }
	}
	row{work: "The host's time for each round trip of 32 clients, with 1,000,000 messages waiting", unit: " µs", peer: "with 100,000", target: 1.5}.
		print(b.inTurns(cost(1_000_000), cost(100_000)))
}

// fill makes a store whose inboxes, those of the clients, have a backlog.
func fill(path string, messages int) {
	write(path, "")
	d := openEmbedded(path)
	defer d.close()
	const step = 50_000
	for from := 0; from < messages; from += step {
		if err := d.stores[0].Commit(store.Patiently(context.Background()), store.SQL(`WITH RECURSIVE n (i) AS (SELECT ? UNION ALL SELECT i + 1 FROM n LIMIT ?)
			INSERT INTO messages (id, recipient, sender, kind, thread, priority, about, run, trace, hops, sent_at, bytes, max_attempts, body)
			SELECT printf('%026d', i), 'e' || (i % ?), 'owner', 'request', '', 0, '', '', printf('%032d', i), 1, ?, 200, 5, ? FROM n`, from, step, clients, time.Now(), payload())); err != nil {
			log.Panic(err)
		}
	}
}
