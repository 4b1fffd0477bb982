package textfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const maxEnvFile = 1 << 20

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)
	comment      = regexp.MustCompile(`[ \t]#.*`)
)

// CheckVariable refuses a name that an entity may not give to an environment variable.
func CheckVariable(name string) error {
	if !variableName.MatchString(name) {
		return errors.New(`this is not a variable's name; use letters, digits and "_", and do not start with a digit`)
	}
	if slices.Contains([]string{"RIG_URL", "RIG_TOKEN", "RIG_ENTITY", "RIG_INSTANCE", "RIG_RUN", "NOTIFY_SOCKET"}, name) {
		return fmt.Errorf("%s is set by Rig for each run; remove it", name)
	}
	return nil
}

// ReadEnv reads a file of NAME=value lines.
//
// The common dotenv packages are not used: they expand "$NAME" from the reader's
// own environment, which would hand rigd's keys to an agent and corrupt passwords
// that hold "$", and their errors quote the line, which may be a secret.
func ReadEnv(path string) (map[string]string, error) {
	text, err := Read(path, maxEnvFile)
	if err != nil {
		return nil, err
	}
	env := map[string]string{}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
	for i := 0; i < len(lines); {
		if line := strings.TrimSpace(lines[i]); line == "" || line[0] == '#' {
			i++
			continue
		}
		name, value, used, err := assignment(lines[i:])
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		env[name], i = value, i+used
	}
	return env, nil
}

// assignment reads the NAME=value that lines start with, and says how many of them it took.
func assignment(lines []string) (name, value string, used int, err error) {
	name, value, ok := strings.Cut(lines[0], "=")
	if !ok {
		return "", "", 0, errors.New(`there is no "="; write NAME=value, and put a value of several lines in quotes`)
	}
	name = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name), "export "))
	if err := CheckVariable(name); err != nil {
		return "", "", 0, err
	}
	if quoted := strings.TrimLeft(value, " \t"); strings.HasPrefix(quoted, `"`) || strings.HasPrefix(quoted, `'`) {
		value, used, err = unquote(quoted, lines[1:])
		return name, value, used, err
	}
	return name, strings.TrimSpace(comment.ReplaceAllString(value, "")), 1, nil
}

// unquote reads a quoted value that starts line and may go on in more.
func unquote(line string, more []string) (value string, used int, err error) {
	const escaped, meaning = `nrt"\$`, "\n\r\t\"\\$"
	var out strings.Builder
	quote := line[0]
	for line, used = line[1:], 1; ; line, used = more[used-1], used+1 {
		for i := 0; i < len(line); i++ {
			c := line[i]
			if c == quote {
				if rest := strings.TrimSpace(line[i+1:]); rest != "" && rest[0] != '#' {
					return "", 0, errors.New("text follows the closing quote; put the whole value in one pair of quotes")
				}
				return out.String(), used, nil
			}
			if c == '\\' && quote == '"' && i+1 < len(line) {
				if k := strings.IndexByte(escaped, line[i+1]); k >= 0 {
					c, i = meaning[k], i+1
				}
			}
			out.WriteByte(c)
		}
		if used > len(more) {
			return "", 0, errors.New("the quote is never closed; close it")
		}
		out.WriteByte('\n')
	}
}
