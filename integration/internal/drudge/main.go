// Command drudge is an agent of the soak. It writes all that Rig has acknowledged to it in the file
// $RECORDS/log, a line each: the time, its entity, instance and run, what happened, and to what.
//
//	drudge steady|writer|reader|rover|spender   a service
//	drudge clerk|ticked                         one job
//	drudge find URL                             a reconcile command
//
// A service does its work until $RECORDS/quiet appears. It falls ill as the file $RECORDS/ENTITY.order says.
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/rig/rig/rigd/client"
)

const pace = 500 * time.Millisecond

type drudge struct {
	*client.Client
	dir, entity, run string
	log, lock        *os.File
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if os.Args[1] == "find" {
		find(os.Args[2])
	}
	d := &drudge{Client: must(client.FromEnv()), dir: os.Getenv("RECORDS"), entity: os.Getenv("RIG_ENTITY"), run: os.Getenv("RIG_RUN")}
	d.log, d.Patience = must(os.OpenFile(d.dir+"/log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)), time.Minute
	d.takeLock()
	switch os.Args[1] {
	case "ticked":
		d.note("ticked", os.Getenv("RIG_MESSAGE"))
		return
	case "clerk":
		d.note("got", strings.Join(strings.Fields(string(must(io.ReadAll(os.Stdin)))), "-"), os.Getenv("RIG_MESSAGE"))
		return
	}
	d.settleIn()
	go d.live()
	work := map[string]func(context.Context, string){"steady": func(context.Context, string) {}, "writer": d.write, "reader": d.read, "rover": d.rove, "spender": d.spend}[os.Args[1]]
	for n := 0; ; n++ {
		if _, err := os.Stat(d.dir + "/quiet"); err != nil || os.Args[1] == "reader" {
			work(context.Background(), fmt.Sprint(d.run, "-", n))
		}
		time.Sleep(pace/2 + rand.N(pace))
	}
}

func (d *drudge) note(what string, about ...any) {
	must(fmt.Fprintln(d.log, append([]any{time.Now().UnixMilli(), d.entity, os.Getenv("RIG_INSTANCE"), d.run, what}, about...)...))
}

// takeLock takes that of the instance, which a run finds taken if an earlier one is still there.
func (d *drudge) takeLock() {
	d.lock = must(os.OpenFile(d.dir+"/"+d.entity+"-"+os.Getenv("RIG_INSTANCE")+".lock", os.O_WRONLY|os.O_CREATE, 0o666))
	if fd := int(d.lock.Fd()); syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		d.note("overlap")
		go func() { must(0, syscall.Flock(fd, syscall.LOCK_EX)) }()
	}
}

// settleIn shares the lock with a child that detaches, so that the next run also finds out if that is left.
func (d *drudge) settleIn() {
	d.note("started", os.Getenv("RIG_URL"))
	child := exec.Command("sh", "-c", "sleep 3600 &")
	child.ExtraFiles, child.SysProcAttr = []*os.File{d.lock}, &syscall.SysProcAttr{Setsid: true}
	must(0, child.Run())
}

// live prints and proves its capability, until it is told to fall ill.
func (d *drudge) live() {
	var leaked [][]byte
	prover := must(client.FromEnv())
	for prover.Patience = 0; ; time.Sleep(pace) {
		switch d.takeOrder() {
		case "crash":
			os.Exit(1)
		case "freeze":
			must(0, syscall.Kill(os.Getpid(), syscall.SIGSTOP))
		case "spin":
			for began := time.Now(); time.Since(began) < time.Minute; {
				continue
			}
		case "fall silent":
			for time.Sleep(8 * time.Second); d.takeOrder() != "speak"; {
				time.Sleep(pace)
			}
		case "leak":
			leaked = append(leaked, bytes.Repeat([]byte{1}, 150<<20))
		}
		fmt.Println(strings.Repeat("all is well. ", 80), len(leaked))
		ctx, cancel := context.WithTimeout(context.Background(), pace)
		_ = prover.Prove(ctx, "alive") // the gauge says how that went
		cancel()
	}
}

// takeOrder returns what it has been told to do, if anything.
func (d *drudge) takeOrder() string {
	path := d.dir + "/" + d.entity + ".order"
	order, err := os.ReadFile(path)
	if err == nil {
		must(0, os.Remove(path))
	}
	return string(order)
}

// write sends a message and stores a memory, and now and then does so twice under one key.
func (d *drudge) write(ctx context.Context, text string) {
	ctx = client.WithIdempotencyKey(ctx, text)
	for range 1 + rand.N(4)/3 {
		if _, err := d.Send(ctx, client.NewMessage{To: "reader", Body: text}); err == nil {
			d.note("sent", text)
		}
		if _, err := d.Remember(ctx, client.NewMemory{Entity: "notebook", Text: text}); err == nil {
			d.note("stored", text)
		}
	}
}

func (d *drudge) read(ctx context.Context, _ string) {
	mail, _ := d.Receive(ctx, client.Pickup{Wait: client.Duration(5 * time.Second), Limit: 100})
	var receipts []string
	for _, m := range mail {
		d.note("got", m.Body, m.ID)
		receipts = append(receipts, m.Receipt)
	}
	if len(mail) > 0 && d.Acknowledge(ctx, client.Receipts{Receipts: receipts}) == nil {
		for _, m := range mail {
			d.note("acked", m.ID)
		}
	}
}

// rove writes what cannot be spooled, and notes when it began to.
func (d *drudge) rove(ctx context.Context, text string) {
	began := time.Now().UnixMilli()
	if _, err := d.Remember(ctx, client.NewMemory{Tier: client.Working, Key: "last", Text: text}); err == nil {
		d.note("wrote", began)
	}
}

func (d *drudge) spend(ctx context.Context, _ string) {
	if r, err := d.Reserve(ctx, client.Spending{Money: client.Money{Amount: 1, Unit: "calls"}}); err == nil {
		d.note("spent")
		_, _ = d.Settle(ctx, r.ID, client.Settlement{}) // it counts either way
	} else if client.StatusOf(err) == http.StatusConflict && strings.Contains(err.Error(), "cannot spend") {
		d.note("refused")
		time.Sleep(pace)
	}
}

// find exits 0 if the supplier has the order, 3 if it has not, and 1 if it does not say.
func find(supplier string) {
	response, err := http.Get(supplier + "/find?operation=" + url.QueryEscape(os.Getenv("RIG_OPERATION")))
	must(0, err)
	_ = response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		os.Exit(0)
	case http.StatusNotFound:
		os.Exit(3)
	}
	os.Exit(1)
}
