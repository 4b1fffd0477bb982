package configs

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rig/rig/internal/formula"
)

// The programs that are known to execute what they are given.
var (
	wrapper     = regexp.MustCompile(`^(env|timeout|time|nice|ionice|nohup|setsid|stdbuf|xargs|busybox|sudo|doas|exec|command)$`)
	interpreter = regexp.MustCompile(`^((ba|da|z|k|a|fi)?sh|python|perl|ruby|node|php|lua|[gm]?awk|sed|sqlite)[0-9.]*$`)

	ofWrapper      = regexp.MustCompile(`^-|^[0-9]|^[A-Z]+$|=`) // an option, a number, a signal or a variable
	takesScript    = regexp.MustCompile(`^(-[A-Za-z]*[eE]|--eval|--expression)$`)
	takesOtherWord = regexp.MustCompile(`^(-[A-Za-z]*[oO]|-[FvWIX])$`)
)

var errScript = errors.New(`a value would become part of a program or a script; pass it as a word of its own after that, as in [sh, -c, 'echo "$1"', sh, "${{ inputs.word }}"]`)

// checkCommand keeps a workflow's values out of what a command executes.
func checkCommand(with map[string]formula.Value) error {
	list, _ := with["command"].([]formula.Value)
	var words []string
	for _, item := range list {
		word, isText := item.(string)
		if words = append(words, word); !isText {
			return errors.New("each word of a command is text; put numbers in quotes")
		}
	}
	if len(words) == 0 || formula.Holds(words[0]) {
		return errors.New(`write the command as a list that starts with its program, as in [grep, --, "${{ inputs.word }}", notes.txt]`)
	}
	for len(words) > 1 && !formula.Holds(words[0]) && (wrapper.MatchString(filepath.Base(words[0])) || ofWrapper.MatchString(words[0])) {
		words = words[1:]
	}
	if formula.Holds(words[0]) {
		return errScript
	}
	if at := slices.IndexFunc(words, func(word string) bool { return interpreter.MatchString(filepath.Base(word)) }); at >= 0 {
		return checkScript(words[at+1:], formula.Holds(formula.Text(with["input"])))
	}
	return nil
}

// checkScript takes an interpreter's arguments. Without a script among them, its input is one.
func checkScript(words []string, inputHasValue bool) error {
	scripted := false
	for i, word := range words {
		after := func(option *regexp.Regexp) bool { return i > 0 && option.MatchString(words[i-1]) }
		if formula.Holds(word) && (!scripted || after(takesScript) || formula.Whole(word) != word || !strings.HasPrefix(word, "${{")) {
			return errScript
		}
		scripted = scripted || !strings.HasPrefix(word, "-") && !after(takesOtherWord)
	}
	if inputHasValue && (!scripted || slices.Contains(words, "-s")) {
		return errScript
	}
	return nil
}
