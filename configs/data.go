package configs

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/rig/rig/internal/formula"
)

// Data is a value of any shape. It is written in YAML, and kept as JSON.
type Data string

// Value returns the data as expressions see it.
func (d Data) Value() formula.Value { return formula.Decode([]byte(d)) }

// Object returns nil unless the data is one.
func (d Data) Object() map[string]formula.Value {
	if !json.Valid([]byte(d)) {
		return nil
	}
	object, _ := d.Value().(map[string]formula.Value)
	return object
}

// valueOf converts a node. What only YAML takes for a number or a time, such as 007, stays text.
func (d decoder) valueOf(n *yaml.Node, key string) formula.Value {
	switch {
	case n.Kind == yaml.MappingNode:
		object := map[string]formula.Value{}
		d.pairs(n, key, func(name, key string, value *yaml.Node) { object[name] = d.valueOf(value, key) })
		return object
	case n.Kind == yaml.SequenceNode:
		list := []formula.Value{}
		for i, node := range n.Content {
			list = append(list, d.valueOf(node, item(key, i)))
		}
		return list
	case !strings.HasPrefix(n.Tag, "!!"):
		d.fail(key, "YAML reads %s as a tag; put the value in quotes", n.Tag)
	case isNull(n):
		return nil
	case n.Tag == "!!bool":
		return strings.EqualFold(n.Value, "true")
	case (n.Tag == "!!int" || n.Tag == "!!float") && json.Valid([]byte(n.Value)):
		return json.Number(n.Value)
	}
	return n.Value
}

// Schema is a JSON Schema that is ready to check values.
type Schema struct{ *jsonschema.Resolved }

// ParseSchema reads a JSON Schema. It follows no reference to another document.
func ParseSchema(text []byte) (Schema, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		return Schema{}, fmt.Errorf("this is not a JSON Schema: %.300w", err)
	}
	if types := append([]string{schema.Type}, schema.Types...); slices.ContainsFunc(types, isNoType) {
		return Schema{}, fmt.Errorf("%.80q is not a type; use string, integer, number, boolean, array or object", strings.Join(types, ""))
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return Schema{}, fmt.Errorf("this is not a JSON Schema: %.300w", err)
	}
	return Schema{resolved}, nil
}

func isNoType(name string) bool {
	return !slices.Contains([]string{"", "string", "integer", "number", "boolean", "array", "object", "null"}, name)
}

// checkSchema is for one that a person has written, in which a misspelt keyword would silently bound nothing.
func checkSchema(text Data) error {
	schema, err := ParseSchema([]byte(text))
	if err != nil {
		return err
	} else if usual := text.Object()["default"]; usual != nil && schema.Check(usual) != nil {
		return fmt.Errorf("its default does not fit: %w", schema.Check(usual))
	}
	for next := []*jsonschema.Schema{schema.Schema()}; len(next) > 0; next = next[1:] {
		if next[0] == nil {
			continue
		} else if unknown := slices.Sorted(maps.Keys(next[0].Extra)); len(unknown) > 0 {
			return fmt.Errorf("%.80q is not a keyword of JSON Schema, which has them as in maxLength", unknown[0])
		}
		next = append(slices.AppendSeq(next, maps.Values(next[0].Properties)), next[0].Items)
	}
	return nil
}

// Check returns what is wrong with a value. The zero Schema takes any.
func (s Schema) Check(v formula.Value) error {
	if s.Resolved == nil {
		return nil
	}
	if err := s.Validate(v); err != nil {
		return fmt.Errorf("%.400s", strings.NewReplacer("validating root: ", "", "validating /properties/", "", "validating ", "").Replace(err.Error()))
	}
	return nil
}
