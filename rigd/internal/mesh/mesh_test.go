package mesh

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/internal/store/storetest"
)

// Hosts step in any order, on marks that may be out of date, and are told of the new secret at any time.
func TestHostsUnderstandEachOtherAtEveryStepOfARotation(t *testing.T) {
	old, next := NewSecret(), NewSecret()
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		rings := slices.Repeat([]Ring{RingOf(old)}, 3)
		shown := slices.Repeat([]Marks{rings[0].Marks()}, 3)
		for step := 0; slices.ContainsFunc(rings, func(r Ring) bool { return !r.Settled() || r.Uses != next }); step++ {
			switch i := random.IntN(3); random.IntN(3) {
			case 0:
				rings[i].Wants = next
			case 1:
				rings[i] = rings[i].Next(shown)
			default:
				shown[i] = rings[i].Marks()
			}
			for i := range rings {
				if !rings[i].Marks().Understands(rings[(i+1)%3].Marks()) || step > 1000 {
					t.Fatalf("seed %d, step %d: %+v", seed, step, rings)
				}
			}
		}
	}
}

func TestACertificateRenewsItselfLongBeforeItExpires(t *testing.T) {
	now := time.Now()
	keys := newKeys(RingOf(NewSecret()), netip.MustParseAddr("127.0.0.1"), func() time.Time { return now })
	shown := func() tls.ConnectionState {
		return tls.ConnectionState{PeerCertificates: []*x509.Certificate{keys.certificate().Leaf}}
	}
	first := shown()
	for range 40 {
		if now = now.AddDate(0, 1, 0); keys.verify(shown()) != nil || keys.certificate().Leaf.NotAfter.Sub(now) < certificateLife/2 {
			t.Fatalf("at %s it ends at %s: %v", now, keys.certificate().Leaf.NotAfter, keys.verify(shown()))
		}
	}
	if keys.verify(first) == nil {
		t.Error("the first certificate is still accepted")
	}
}

type testHost struct {
	*Mesh
	address string
	hints   chan string
}

func startMesh(t *testing.T, id, fleet string, secret Secret, ahead time.Duration) testHost {
	h := testHost{address: storetest.Loopback() + ":27421", hints: make(chan string, 100)}
	address := netip.MustParseAddrPort(h.address)
	var err error
	if h.Mesh, err = Open(t.Context(), Options{
		ID: id, Listen: address, Advertise: address, Ring: RingOf(secret), Log: zerolog.Nop(),
		Now: func() time.Time { return time.Now().Add(ahead) }, Heed: func(hint []byte) { h.hints <- string(hint) },
	}); err != nil {
		t.Fatal(err)
	}
	h.Admit(fleet)
	var loops sync.WaitGroup
	loops.Go(func() { h.Run(t.Context()) })
	loops.Go(func() { h.Serve(t.Context(), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})) })
	t.Cleanup(func() { loops.Wait(); h.Close() })
	return h
}

func call(ctx context.Context, client *http.Client, to testHost, path string) (int, error) {
	defer client.CloseIdleConnections()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, URL(to.address)+path, nil)
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func TestOnlyHostsOfOneFleetWithOneSecretHearEachOther(t *testing.T) {
	secret := NewSecret()
	alpha, beta := startMesh(t, "alpha", "ours", secret, 0), startMesh(t, "beta", "ours", secret, time.Hour)
	foreign, stranger := startMesh(t, "foreign", "theirs", secret, 0), startMesh(t, "stranger", "ours", NewSecret(), 0)
	alpha.Meet([]string{foreign.address, stranger.address})
	for deadline := time.Now().Add(time.Minute); alpha.Peer("beta").Skew == nil; time.Sleep(50 * time.Millisecond) {
		if alpha.Meet([]string{beta.address}); time.Now().After(deadline) {
			t.Fatal("alpha never measured the clock of beta")
		}
	}
	if skew := *alpha.Peer("beta").Skew; (skew - time.Hour).Abs() > time.Second {
		t.Errorf("a clock that is an hour ahead is measured as %s", skew)
	}
	if alpha.Hint([]byte("mail")); <-beta.hints != "mail" || alpha.Peer("foreign").Alive || alpha.Peer("stranger").Alive || foreign.Peer("alpha").Alive {
		t.Error("the hint changed, or a host of another fleet or secret was let in")
	}

	if status, err := call(t.Context(), alpha.Client(), beta, "/v1/entities"); status != http.StatusOK {
		t.Errorf("a call within the fleet got %d, %v", status, err)
	}
	for name, client := range map[string]*http.Client{"a stranger": stranger.Client(), "another fleet's invitation": PinnedClient(stranger.Pin())} {
		if _, err := call(t.Context(), client, alpha, OpenPath); !errors.Is(err, ErrStranger) {
			t.Errorf("%s got %v", name, err)
		}
	}
	for path, want := range map[string]int{OpenPath: http.StatusOK, "/v1/entities": http.StatusServiceUnavailable} {
		if status, err := call(t.Context(), PinnedClient(alpha.Pin()), alpha, path); status != want {
			t.Errorf("a host that is only invited got %d, %v from %s", status, err, path)
		}
	}
}
