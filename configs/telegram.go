package configs

import (
	"slices"

	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
)

const maxPeople = 100

// Telegram is a bot, and those who may use it.
type Telegram struct {
	TokenFile Path     `yaml:"token_file" required:"true" doc:"The file that holds the bot's token. Read again at each reload."`
	URL       string   `yaml:"url" doc:"The Bot API's server, by https or on loopback. Default: https://api.telegram.org."`
	People    []Person `yaml:"people" doc:"Who may use the bot. Everyone else is ignored."`
}

// Person is a Telegram user's standing in Rig.
type Person struct {
	ID     int        `yaml:"id" required:"true" min:"1" max:"4503599627370496" doc:"Their numeric Telegram user id, which a telegram.refused event shows once they have written to the bot."`
	Name   string     `yaml:"name" required:"true" doc:"Their name in events and in mail."`
	Role   grant.Role `yaml:"role" required:"true" enum:"owner,operator,watcher" doc:"owner, operator or watcher."`
	Agents []string   `yaml:"agents" doc:"The names that they may write to, in which * stands for any text. Default: all."`
	Agent  string     `yaml:"agent" doc:"Who gets a message that names nobody."`
}

func (t *Telegram) preset() { t.URL = botapi.DefaultURL }
func (p *Person) preset()   { p.Agents = []string{grant.Everything} }

// Names returns those of the people who have an inbox. A nil Telegram has none.
func (t *Telegram) Names() (names []string) {
	if t == nil {
		return nil
	}
	for _, p := range t.People {
		if p.Role != grant.Watcher {
			names = append(names, p.Name)
		}
	}
	return names
}

// MayWrite reports whether name is among the person's agents.
func (p Person) MayWrite(name string) bool {
	return slices.ContainsFunc(p.Agents, func(pattern string) bool {
		return grant.Holder{Grants: []grant.Grant{{Verb: grant.Mail, Target: pattern}}}.Has(grant.Mail, name)
	})
}

func checkTelegram(s *section, c *Config) {
	if c.Telegram == nil {
		return
	}
	s.check("telegram.url", botapi.CheckURL(c.Telegram.URL))
	people := c.Telegram.People
	if len(people) > maxPeople {
		s.fail("telegram.people", "a bot serves at most %d; give the others tokens", maxPeople)
		return
	}
	for i, p := range people {
		if p.ID == 0 || p.Name == "" || p.Role == "" {
			continue // reported as required
		}
		key := item("telegram.people", i)
		if slices.ContainsFunc(people[:i], func(other Person) bool { return other.ID == p.ID || other.Name == p.Name }) {
			s.fail(key, "this id or this name is listed twice; give each person one entry")
		}
		if slices.ContainsFunc(c.Entities, func(e Entity) bool { return e.Name == p.Name }) || p.Name == "rigd" || p.Name == ident.Owner && p.Role != grant.Owner {
			s.fail(key+".name", "%q is an entity's name, or Rig's own; choose another", p.Name)
		}
		checkPerson(s, key, p)
	}
}

func checkPerson(s *section, key string, p Person) {
	s.check(key+".name", ident.CheckName(p.Name))
	for i, pattern := range p.Agents {
		_, err := grant.Parse(string(grant.Mail) + ":" + pattern)
		s.check(item(key+".agents", i), err)
	}
	switch {
	case p.Role == grant.Watcher && (p.Agent != "" || s.has(key+".agents")):
		s.fail(key+".role", "a watcher cannot write to agents; make them an operator, or remove agent and agents")
	case p.Agent != "" && !p.MayWrite(p.Agent):
		s.fail(key+".agent", "%.80q is not among their agents; add it there", p.Agent)
	case p.Agent != "":
		s.check(key+".agent", ident.CheckName(p.Agent))
	}
}
