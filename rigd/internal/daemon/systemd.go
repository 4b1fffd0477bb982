package daemon

import (
	"math"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/rs/zerolog"
)

// serviceManager speaks sd_notify to the service manager, if there is one.
type serviceManager struct {
	log       zerolog.Logger
	pingEvery time.Duration // unbounded if the manager keeps no watchdog
	stuck     bool          // for ping alone
}

func newServiceManager(log zerolog.Logger) serviceManager {
	m := serviceManager{log: log, pingEvery: math.MaxInt64}
	if timeout, err := systemd.SdWatchdogEnabled(false); err != nil {
		log.Warn().Err(err).Msg("cannot read the service manager's watchdog settings")
	} else if timeout > 0 {
		m.pingEvery = timeout / 3
	}
	return m
}

// notify leaves NOTIFY_SOCKET set, or later messages would go nowhere. Runs do not inherit it.
func (m *serviceManager) notify(state string) {
	if _, err := systemd.SdNotify(false, state); err != nil {
		m.log.Warn().Err(err).Msg("cannot notify the service manager")
	}
}

// announce also sets the line that "systemctl status" shows, which stays there after rigd has exited.
func (m *serviceManager) announce(state, line string) {
	m.notify("STATUS=" + line)
	m.notify(state)
}

func (m *serviceManager) ready() {
	m.announce(systemd.SdNotifyReady, `A restart or a stop leaves the agents running; "rigctl shutdown" stops everything`)
}

func (m *serviceManager) stopping() {
	m.announce(systemd.SdNotifyStopping, `The agents were left running; to stop them, start this unit and run "rigctl shutdown"`)
}

func (m *serviceManager) shuttingDown() {
	m.announce(systemd.SdNotifyStopping, "Shut down, with its agents")
}

func (m *serviceManager) reloading() {
	m.notify(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
}

// ping tells the manager that rigd works, unless one of its loops is stuck.
func (m *serviceManager) ping(stuck error) {
	if stuck != nil && !m.stuck {
		m.log.Error().Err(stuck).Msg("rigd is stuck")
	}
	if m.stuck = stuck != nil; !m.stuck && m.pingEvery != math.MaxInt64 {
		m.notify(systemd.SdNotifyWatchdog)
	}
}
