package daemon

import (
	"context"
	"fmt"
	"slices"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/telegram"
	"github.com/rig/rig/watchdog"
)

type bot = *telegram.Relay

func checkTelegram(c *configs.Config) error {
	if c.Telegram == nil {
		return nil
	}
	if _, err := botapi.Open(c.Telegram.URL, string(c.Telegram.TokenFile)); err != nil {
		return fmt.Errorf("telegram.token_file: %w", err)
	}
	return nil
}

// people returns those who have an inbox: by a token, or by the bot of any host.
func (d *daemon) people() []string {
	names := append(d.tokens.People(), d.roster.Config().Telegram.Names()...)
	for _, h := range d.fleet.Others() {
		names = append(names, h.People...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// openTelegram refuses no start. A token that cannot be read fails the capability, and leaves the agents to run.
func (d *daemon) openTelegram(context.Context, *configs.Config) error {
	d.bot = telegram.New(telegram.Options{
		Store: d.shared, Agora: d.agora, Roster: d.roster, Recorder: d.recorder, Log: d.Log, HostID: d.fleet.ID(),
		Client: func(person grant.Holder) *client.Client { return d.api.ClientFor(person) },
	})
	return nil
}

// telegramChecks is called with each assignment, and so also tells the relay of a reload.
func (d *daemon) telegramChecks(c *configs.Config) []watchdog.HostCheck {
	if d.bot.Wake(); c.Telegram == nil {
		return nil
	}
	return []watchdog.HostCheck{{Name: "telegram", Look: d.bot.Observe, Outage: d.bot.Outage, Within: telegram.ProofLife}}
}

func (d *daemon) runTelegram(ctx context.Context) { d.bot.Run(d.shared.Fenced(ctx, d.fleet.Fence())) }
