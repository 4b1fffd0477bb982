package telegram

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

const (
	// commandWait bounds how long one command holds up the next, which may be a halt.
	commandWait = 15 * time.Second
	// maxOrderAge keeps an order that waited out an outage from being obeyed when nobody expects it any more.
	maxOrderAge = 10 * time.Minute
	everything  = "*"
)

// deed does a command, given the text that follows its name.
type deed func(v *visit, ctx context.Context, args string) ([]botapi.Span, error)

type command struct {
	name, args, does string
	do               deed
	order            bool // it changes something
}

// Telegram makes a link of each /word in any text, an agent's too, and a tap sends that word alone. So every order needs an argument.
// A link can also send /start with one, which is why that is the greeting, and /run starts an entity.
func commands() []command {
	return []command{
		{"status", "[NAME]", "what is wrong, or all about one entity", (*visit).status, false},
		{"logs", "NAME", "its last lines", (*visit).logs, false},
		{"alerts", "", "what fires, and what is silenced", (*visit).alerts, false},
		{"approvals", "", "what waits for a decision", (*visit).approvals, false},
		{"send", "NAME TEXT", "write to an agent", nil, false},
		{"ack", "ID|*", "stop an alert's repeats", (*visit).acknowledge, true},
		{"silence", "ID|NAME|* TIME [REASON]", "hold back an alert, an entity's or all, as for 2h", (*visit).silence, true},
		{"unsilence", "ID", "end a silence", (*visit).unsilence, true},
		{"restart", "NAME", "restart an entity", control((*client.Client).Restart), true},
		{"stop", "NAME", "stop it", control((*client.Client).Stop), true},
		{"run", "NAME", "start it", control((*client.Client).Start), true},
		{"halt", "NAME|* [REASON]", "halt it, or the fleet", halt((*client.Client).Halt), true},
		{"resume", "NAME|*", "lift a halt", halt((*client.Client).Resume), true},
	}
}

func (c command) usage() string { return strings.TrimSpace("/"+c.name+" "+c.args) + ": " + c.does }

// needs counts the arguments that are not optional.
func (c command) needs() int { return len(strings.Fields(c.args)) - strings.Count(c.args, "[") }

// word cuts the first word off. It is in lower case, since names are, and phones like capitals.
func word(text string) (first, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		text, rest = text[:i], strings.TrimSpace(text[i:])
	}
	return strings.ToLower(text), rest
}

func (v *visit) command(ctx context.Context, m *botapi.Message) ([]botapi.Span, error) {
	name, args := word(m.Text[1:])
	name, _, _ = strings.Cut(name, "@") // the bot's own name, which a client may add
	all := commands()
	i := slices.IndexFunc(all, func(c command) bool { return c.name == name })
	switch age := time.Since(time.Unix(m.Date, 0)); {
	case name == "help" || name == "start":
		return v.help(), nil
	case i < 0:
		var names []string
		for _, c := range all {
			names = append(names, c.name)
		}
		return nil, fmt.Errorf("there is no command %.40q, and /help lists them%s", name, ident.Suggest(name, names))
	case len(strings.Fields(args)) < all[i].needs():
		return say("Write %s.", all[i].usage()), nil
	case all[i].order && age > maxOrderAge:
		return nil, fmt.Errorf("/%s was not done, since it has waited for %s; send it again if you still mean it", name, unit.Duration(age.Round(time.Minute)))
	case name == "send":
		to, text := word(args)
		return v.write(ctx, client.NewMessage{To: to, Body: text, Thread: thread})
	}
	return v.patiently(ctx, all[i].do, args)
}

// patiently does what has no batch for the offset to go with. The key keeps an update that comes again after a crash from acting twice.
func (v *visit) patiently(ctx context.Context, do deed, args string) ([]botapi.Span, error) {
	ctx, cancel := context.WithTimeout(client.WithIdempotencyKey(ctx, fmt.Sprintf("telegram/%d/%d", v.bot.ID, v.update.ID)), commandWait)
	defer cancel()
	answer, err := do(v, ctx, args)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return say("That is taking more than %s. See /status for how far it has come.", unit.Duration(commandWait)), nil
	}
	return answer, err
}

func (v *visit) help() []botapi.Span {
	lines := []string{fmt.Sprintf("You are %s, in the role %s.", v.person.Name, v.person.Role)}
	if v.person.Agent != "" {
		lines = append(lines, "What you write goes to "+v.person.Agent+".")
	}
	lines = append(lines, "A reply to an agent's message goes to that agent.", "")
	for _, c := range commands() {
		lines = append(lines, c.usage())
	}
	return say("%s", strings.Join(lines, "\n"))
}
