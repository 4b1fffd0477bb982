package vault

import (
	"regexp"
	"sync"
)

// pattern compiles at first use. Together, those of this package would add a millisecond to every command.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}
