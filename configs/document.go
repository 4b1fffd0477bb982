package configs

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rig/rig/internal/textfile"
)

// Limits that stop aliases from expanding a small file without end.
const (
	maxNodes = 2_000_000
	maxDepth = 32
)

// document is one parsed file, with its aliases and merge keys expanded.
type document struct {
	file string
	dir  string     // where its relative paths start
	root *yaml.Node // nil when the file holds nothing
}

func (d document) place(n *yaml.Node) place { return place{d.file, n.Line} }

func readDocument(file string) (document, error) {
	text, err := textfile.Read(file, maxFileBytes)
	if err != nil {
		return document{}, Problems{{Message: err.Error()}}
	}
	return parseDocument(file, text)
}

func parseDocument(file string, text []byte) (document, error) {
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return document{}, err
	}
	d := document{file: file, dir: dir}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var node yaml.Node
		switch err := decoder.Decode(&node); {
		case errors.Is(err, io.EOF):
			return d, nil
		case err != nil:
			return d, Problems{syntaxProblem(file, text, err)}
		case len(node.Content) == 0 || isNull(node.Content[0]):
			continue
		case d.root != nil:
			return d, Problems{{File: file, Line: node.Line,
				Message: `a second YAML document starts here; remove the "---", or move the rest to a file and include it`}}
		}
		budget := maxNodes
		if d.root = expand(node.Content[0], maxDepth, &budget); budget < 0 {
			return d, Problems{{File: file, Line: node.Line,
				Message: "the file nests too deeply, or its aliases expand too far; use defaults for what entities share"}}
		}
	}
}

var (
	syntaxLine         = regexp.MustCompile(`^line (\d+): `)
	unquotedExpression = regexp.MustCompile(`[{\[][^"'\n]* \$\{\{`)
)

func syntaxProblem(file string, text []byte, err error) Problem {
	p := Problem{File: file, Line: 1, Message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if m := syntaxLine.FindStringSubmatch(p.Message); m != nil {
		p.Line, _ = strconv.Atoi(m[1]) // the pattern admits only digits
		p.Message = p.Message[len(m[0]):]
	}
	remedy := `check the indentation and brackets near this line, and quote text that holds ": ", "*" or "#"`
	if unquotedExpression.Match(text) {
		remedy = `within { } or [ ], put "${{ … }}" in quotes; or else ` + remedy
	}
	for i, line := range strings.Split(string(text), "\n") {
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]
		if i+1 >= p.Line && i <= p.Line+1 && strings.ContainsAny(indent, "\t\u00a0") {
			p.Line, remedy = i+1, "indent with plain spaces, not tabs"
			break
		}
	}
	p.Message = "this is not valid YAML (" + p.Message + "); " + remedy
	return p
}

// expand returns n without aliases or merge keys. It drives budget below zero
// when the result would be too large or too deep.
func expand(n *yaml.Node, depth int, budget *int) *yaml.Node {
	if *budget--; depth == 0 || *budget < 0 {
		*budget = -1
		return &yaml.Node{}
	}
	if n.Kind == yaml.AliasNode {
		return expand(n.Alias, depth-1, budget)
	}
	out := *n
	out.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		out.Content[i] = expand(child, depth-1, budget)
	}
	if out.Kind == yaml.MappingNode {
		out.Content = merge(out.Content)
	}
	return &out
}

// merge replaces each "<<" pair with those of its pairs whose keys are not yet set.
func merge(content []*yaml.Node) []*yaml.Node {
	var own, sources []*yaml.Node
	set := map[string]bool{}
	for i := 0; i < len(content); i += 2 {
		switch key, value := content[i], content[i+1]; {
		case key.Tag == "!!merge" && value.Kind == yaml.MappingNode:
			sources = append(sources, value)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			own, set[key.Value] = append(own, key, value), true
		}
	}
	for _, source := range sources {
		for i := 0; source.Kind == yaml.MappingNode && i < len(source.Content); i += 2 {
			if key := source.Content[i]; !set[key.Value] {
				own, set[key.Value] = append(own, key, source.Content[i+1]), true
			}
		}
	}
	return own
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// lookup returns the value of a mapping's key, or nil.
func lookup(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}
