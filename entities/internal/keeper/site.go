package keeper

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/proc"
	"github.com/rig/rig/internal/sock"
)

const (
	recordBytes = 4 << 10
	// spareDelay keeps the making of a spare off the CPU while an agent is starting.
	spareDelay = 100 * time.Millisecond
	// adoptWait is how long a keeper that is found has to speak, before its record speaks for it.
	adoptWait = 2 * time.Second
	// unlabelledWait is how much longer one has that has no record. A spare goes with its rigd, so this one may be
	// starting a run, which must not pass for none. No lease is renewed meanwhile.
	unlabelledWait = 3 * time.Second
)

// Site is a run directory, and the keepers that belong to it.
type Site struct {
	dir, program, boot string

	life      context.Context //nolint:containedctx // bounds the goroutines of keepers, which outlive any call
	end       context.CancelFunc
	listeners sync.WaitGroup
	spare     chan *Keeper
	restock   chan struct{}
}

// Open prepares to run keepers from program, and keeps one started ahead of need
// so that a restart costs only the agent's own exec.
func Open(dir, program string) (*Site, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	fd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return nil, fmt.Errorf("cannot use pidfds (%w); Rig needs Linux 5.3 or later", err)
	}
	_ = unix.Close(fd)
	// A descriptor that rigd's own parent leaked must not be held open by keepers, which outlive both.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) // an old kernel lacks the call
	s := &Site{dir: dir, program: program, boot: proc.Boot(), spare: make(chan *Keeper, 1), restock: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancel(context.Background())
	s.listeners.Go(s.stockSpare)
	return s, nil
}

// Close waits for the site's goroutines. Every keeper must be done or detached.
func (s *Site) Close() {
	s.end()
	s.listeners.Wait()
}

func (s *Site) path(run, extension string) string { return filepath.Join(s.dir, run+extension) }

// NotifyAddress returns where a run's notify socket goes. A path suits more
// clients, but another user cannot reach one in the data directory.
func (s *Site) NotifyAddress(run string, otherUser bool) string {
	if path := s.path(run, ".n"); len(path) <= sock.MaxPath && !otherUser {
		return path
	}
	return "@rig/" + run
}

// Forget removes a run's files. Call it once the run's end is stored.
func (s *Site) Forget(run string) {
	for _, extension := range []string{".n", ".sock", ".record"} {
		_ = os.Remove(s.path(run, extension)) // what is left is found, and forgotten, at the next start
	}
}

// New returns a keeper that waits for [Keeper.Start], and will outlive rigd.
func (s *Site) New() (*Keeper, error) {
	defer nudge(s.restock)
	select {
	case k := <-s.spare:
		if p, ok := proc.Read(k.process.Pid); ok && !p.Dead() && !p.Stopped() && !k.IsDone() {
			return k, nil
		}
		s.Discard(k)
	default:
	}
	return s.spawn(wire.KeepRun)
}

// NewProbe returns a keeper that leaves no files, and ends its run if rigd dies.
func (s *Site) NewProbe() (*Keeper, error) { return s.spawn(wire.KeepProbe) }

// IsDone reports whether [Keeper.Done] is closed.
func (k *Keeper) IsDone() bool {
	select {
	case <-k.done:
		return true
	default:
		return false
	}
}

func (s *Site) stockSpare() {
	for {
		select {
		case <-s.life.Done():
			select {
			case k := <-s.spare:
				s.Discard(k)
			default:
			}
			return
		case <-s.restock:
		}
		if time.Sleep(spareDelay); len(s.spare) == 0 && len(s.restock) == 0 {
			if k, err := s.spawn(wire.KeepRun); err == nil { // New meets the same error, and reports it
				s.spare <- k
			}
		}
	}
}

// Discard ends a keeper that was never started.
func (s *Site) Discard(k *Keeper) {
	k.Detach()
	_ = k.process.Kill()
	_, _ = k.process.Wait()
	s.Forget(k.Run)
}

func (s *Site) spawn(mode string) (*Keeper, error) {
	k := s.newKeeper(ident.New())
	files, err := s.filesFor(k, mode)
	defer func() {
		for _, f := range files {
			_ = f.Close()
		}
	}()
	if err == nil {
		k.process, err = os.StartProcess(s.program, []string{"rig-keeper", mode, k.Run}, &os.ProcAttr{
			Dir: "/", Files: slices.Concat(files[:1], files[:1], files),
			// Each setting turns off a part of the Go runtime that costs memory, and that one thread does not need.
			Env: []string{"GOMAXPROCS=1", "GOGC=25", "GODEBUG=containermaxprocs=0,asyncpreemptoff=1,profstackdepth=0"},
			Sys: &syscall.SysProcAttr{Setsid: true}, // out of reach of the terminal's signals
		})
	}
	if err != nil {
		k.Detach()
		s.Forget(k.Run)
		return nil, fmt.Errorf("cannot start a keeper: %w", err)
	}
	s.listeners.Go(func() { k.listen(s.life) })
	return k, nil
}

// filesFor connects k, and returns /dev/null and the descriptors that wire names.
func (s *Site) filesFor(k *Keeper, mode string) (files []*os.File, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if files = append(files, null); err != nil {
		return files, err
	}
	ours := os.NewFile(uintptr(pair[0]), "keeper")
	defer ours.Close()
	files = append(files, os.NewFile(uintptr(pair[1]), "rigd"))
	if k.conn, err = net.FileConn(ours); err != nil || mode == wire.KeepProbe {
		return files, err
	}
	record, err := os.OpenFile(s.path(k.Run, ".record"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return files, err
	}
	_ = unix.Fallocate(int(record.Fd()), 0, 0, recordBytes) // on a full disk the run starts without a record
	listener, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return append(files, record), err
	}
	return append(files, os.NewFile(uintptr(listener), "listener"), record), sock.Via(s.path(k.Run, ".sock"), func(address string) error {
		return errors.Join(unix.Bind(listener, &unix.SockaddrUnix{Name: address}), unix.Listen(listener, 16))
	})
}

func (s *Site) readRecord(run string) (wire.Status, error) {
	f, err := os.Open(s.path(run, ".record"))
	if err != nil {
		return wire.Status{}, err
	}
	defer f.Close()
	return wire.ReadStatus(f)
}

// Find returns the runs that an earlier rigd left, alive or ended. Call it before [Site.New].
func (s *Site) Find(ctx context.Context) ([]*Keeper, error) {
	entries, err := os.ReadDir(s.dir)
	var found []*Keeper
	for _, entry := range entries {
		if run, ok := strings.CutSuffix(entry.Name(), ".record"); ok {
			found = append(found, s.newKeeper(run))
		}
	}
	errs := make([]error, len(found))
	var wg sync.WaitGroup
	for i, k := range found {
		wg.Go(func() { errs[i] = s.adopt(ctx, k) })
	}
	wg.Wait()
	if err = errors.Join(append(errs, err)...); err != nil {
		for _, k := range found {
			k.Detach()
		}
		return nil, err
	}
	nudge(s.restock)
	return found, nil
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Site) adopt(ctx context.Context, k *Keeper) error {
	k.status, _ = s.readRecord(k.Run) // empty for a spare, or after a full disk
	if k.status.Version > wire.Version {
		return fmt.Errorf("run %s belongs to a newer version of Rig; upgrade rigd", k.Run)
	}
	conn, err := sock.Dial(ctx, s.path(k.Run, ".sock"))
	if err != nil && !errors.Is(err, unix.ECONNREFUSED) && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("cannot reach the keeper of run %s: %w", k.Run, err) // it may be alive, so it must not be replaced
	}
	if err != nil {
		s.listeners.Go(func() { k.conclude(s.life, false) })
	} else {
		k.conn = conn
		s.listeners.Go(func() { k.listen(s.life) })
	}
	if !k.answers(adoptWait) && k.Status().Label == "" {
		thaw(k.Run)
		k.answers(unlabelledWait)
	}
	return nil
}

// answers reports whether the keeper speaks or ends in time.
func (k *Keeper) answers(within time.Duration) bool {
	select {
	case <-k.heard:
	case <-k.done:
	case <-time.After(within):
		return false
	}
	return true
}

// thaw continues the keeper of a run, if a signal has stopped it. Without a record, only its arguments tell which it is.
func thaw(run string) {
	for _, p := range proc.All() {
		if p.Stopped() && p.HasArguments(wire.KeepRun, run) {
			_ = p.Signal(unix.SIGCONT)
		}
	}
}
