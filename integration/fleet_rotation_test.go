package integration

import (
	"strings"
	"syscall"
	"testing"
)

type ring struct{ Uses, Wants string }

func (h *host) ring() ring {
	return decode[struct{ Ring ring }](h.t, []byte(h.read("data/fleet.json"))).Ring
}

// rotating returns the result of a rotation once it has begun on other.
func (h *host) rotating(other *host) <-chan error {
	before, result := other.ring().Wants, make(chan error, 1)
	go func() { result <- h.rig.RotateSecret(h.t.Context()) }()
	eventually(h.t, other.name+" has the new secret", func() bool { return other.ring().Wants != before })
	return result
}

func awaitResult(t *testing.T, result <-chan error) error {
	t.Helper()
	eventually(t, "the rotation returns", func() bool { return len(result) > 0 })
	return <-result
}

func TestFleetRotationTakesInAHostThatJoinsMeanwhileAndYieldsToALaterOne(t *testing.T) {
	alpha, beta, gamma := loneHost(t, "alpha", `entities: []`), loneHost(t, "beta", `entities: []`), loneHost(t, "gamma", `entities: []`)
	for _, h := range []*host{alpha, beta, gamma} {
		h.program = binary("plain/rigd")
		h.start()
	}
	alpha.ctl("fleet", "init")
	beta.join(alpha)
	old := alpha.ring().Uses

	join := gamma.command("rigctl", "fleet", "join", strings.TrimSpace(alpha.ctl("fleet", "invite")))
	check(t, join.Start())
	defer func() { _, _ = join.Process.Kill(), join.Wait() }()
	eventually(t, "gamma is accepted", func() bool { return strings.Contains(gamma.read("data/fleet.json"), old) })
	gamma.signal(syscall.SIGSTOP)
	first := alpha.rotating(beta)
	beta.signal(syscall.SIGSTOP) // which keeps the rotation open
	gamma.signal(syscall.SIGCONT)
	eventually(t, "gamma has the new secret", func() bool { return gamma.ring().Wants == alpha.ring().Wants })
	beta.signal(syscall.SIGCONT)
	check(t, awaitResult(t, first))
	for _, h := range []*host{alpha, beta, gamma} {
		if strings.Contains(h.read("data/fleet.json"), old) {
			t.Errorf("%s still holds the old secret", h.name)
		}
	}

	alpha.awaitVoters(3, 3)
	second := alpha.rotating(gamma)
	third := beta.rotating(gamma)
	refused(t, awaitResult(t, second), 409, "a later rotation")
	check(t, awaitResult(t, third))
}
