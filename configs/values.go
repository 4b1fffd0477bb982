package configs

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rig/rig/internal/unit"
)

// Duration is a length of time, written as in "30s" or "90d".
type Duration time.Duration

// Duration converts d.
func (d Duration) Duration() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return unit.Duration(d.Duration()) }

// Bytes is a size, written as in "512MB" or "1.5GiB".
type Bytes int64

func (b Bytes) String() string { return unit.Bytes(int64(b)) }

// Percent is a share of one core, written as in "90%".
type Percent float64

func (p Percent) String() string { return fmt.Sprintf("%.4g%%", float64(p)) }

func parsePercent(text string) (float64, error) {
	digits, marked := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	switch {
	case err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0):
		return 0, fmt.Errorf("%.40q is not a percentage; write it as in 90%%", text)
	case !marked:
		return 0, fmt.Errorf("%.40s is ambiguous as a percentage; add the sign, as in 90%%", text)
	}
	return n, nil
}

// Command is an argument list. A string in the file becomes a call of /bin/sh.
type Command []string

// Path is an absolute path. A relative one starts at the file that holds it,
// and "~/" at the home directory.
type Path string

func resolve(dir, path string) Path {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return Path(filepath.Join(home, path[1:]))
	}
	if filepath.IsAbs(path) {
		return Path(filepath.Clean(path))
	}
	return Path(filepath.Join(dir, path))
}

// hostname returns the machine's name, bent into the form of a Rig name.
func hostname() string {
	name, _ := os.Hostname() // an empty name gets the fallback below
	name = strings.TrimLeft(strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '.' || r == '_' {
			return r
		}
		return '-'
	}, strings.ToLower(name)), "._-")
	if name == "" {
		return "localhost"
	}
	return name[:min(len(name), 63)]
}
