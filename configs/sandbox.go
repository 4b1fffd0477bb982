package configs

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// Sandbox confines all that is executed for an entity.
type Sandbox struct {
	ReadOnly []Path        `yaml:"read_only" doc:"Files and directories that it may read, besides the system's programs and dir."`
	Writable []Path        `yaml:"writable" doc:"Files and directories that it may change. dir is read-only unless it is listed here."`
	Network  bool          `yaml:"network" doc:"Share the host's network, loopback included. Rig's API is reachable either way. Default: off."`
	Limits   SandboxLimits `yaml:"limits" doc:"Resource limits, which it cannot raise."`
}

// SandboxLimits are the kernel's resource limits. Zero leaves one as rigd has it.
type SandboxLimits struct {
	Processes int   `yaml:"processes" min:"32" max:"4194304" off:"true" doc:"Processes and threads in the sandbox together. Not for root. Default: off."`
	OpenFiles int   `yaml:"open_files" min:"16" max:"1073741816" off:"true" doc:"Descriptors of each process. Default: off."`
	FileSize  Bytes `yaml:"file_size" min:"1KiB" off:"true" doc:"The size to which any one file may be written. Default: off."`
	Memory    Bytes `yaml:"memory" min:"16MiB" off:"true" doc:"Private writable memory of each process, and the size of each private directory such as /tmp. Default: off."`
}

// SystemPaths is what programs need in order to run, where it exists. /etc is not
// shown whole, since it also holds keys and password hashes, which root could read.
func SystemPaths() []string {
	paths := []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}
	for name := range strings.FieldsSeq(`alternatives ld.so.cache passwd group nsswitch.conf hosts resolv.conf gai.conf services protocols
		localtime timezone os-release mime.types terminfo ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates
		pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf pki/ca-trust crypto-policies`) {
		paths = append(paths, "/etc/"+name)
	}
	return paths
}

// Within reports whether p is dir or lies below it, going by their names alone.
func (p Path) Within(dir Path) bool {
	return p == dir || strings.HasPrefix(string(p), strings.TrimSuffix(string(dir), string(filepath.Separator))+string(filepath.Separator))
}

// Files returns the files from which the process gets its variables.
func (p Process) Files() []Path {
	return slices.Concat(p.EnvFiles, slices.Sorted(maps.Values(p.Secrets)))
}

// Private is what a host keeps from its sandboxes.
type Private struct {
	DataDir     Path
	Secrets     []Path // the host's own, those of webhooks, and the directory of backups
	EntityFiles []Path // each is for the entities that name it
	Sources     Sources
}

// Sources is where a configuration came from. Whoever can write there can undo a sandbox.
type Sources struct {
	Files       []Path
	IncludeDirs []Path // in which a new file may match a pattern
}

// Private returns what sandboxes must not see. others are entities of the fleet that the file does not declare.
func (c *Config) Private(others ...Entity) Private {
	p := Private{DataDir: c.DataDir, Secrets: []Path{c.Fleet.SecretFile, Path(ContextsFile())}, Sources: c.Sources}
	p.Secrets = append(p.Secrets, c.Alerts.Notices.Files()...)
	if c.TLS != nil {
		p.Secrets = append(p.Secrets, c.TLS.KeyFile)
	}
	if c.Telegram != nil {
		p.Secrets = append(p.Secrets, c.Telegram.TokenFile)
	}
	if c.Backup != nil {
		p.Secrets = append(p.Secrets, c.Backup.Dir)
	}
	if r := c.Store.Rqlite; r != nil {
		p.Secrets = append(p.Secrets, r.PasswordFile, r.KeyFile)
	}
	for _, m := range slices.Concat(c.Loom.Model, c.Loom.Embeddings) {
		p.EntityFiles = append(p.EntityFiles, m.KeyFile) // a native entity may use the same
	}
	for _, list := range [][]Entity{c.Entities, others} {
		for i := range list {
			p.EntityFiles = append(p.EntityFiles, list[i].Process.Files()...)
			for _, s := range list[i].Schedules {
				if s.Webhook != nil {
					p.Secrets = append(p.Secrets, s.Webhook.SecretFile)
				}
			}
		}
	}
	p.Secrets, p.EntityFiles = distinct(p.Secrets), distinct(p.EntityFiles)
	return p
}

// From returns the secret files that a process has no claim to.
func (p Private) From(process Process) []Path {
	own := process.Files()
	return slices.Concat(p.Secrets, slices.DeleteFunc(slices.Clone(p.EntityFiles), func(f Path) bool { return slices.Contains(own, f) }))
}

func distinct(paths []Path) []Path {
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(p Path) bool { return p == "" })
}

func (s *Sources) addPattern(dir, pattern string) {
	if at := strings.IndexAny(pattern, "*?["); at >= 0 {
		s.IncludeDirs = append(s.IncludeDirs, resolve(dir, filepath.Dir(pattern[:at+1])))
	}
}

func checkSandbox(s *section, e Entity) {
	box := e.Process.Sandbox
	if box == nil || e.Mode == External && len(e.FileRoots) == 0 {
		return
	}
	if e.IsNative() && !box.Network {
		s.fail("sandbox", "a native entity has to reach its model; set sandbox.network: on, which its commands do not get")
	}
	if len(box.ReadOnly)+len(box.Writable) > maxRules {
		s.fail("sandbox", "a sandbox has at most %d paths; name a directory that holds several", maxRules)
		return
	}
	for i, path := range box.Writable {
		if slices.Contains(box.ReadOnly, path) {
			s.fail(item("sandbox.writable", i), "%s is under read_only too; remove one", path)
		}
	}
	for i, root := range e.FileRoots {
		if !box.writes(root) {
			s.fail(item("file_roots", i), "the sandbox does not let it write %s; add that to sandbox.writable, or remove it here", root)
		}
	}
	reach := func(key string, p *Probe) {
		if p != nil && len(p.Exec) == 0 && !p.Model && !box.Network && p.local() {
			s.fail(key, "the sandbox has a network of its own, which this probe cannot reach; set sandbox.network: on, or use exec")
		}
	}
	if e.Wedge.Probe != nil {
		reach("wedge.probe", &e.Wedge.Probe.Probe)
	}
	for i, c := range e.Capabilities {
		reach(item("capabilities", i)+".probe", c.Probe)
	}
}

// writes reports whether the nearest declared path above this one is writable.
func (b *Sandbox) writes(path Path) bool {
	return slices.ContainsFunc(b.Writable, func(w Path) bool {
		return path.Within(w) && !slices.ContainsFunc(b.ReadOnly, func(r Path) bool { return path.Within(r) && r.Within(w) })
	})
}

// local reports whether a probe connects to this machine's loopback.
func (p *Probe) local() bool {
	if u, err := url.Parse(p.HTTP); err == nil && p.HTTP != "" {
		return isLoopback(u.Hostname())
	}
	host, _ := splitAddress(p.TCP) // checkProbe reports a bad one
	return isLoopback(host)
}
