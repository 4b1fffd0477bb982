package keeper

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/sock"
)

func TestAKeeperThatIsSlowToStartItsRunIsNotTakenForASpare(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	site, err := Open(t.TempDir(), "/nonexistent")
	must(err)
	defer site.Close()
	must(os.WriteFile(site.path("run", ".record"), nil, 0o600))
	var listener net.Listener
	must(sock.Via(site.path("run", ".sock"), func(address string) (err error) {
		listener, err = net.Listen("unix", address)
		return err
	}))
	defer listener.Close()
	defer time.AfterFunc(adoptWait+200*time.Millisecond, func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Write((&wire.Status{Version: wire.Version, Label: "ada", Ended: true}).Append(nil))
			_ = conn.Close()
		}
	}).Stop()

	found, err := site.Find(t.Context())
	must(err)
	defer found[0].Detach()
	if label := found[0].Status().Label; label != "ada" {
		t.Errorf("its label is %q", label)
	}
}
