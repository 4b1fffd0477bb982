package configs

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/internal/weburl"
)

func checkHost(s *section, c *Config) {
	if !checkRequired(s, "", reflect.ValueOf(Config{TLS: c.TLS, Store: c.Store, Loom: c.Loom, Bridge: c.Bridge, Accounts: c.Accounts, Telegram: c.Telegram, Backup: c.Backup})) {
		return
	}
	s.check("host", ident.CheckName(c.Host))
	if host, err := splitAddress(c.Listen); err != nil {
		s.check("listen", err)
	} else if !isLoopback(host) {
		s.fail("listen", "%s is not a loopback address, and tokens would cross the network in the clear; "+
			"keep listen on 127.0.0.1, and serve other machines with tls: {listen, cert_file, key_file}", c.Listen)
	}
	if c.TLS != nil {
		_, err := splitAddress(c.TLS.Listen)
		s.check("tls.listen", err)
	}
	checkStore(s, c.Store.Rqlite)
	checkFleet(s, c.Fleet, c.Store.Rqlite)
	checkLoom(s, c.Loom)
	checkAccounts(s, c.Accounts)
	checkConsole(s, c)
	checkBackup(s, c)
	for i, rule := range c.Bridge {
		s.check(item("bridge", i)+".topic", ident.CheckName(rule.Topic))
		for j, pattern := range rule.Events {
			_, err := event.Matching(pattern)
			s.check(item(item("bridge", i)+".events", j), err)
		}
	}
}

// checkRequired reports each required key under v that has no value.
func checkRequired(s *section, key string, v reflect.Value) (ok bool) {
	before := len(*s.problems)
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			checkRequired(s, item(key, i), v.Index(i))
		}
	case reflect.Struct:
		fields := fieldsOf(v.Type())
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			field, value := fields[name], v.FieldByIndex(fields[name].Index)
			if field.Tag.Get("required") != "" && (value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0) {
				s.fail(join(key, name), "this key is required; add it (%s)", strings.TrimSuffix(field.Tag.Get("doc"), "."))
			}
			checkRequired(s, join(key, name), value)
		}
	default:
	}
	return len(*s.problems) == before
}

func splitAddress(address string) (host string, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("%.80q is not an address; write HOST:PORT, as in 127.0.0.1:7420", address)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", fmt.Errorf("%.20q is not a port; use a number from 1 to 65535", port)
	}
	return host, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

func checkEntities(sections []*section, entities []Entity) {
	index, instances := map[string]int{}, 0
	for i, e := range entities {
		s := sections[i]
		if !checkRequired(s, "", reflect.ValueOf(e)) {
			continue
		}
		if first, twice := index[e.Name]; twice {
			at := sections[first].places["name"]
			s.fail("name", "this name is already used at %s:%d; rename one, or use instances for copies", at.file, at.line)
		}
		index[e.Name] = i
		if instances += e.Instances; instances > maxInstances && instances-e.Instances <= maxInstances {
			s.fail("instances", "a host runs at most %d instances in all; use more hosts", maxInstances)
		}
		checkEntity(s, e)
	}
	checkOrder(sections, entities, index)
	checkNeeds(sections, entities, index)
}

func checkEntity(s *section, e Entity) {
	s.check("name", ident.CheckName(e.Name))
	if e.Name == ident.Owner || e.Name == "rigd" {
		s.fail("name", "this name is Rig's own; choose another")
	}
	if e.Mode != External && (len(e.Process.Command) == 0 || e.Process.Command[0] == "") {
		s.fail("command", `there is no command; add one, as in command: [python3, agent.py], or set mode: external`)
	}
	checkEnvironment(s, e.Process)
	checkHosts(s, e)
	if e.Restart.Cooldown > e.Restart.MaxCooldown {
		s.fail("restart.max_cooldown", "%s is less than the cooldown of %s; raise it", e.Restart.MaxCooldown, e.Restart.Cooldown)
	}
	if e.Wedge.SilentFor > 0 && len(e.Wedge.Progress) == 0 {
		s.fail("wedge.progress", "with nothing counted as progress, silent_for would end every run; list beat, output or notify")
	}
	if e.Wedge.Probe != nil {
		checkProbe(s, "wedge.probe", e, e.Wedge.Probe.Probe)
	}
	for i, text := range e.Grants {
		_, err := grant.Parse(text)
		s.check(item("grants", i), err)
	}
	checkCapabilities(s, e)
	checkGovernance(s, e)
	checkWork(s, e)
	checkSandbox(s, e)
}

func checkEnvironment(s *section, p Process) {
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		s.check("env."+name, textfile.CheckVariable(name))
	}
	for i, name := range p.PassEnv {
		s.check(item("pass_env", i), textfile.CheckVariable(name))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		s.check("secrets."+name, textfile.CheckVariable(name))
		if _, both := p.Env[name]; both {
			s.fail("secrets."+name, "env sets this variable too; remove one")
		}
	}
}

func checkProbe(s *section, key string, e Entity, p Probe) {
	kinds := 0
	if p.HTTP != "" {
		kinds++
		_, err := weburl.Parse(p.HTTP, "http://127.0.0.1:8080/health")
		s.check(key+".http", err)
	}
	if p.TCP != "" {
		kinds++
		_, err := splitAddress(p.TCP)
		s.check(key+".tcp", err)
	}
	if len(p.Exec) > 0 {
		kinds++
	}
	if p.Model {
		if kinds++; !e.IsNative() {
			s.fail(key+".model", "only a native entity has an endpoint to ask; use http")
		}
	}
	if kinds != 1 {
		s.fail(key, "a probe needs exactly one of http, tcp, exec and model, and this has %d", kinds)
	}
}

// checkOrder refuses an "after" that could never be satisfied.
func checkOrder(sections []*section, entities []Entity, index map[string]int) {
	done := map[string]bool{}
	var visit func(i int, path []string)
	visit = func(i int, path []string) {
		e := entities[i]
		if done[e.Name] {
			return
		}
		path = append(path, e.Name)
		for j, name := range e.After {
			switch next, known := index[name]; {
			case !known:
				sections[i].fail(item("after", j), "there is no entity %.80q; declare it or remove it here%s",
					name, ident.Suggest(name, slices.Collect(maps.Keys(index))))
			case entities[next].Instances == 0:
				sections[i].fail(item("after", j), "%s has no process to wait for; remove it here", name)
			case entities[next].Movable():
				sections[i].fail(item("after", j), "an order of starts holds on one host, and %s can move; remove it here", name)
			case slices.Contains(path, name):
				sections[i].fail(item("after", j), "these entities wait for each other: %s -> %s; break the cycle",
					strings.Join(path[slices.Index(path, name):], " -> "), name)
			default:
				visit(next, path)
			}
		}
		done[e.Name] = true
	}
	for i := range entities {
		visit(i, nil)
	}
}
