package configs

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/weburl"
)

const maxModels = 8

// Role is a kind of work for a model.
type Role string

// The roles.
const (
	Reply     Role = "reply"
	Classify  Role = "classify"
	Summarise Role = "summarise"
	Embed     Role = "embed"
)

// Model is a model behind an OpenAI-compatible endpoint. That of an agent CLI has only a name.
type Model struct {
	URL         string   `yaml:"url" doc:"The base URL, as in http://127.0.0.1:11434/v1."`
	Name        string   `yaml:"name" required:"true" doc:"The model's name there."`
	KeyFile     Path     `yaml:"key_file" doc:"The file that holds the API key, if one is needed."`
	Timeout     Duration `yaml:"timeout" min:"100ms" max:"30m" doc:"For one call. Default: 2m."`
	Roles       []Role   `yaml:"roles" enum:"reply,classify,summarise,embed" doc:"What it is used for. Default: all but embed."`
	AllowRemote bool     `yaml:"allow_remote" doc:"Fall back on it although it is not at a loopback or private address. Default: false."`
	Prices      *Prices  `yaml:"prices" doc:"What its tokens cost. Default: the entity's prices, or else nothing for a local model."`

	KeyVariable string `yaml:"-"` // holds the key in a run
}

func (m *Model) preset() { m.Timeout = Duration(2 * time.Minute) }

// isLocal reports whether the model is at a loopback or private address. A name other than localhost could lead anywhere.
func (m Model) isLocal() bool {
	u, err := url.Parse(m.URL)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return isLoopback(u.Hostname()) || ip.IsPrivate()
}

func (m Model) has(role Role) bool {
	return slices.Contains(m.Roles, role) || len(m.Roles) == 0 && role != Embed
}

// Models are in order of preference. One may be written without the list, and a CLI's as its name.
type Models []Model

// Name returns that of the first, or "".
func (all Models) Name() string {
	if len(all) == 0 {
		return ""
	}
	return all[0].Name
}

// For returns the models that may be tried for a role, in order. If none has it, those that reply stand in, unless it is to embed.
func (all Models) For(role Role) (chosen Models) {
	for _, m := range all {
		if m.has(role) && (chosen == nil || m.isLocal() || m.AllowRemote) {
			chosen = append(chosen, m)
		}
	}
	if chosen == nil && role != Reply && role != Embed {
		return all.For(Reply)
	}
	return chosen
}

// doubts names the remote models that no role can reach.
func (all Models) doubts(of string) (doubts []string) {
	reached := slices.Concat(all.For(Reply), all.For(Classify), all.For(Summarise), all.For(Embed))
	for _, m := range all {
		if !slices.ContainsFunc(reached, func(r Model) bool { return r.URL == m.URL && r.Name == m.Name }) {
			doubts = append(doubts, fmt.Sprintf("%s never falls back on the model %q, which is remote; give that allow_remote: true, or remove it", of, m.Name))
		}
	}
	return doubts
}

func checkModels(s *section, key string, all Models) {
	if len(all) > maxModels {
		s.fail(key, "the list holds at most %d; remove some", maxModels)
		return
	}
	for i, m := range all {
		at := s.itemOrWhole(key, i)
		// The URL is never shown, since it may hold a password.
		switch u, err := weburl.Parse(m.URL, "http://127.0.0.1:11434/v1"); {
		case m.URL == "":
			s.fail(at, `there is no url; write it as in {url: "http://127.0.0.1:11434/v1", name: qwen3}`)
		case err != nil:
			s.check(at+".url", err)
		case u.User != nil || u.RawQuery != "":
			s.fail(at+".url", "a login or a query does not belong in the URL; put the key in a file, and name that in key_file")
		}
		if m.Prices != nil {
			checkPrices(s, at+".prices")
		}
	}
}

func checkPrices(s *section, key string) {
	if !s.has(key+".input") || !s.has(key+".output") {
		s.fail(key, "give both input and output, in US dollars for a million tokens")
	}
}

// complete gives cached tokens the price of the others, unless they have their own.
func (p *Prices) complete(s *section, key string) {
	if p != nil && !s.has(key+".cached_input") {
		p.CachedInput = p.Input
	}
	if p != nil && !s.has(key+".cache_write") {
		p.CacheWrite = p.Input
	}
}

func isModelName(name string) bool {
	return !strings.HasPrefix(name, "-") && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' })
}
