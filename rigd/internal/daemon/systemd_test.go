package daemon

import (
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/entities"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/watchdog"
)

func TestTheWatchdogIsPingedOnlyWhileTheLoopsTurn(t *testing.T) {
	address := &net.UnixAddr{Name: filepath.Join(t.TempDir(), "n")}
	socket, err := net.ListenUnixgram("unixgram", address)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", address.Name)
	t.Setenv("WATCHDOG_USEC", "3000000")
	m := newServiceManager(zerolog.Nop())

	m.ping(errors.New("stuck"))
	m.ready()
	m.ping(nil)
	for _, want := range []string{"STATUS=", "READY=1", "WATCHDOG=1"} {
		message := make([]byte, 64)
		if n, err := socket.Read(message); err != nil || !strings.HasPrefix(string(message[:n]), want) {
			t.Fatalf("got %q and %v, want %s", message[:n], err, want)
		}
	}
}

func TestALoopThatStopsTickingIsNoticed(t *testing.T) {
	now := time.Now()
	d := &daemon{watchdog: watchdog.New(nil, time.Second), entities: &entities.Host{}, fleet: &fleet.Fleet{}}
	d.nextTick.Store(new(now.Add(time.Hour)))
	if d.turning(now) != nil || d.turning(now.Add(time.Minute)) == nil {
		t.Error("a watchdog that has not ticked for a minute counts as turning, or a fresh one does not")
	}
	if d.nextTick.Store(new(now.Add(-time.Hour))); d.turning(now) == nil {
		t.Error("a main loop that is an hour late counts as turning")
	}
}
