package mesh

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	stdlog "log"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/rs/zerolog"
)

const (
	gossipTimeout = 2 * time.Second
	leaveWait     = 500 * time.Millisecond
	// maxHint keeps a hint within one datagram, and maxQueuedHints a flood of them within bounds.
	maxHint        = 1200
	maxQueuedHints = 1024
)

// Options say who a host is, and where.
type Options struct {
	ID                string // of this member; unlike a name, no other ever has it
	Listen, Advertise netip.AddrPort
	Ring              Ring
	Log               zerolog.Logger
	Now               func() time.Time  // the wall clock, whose skew is measured
	Heed              func(hint []byte) // must not block
}

// Mesh is a host's side of the talk. It is safe for concurrent use.
type Mesh struct {
	*Keys
	opts    Options
	list    *memberlist.Memberlist
	keyring *memberlist.Keyring
	calls   calls
	hints   chan []byte

	mu    sync.Mutex
	fleet string // empty until this host is admitted
	peers map[string]Peer
}

// Peer is what gossip knows of another host.
type Peer struct {
	Alive   bool
	HeardAt time.Time      // zero: not since this rigd started
	Skew    *time.Duration // how far its clock is ahead; nil until it is measured
	node    memberlist.Node
}

// Open takes the host's two ports. It talks to nobody until [Mesh.Admit].
func Open(ctx context.Context, opts Options) (*Mesh, error) {
	m := &Mesh{Keys: newKeys(opts.Ring, opts.Advertise.Addr(), opts.Now), opts: opts, hints: make(chan []byte, maxQueuedHints), peers: map[string]Peer{}}
	config := memberlist.DefaultLANConfig()
	config.Name, config.Logger = opts.ID, stdlog.New(debugLog{opts.Log}, "", 0)
	config.BindAddr, config.BindPort = opts.Listen.Addr().String(), int(opts.Listen.Port())
	config.AdvertiseAddr, config.AdvertisePort = opts.Advertise.Addr().String(), int(opts.Advertise.Port())
	config.TCPTimeout, config.SuspicionMaxTimeoutMult = gossipTimeout, 2
	config.DeadNodeReclaimTime = time.Millisecond // or a host that returns at another address is ignored
	config.EnableCompression = false              // its packets are small, and each would cost a table of 64 KiB
	d := delegate{m}
	config.Delegate, config.Events, config.Alive, config.Ping = d, d, d, d
	var err error
	if m.keyring, err = memberlist.NewKeyring(gossipKeys(opts.Ring), opts.Ring.Uses.derive("gossip")); err != nil {
		return nil, err
	}
	config.Keyring = m.keyring
	if err = m.calls.open(ctx, m.Keys, opts.Listen); err == nil {
		if m.list, err = memberlist.Create(config); err != nil {
			m.calls.close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen for other hosts at %s and the next port: %w; stop what holds them, or change fleet.listen", opts.Listen, err)
	}
	return m, nil
}

func gossipKeys(ring Ring) (keys [][]byte) {
	for _, s := range ring.Knows {
		keys = append(keys, s.derive("gossip"))
	}
	return keys
}

// SetRing puts a ring in force, for gossip and for calls.
func (m *Mesh) SetRing(ring Ring) error {
	m.set(ring)
	m.calls.reconnect(m.Keys)
	var errs []error
	for _, key := range gossipKeys(ring) {
		errs = append(errs, m.keyring.AddKey(key))
	}
	errs = append(errs, m.keyring.UseKey(ring.Uses.derive("gossip")))
	for _, key := range slices.Clone(m.keyring.GetKeys()) {
		if !slices.ContainsFunc(gossipKeys(ring), func(known []byte) bool { return slices.Equal(known, key) }) {
			errs = append(errs, m.keyring.RemoveKey(key))
		}
	}
	return errors.Join(errs...)
}

// Admit lets the host gossip with the others of a fleet, and with no others.
func (m *Mesh) Admit(fleet string) {
	m.mu.Lock()
	known := m.fleet == fleet
	m.fleet = fleet
	m.mu.Unlock()
	if !known {
		_ = m.list.UpdateNode(gossipTimeout) // it has nobody to tell yet
	}
}

// Meet exchanges state with the hosts at these addresses. A partition does not heal unless this is repeated.
func (m *Mesh) Meet(addresses []string) {
	var meetings sync.WaitGroup
	for _, address := range addresses {
		meetings.Go(func() { _, _ = m.list.Join([]string{address}) }) // who answered shows in Peer
	}
	meetings.Wait()
}

// Peer returns what is known of the member with this id.
func (m *Mesh) Peer(id string) Peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.peers[id]
}

// Heard notes that a member has just answered a call.
func (m *Mesh) Heard(id string) { m.update(id, func(p *Peer) { p.HeardAt = time.Now() }) }

func (m *Mesh) update(id string, change func(*Peer)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.peers[id]
	change(&p)
	m.peers[id] = p
}

// Hint sends a short message to every living member, or drops it. It does not block.
func (m *Mesh) Hint(hint []byte) {
	if len(hint) <= maxHint {
		select {
		case m.hints <- hint:
		default:
		}
	}
}

// Run sends hints until ctx ends.
func (m *Mesh) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case hint := <-m.hints:
			for _, node := range m.living() {
				_ = m.list.SendBestEffort(&node, hint)
			}
		}
	}
}

func (m *Mesh) living() (nodes []memberlist.Node) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, p := range m.peers {
		if p.Alive && id != m.opts.ID {
			nodes = append(nodes, p.node)
		}
	}
	return nodes
}

// Leave tells the others that this host is going, and not just restarting.
func (m *Mesh) Leave() { _ = m.list.Leave(leaveWait) } // if they do not hear it, they notice

// Close gives up the ports.
func (m *Mesh) Close() {
	_ = m.list.Shutdown()
	m.calls.close()
}

// delegate takes memberlist's calls. It holds a lock of its own during them, so they must not call it back.
type delegate struct{ *Mesh }

func (d delegate) NodeMeta(int) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return []byte(d.fleet)
}

func (d delegate) NotifyAlive(n *memberlist.Node) error {
	if fleet := string(d.NodeMeta(0)); n.Name != d.opts.ID && (fleet == "" || string(n.Meta) != fleet) {
		return errors.New("it is not of this fleet")
	}
	return nil
}

func (d delegate) NotifyJoin(n *memberlist.Node) {
	d.update(n.Name, func(p *Peer) { p.Alive, p.HeardAt, p.node = true, time.Now(), *n })
}

func (d delegate) NotifyUpdate(n *memberlist.Node) { d.NotifyJoin(n) }

func (d delegate) NotifyLeave(n *memberlist.Node) {
	d.update(n.Name, func(p *Peer) { p.Alive, p.Skew = false, nil })
}

func (d delegate) AckPayload() []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(d.opts.Now().UnixNano()))
}

// NotifyPingComplete takes the peer to have read its clock halfway through the round trip.
func (d delegate) NotifyPingComplete(n *memberlist.Node, roundTrip time.Duration, payload []byte) {
	if len(payload) >= 8 {
		skew := time.Unix(0, int64(binary.BigEndian.Uint64(payload))).Sub(d.opts.Now().Add(-roundTrip / 2))
		d.update(n.Name, func(p *Peer) { p.HeardAt, p.Skew = time.Now(), &skew })
	}
}

func (d delegate) NotifyMsg(hint []byte)         { d.opts.Heed(hint) }
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}

// debugLog takes a library's log. Anyone who can reach a port can fill it, so it is for debugging only.
type debugLog struct{ zerolog.Logger }

func (l debugLog) Write(p []byte) (int, error) {
	l.Debug().Str("detail", strings.TrimSpace(string(p))).Msg("mesh")
	return len(p), nil
}
