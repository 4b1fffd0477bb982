// Package systemd writes rigd's unit. The two that are packaged, and the one that
// "rigctl service install" makes, all come from the template here.
package systemd

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"
)

// Name is the unit's.
const Name = "rigd.service"

// SystemPath is the PATH of a system unit that names no other.
const SystemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

//go:embed rigd.service.tmpl
var source string

// Unit is what differs from one installation to another. Its paths are absolute.
type Unit struct {
	User   bool   // it is for a user's own manager, and not the system's
	RunAs  string // of a system unit
	Bin    string // the directory of rigd and rigctl
	Config string // default: rig/rig.yaml in the manager's directory for configuration
	Path   string // default: SystemPath, and ~/.local/bin first in a user's unit
}

// Systemctl returns the command that speaks to the unit's manager.
func (u Unit) Systemctl() string {
	if u.User {
		return "systemctl --user"
	}
	return "systemctl"
}

// Render returns the unit's file.
func (u Unit) Render() (string, error) {
	for _, value := range []string{u.Bin, u.Config, u.Path} {
		if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return "", fmt.Errorf("a unit cannot hold %.200q, which is not plain text; use another path", value)
		}
	}
	if strings.ContainsAny(u.Bin, `"'\`) {
		return "", fmt.Errorf("systemd runs no program from %s, for the quote or backslash in it; install Rig elsewhere", u.Bin)
	}
	var text strings.Builder
	err := template.Must(template.New(Name).Parse(source)).Execute(&text, words{u})
	return text.String(), err
}

// words are a unit's values as systemd reads them. It expands % everywhere, and $ only in arguments.
type words struct{ Unit }

func (w words) Program(name string) string { return quote(path.Join(w.Bin, name)) }

func (w words) ConfigArgument() string {
	if w.User && w.Config == "" {
		return "%E/rig/rig.yaml"
	}
	return quote(strings.ReplaceAll(cmp.Or(w.Config, "/etc/rig/rig.yaml"), "$", "$$"))
}

func (w words) PathSetting() string {
	if w.User && w.Path == "" {
		return "PATH=%h/.local/bin:" + SystemPath
	}
	return quote("PATH=" + cmp.Or(w.Path, SystemPath))
}

var plain = regexp.MustCompile(`^[\w/.:=+@-]+$`)

func quote(word string) string {
	if plain.MatchString(word) {
		return word
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
}

// Seal puts a line before a unit's text, by which [Sealed] can tell that nobody has edited it since.
func Seal(text string) string {
	return fmt.Sprintf("# \"rigctl service install\" wrote this file, and replaces it only if it is unedited: %.8x\n%s", sha256.Sum256([]byte(text)), text)
}

// Sealed reports whether a file is as [Seal] left it.
func Sealed(file string) bool {
	_, text, _ := strings.Cut(file, "\n")
	return file == Seal(text)
}
