package configs

import (
	"encoding/json"
	"fmt"
	"strings"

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
