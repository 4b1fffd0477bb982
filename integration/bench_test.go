package integration

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

// BenchmarkWake times a send, from before its request to the first instruction of the run that it starts,
// beside one durable send and one start of the same program.
func BenchmarkWake(b *testing.B) {
	dir, address := b.TempDir(), storetest.Loopback()+":27420"
	config := "listen: " + address + "\nentities: [{name: ada, mode: on-demand, command: [date, +%s%N], caps: {runs_per_hour: off}}, {name: bob, mode: external}]"
	need(b, os.WriteFile(dir+"/rig.yaml", []byte(config), 0o600))
	daemon := exec.Command(binary("plain/rigd"), "--config", dir+"/rig.yaml")
	daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT}
	need(b, daemon.Start())
	defer func() {
		need(b, daemon.Process.Signal(syscall.SIGINT))
		need(b, daemon.Wait())
	}()
	var token []byte
	for deadline := time.Now().Add(patience); len(token) == 0 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		token, _ = os.ReadFile(dir + "/data/owner.token")
	}
	rig, err := client.New("http://"+address, string(token))
	need(b, err)
	defer rig.Close()
	for i := range 1000 {
		_, err := rig.Remember(b.Context(), client.NewMemory{Entity: "ada", Text: "the report of day " + strconv.Itoa(i) + " was sent on time"})
		need(b, err)
	}

	var wakes, floors []time.Duration
	for b.Loop() {
		time.Sleep(150 * time.Millisecond) // it is idle again
		began := time.Now()
		id, err := rig.Send(b.Context(), client.NewMessage{To: "ada", Body: "was the report sent?"})
		need(b, err)
		sent, err := rig.Reply(b.Context(), id, patience)
		need(b, err)
		started, err := strconv.ParseInt(sent.Reply.Body, 10, 64)
		need(b, err)
		wakes, began = append(wakes, time.Unix(0, started).Sub(began)), time.Now()
		_, err = rig.Send(b.Context(), client.NewMessage{To: "bob", Body: "was the report sent?"})
		need(b, cmp.Or(err, exec.Command("date").Run()))
		floors = append(floors, time.Since(began))
	}
	slices.Sort(wakes)
	slices.Sort(floors)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(wakes[len(wakes)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(wakes[len(wakes)*99/100].Seconds()*1000, "p99-ms")
	b.ReportMetric(float64(wakes[len(wakes)/2])/float64(floors[len(floors)/2]), "ratio")
}

func need(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
