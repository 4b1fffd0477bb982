package daemon

import (
	"context"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/watchdog"
)

type bot struct{}

// people returns those who have an inbox: by a token, or by the bot of any host.
func (d *daemon) people() []string { return d.tokens.People() }

func checkTelegram(*configs.Config) error                             { return nil }
func (d *daemon) openTelegram(context.Context, *configs.Config) error { return nil }
func (d *daemon) telegramChecks(*configs.Config) []watchdog.HostCheck { return nil }
func (d *daemon) runTelegram(context.Context)                         {}
