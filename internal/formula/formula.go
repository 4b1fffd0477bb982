// Package formula evaluates the expressions of workflows, on values that are plain JSON.
//
// An expression is written as ${{ … }} in a text. Its value is never read as an expression again,
// and it has no clock, so the same values always give the same result.
package formula

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"

	"github.com/rig/rig/internal/ident"
)

const (
	opening, closing = "${{", "}}"

	maxBytes = 2000
	maxNodes = 300
)

// Value is nil, a bool, an int, a float64, a string, or a list or map of values.
type Value = any

// Scope holds the values that expressions may name.
type Scope map[string]Value

// Names are what expressions may name, each with its members. With nil members, any is allowed.
type Names map[string][]string

// Decode reads JSON, and keeps whole numbers exact. What is not JSON is nil.
func Decode(text []byte) Value {
	var v Value
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.UseNumber(); decoder.Decode(&v) != nil {
		return nil
	}
	v, _ = walk(v, func(leaf Value) (Value, error) { // this never fails
		n, isNumber := leaf.(json.Number)
		if whole, err := n.Int64(); isNumber && err == nil {
			return int(whole), nil
		} else if x, err := n.Float64(); isNumber && err == nil {
			return x, nil
		}
		return leaf, nil
	})
	return v
}

// Encode writes a value as JSON, with its keys in order and nothing escaped for HTML.
func Encode(v Value) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes()), err
}

// walk returns a copy of a value in which each leaf is replaced.
func walk(v Value, replace func(Value) (Value, error)) (_ Value, err error) {
	switch v := v.(type) {
	case []Value:
		list := slices.Clone(v)
		for i := 0; i < len(v) && err == nil; i++ {
			list[i], err = walk(v[i], replace)
		}
		return list, err
	case map[string]Value:
		object := maps.Clone(v)
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if object[key], err = walk(v[key], replace); err != nil {
				break
			}
		}
		return object, err
	}
	return replace(v)
}

// MapTexts returns a copy of a value in which each text is replaced.
func MapTexts(v Value, replace func(string) string) Value {
	v, _ = walk(v, func(leaf Value) (Value, error) { // this never fails
		if text, isText := leaf.(string); isText {
			return replace(text), nil
		}
		return leaf, nil
	})
	return v
}

// Holds reports whether a text has an expression in it.
func Holds(text string) bool { return strings.Contains(text, opening) }

// CheckWhole is [Check] for one expression, with or without its braces.
func CheckWhole(expression string, names Names) error {
	if text := Whole(expression); strings.LastIndex(text, opening) > 0 || strings.Contains(text, closing) && !strings.HasSuffix(text, closing) {
		return errors.New("this has to be one expression; leave out the braces")
	}
	return Check(Whole(expression), names)
}

// Whole returns an expression as a text that holds nothing else. It may be written so already.
func Whole(expression string) string {
	if Holds(expression) {
		return strings.TrimSpace(expression)
	}
	return opening + expression + " " + closing
}

// Fill replaces the expressions in a value's texts. A text that is one expression becomes its value, of whatever type.
func Fill(v Value, scope Scope) (Value, error) {
	return each(v, func(program *vm.Program) (Value, error) { return expr.Run(program, map[string]Value(scope)) })
}

// Check returns what is wrong with the expressions in a value's texts.
func Check(v Value, names Names) error {
	_, err := each(v, func(program *vm.Program) (Value, error) {
		c := checker{names: names}
		ast.Walk(new(program.Node()), &c)
		return nil, c.err
	})
	return err
}

func each(v Value, evaluate func(*vm.Program) (Value, error)) (Value, error) {
	return walk(v, func(leaf Value) (Value, error) {
		text, isText := leaf.(string)
		if !isText {
			return leaf, nil
		}
		var out strings.Builder
		for rest := text; ; {
			before, after, found := strings.Cut(rest, opening)
			if out.WriteString(before); !found {
				return out.String(), nil
			}
			source, after, closed := strings.Cut(after, closing)
			if !closed {
				return nil, fmt.Errorf("%s has no %s in %.80q", opening, closing, text)
			}
			value, err := run(source, evaluate)
			if err != nil || len(opening+source+closing) == len(text) {
				return value, err
			}
			out.WriteString(Text(value))
			rest = after
		}
	})
}

// Text returns a text as it is, and any other value as JSON.
func Text(v Value) string {
	if text, isText := v.(string); isText {
		return text
	}
	text, _ := Encode(v) // a value that has no JSON is no text either
	return string(text)
}

// ordered are the functions that go through an object, each with what it gives for a member. Expr's own do so in a random order.
func ordered() map[string]func(key string, value Value) Value {
	return map[string]func(string, Value) Value{
		"keys":    func(key string, _ Value) Value { return key },
		"values":  func(_ string, value Value) Value { return value },
		"toPairs": func(key string, value Value) Value { return []Value{key, value} },
	}
}

func options() []expr.Option {
	all := []expr.Option{expr.MaxNodes(maxNodes), expr.Optimize(false)}
	for name, give := range ordered() {
		all = append(all, expr.DisableBuiltin(name), expr.Function(name, func(arguments ...any) (any, error) {
			list, object := []Value{}, reflect.ValueOf(append(arguments, nil)[0])
			if object.Kind() != reflect.Map {
				return nil, fmt.Errorf("%s takes an object", name)
			}
			for _, key := range slices.SortedFunc(slices.Values(object.MapKeys()), func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
				list = append(list, give(fmt.Sprint(key), object.MapIndex(key).Interface()))
			}
			return list, nil
		}))
	}
	return all
}

func run(source string, evaluate func(*vm.Program) (Value, error)) (value Value, err error) {
	var program *vm.Program
	if source = strings.TrimSpace(source); len(source) > maxBytes {
		err = fmt.Errorf("it is longer than %d bytes", maxBytes)
	} else if program, err = expr.Compile(source, options()...); err == nil {
		value, err = evaluate(program)
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n") // the rest draws the place
		if strings.Count(source, "{") > strings.Count(source, "}") {
			cause += `; write "} }" where two objects end together`
		}
		return nil, fmt.Errorf("in %.120q: %.300s", source, cause)
	}
	return value, nil
}

// checker finds the first name that is not known, or that would make a result unbounded or unrepeatable.
type checker struct {
	names Names
	err   error
}

func (c *checker) Visit(node *ast.Node) {
	if c.err == nil {
		c.err = c.check(*node)
	}
}

func (c *checker) check(node ast.Node) error {
	switch n := node.(type) {
	case *ast.VariableDeclaratorNode:
		return errors.New("let is not available")
	case *ast.BuiltinNode:
		if slices.Contains([]string{"now", "reduce", "repeat"}, n.Name) {
			return fmt.Errorf("%s is not available", n.Name)
		}
	case *ast.IdentifierNode:
		if _, known := c.names[n.Value]; !known && ordered()[n.Value] == nil {
			return unknown(n.Value, "", slices.Sorted(maps.Keys(c.names)))
		}
	case *ast.MemberNode:
		of, isName := n.Node.(*ast.IdentifierNode)
		if member, isText := n.Property.(*ast.StringNode); isName && isText && c.names[of.Value] != nil && !slices.Contains(c.names[of.Value], member.Value) {
			return unknown(member.Value, of.Value+".", c.names[of.Value])
		}
	}
	return nil
}

func unknown(name, prefix string, known []string) error {
	remedy := ident.Suggest(name, known)
	if remedy == "" && len(known) > 0 {
		remedy = "; there is only " + strings.Join(known, ", ")
	}
	return fmt.Errorf("%s%s is not known here%s", prefix, name, remedy)
}
