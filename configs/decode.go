package configs

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/unit"
)

// decoder lays a document's nodes over a value: mappings merge key by key, and
// everything else replaces. That is how an entity overrides the defaults.
//
// yaml's own decoding is not used because its errors do not name the key, and
// because it would turn an environment value such as 1.10 or 0755 into a number.
type decoder struct {
	*section
	document
}

// preset is implemented by the optional blocks that have defaults of their own.
type preset interface{ preset() }

func applyPreset(pointer reflect.Value) {
	if p, ok := pointer.Interface().(preset); ok {
		p.preset()
	}
}

func (d decoder) decode(n *yaml.Node, key string, v reflect.Value, tag reflect.StructTag) {
	if n.Kind == yaml.ScalarNode && !strings.HasPrefix(n.Tag, "!!") {
		d.fail(key, "YAML reads %s as a tag; put the value in quotes", n.Tag)
		return
	}
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[Data]():
		text, err := formula.Encode(d.valueOf(n, key))
		v.SetString(string(text))
		d.check(key, err)
	case v.Type() == reflect.TypeFor[Models]() && n.Kind != yaml.SequenceNode:
		d.decodeModel(n, key, v)
	case kind == reflect.Pointer && (isNull(n) && v.Type() != reflect.TypeFor[*Sandbox]() || isOff(n)): // a bare "sandbox:" still confines
		v.SetZero()
	case kind == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
			applyPreset(v)
		}
		d.decode(n, key, v.Elem(), tag)
	case isNull(n) && (kind == reflect.Struct || kind == reflect.Map || kind == reflect.Slice):
		// A heading whose contents are all commented out.
	case kind == reflect.Struct:
		d.decodeStruct(n, key, v)
	case kind == reflect.Map:
		d.decodeMap(n, key, v)
	case kind == reflect.Slice:
		d.decodeList(n, key, v, tag)
	case n.Kind != yaml.ScalarNode:
		d.fail(key, "expected one value, found %s; put text that starts with a bracket in quotes", describe(n))
	default:
		d.check(key, d.decodeScalar(n, v, tag))
	}
}

// decodeModel reads a list of one that is written without the list. It merges with one that the defaults have,
// unless it has a url of its own, to which their key must not be sent.
func (d decoder) decodeModel(n *yaml.Node, key string, v reflect.Value) {
	var m Model
	if m.preset(); isNull(n) || isOff(n) {
		v.SetZero()
		return
	}
	if n.Kind == yaml.ScalarNode {
		d.decode(n, key, reflect.ValueOf(&m.Name).Elem(), "")
	} else {
		if former, _ := v.Interface().(Models); len(former) == 1 && lookup(n, "url") == nil {
			m = former[0]
		}
		d.decodeStruct(n, key, reflect.ValueOf(&m).Elem())
	}
	delete(d.places, item(key, 0))
	v.Set(reflect.ValueOf(Models{m}))
}

// pairs calls f for each key of a mapping, having noted its place.
func (d decoder) pairs(n *yaml.Node, parent string, f func(name, key string, value *yaml.Node)) {
	if n.Kind != yaml.MappingNode {
		d.fail(parent, "expected keys with values, found %s; write them as in {key: value}", describe(n))
		return
	}
	seen := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		name := n.Content[i]
		key := join(parent, name.Value)
		d.places[key] = d.place(name)
		if first, twice := seen[name.Value]; twice {
			d.fail(key, "this key is already set on line %d; remove one", first)
			continue
		}
		seen[name.Value] = name.Line
		f(name.Value, key, n.Content[i+1])
	}
}

func (d decoder) decodeStruct(n *yaml.Node, parent string, v reflect.Value, elsewhere ...string) {
	fields := fieldsOf(v.Type())
	d.pairs(n, parent, func(name, key string, value *yaml.Node) {
		field, known := fields[name]
		switch {
		case slices.Contains(elsewhere, name) || strings.HasPrefix(name, "x-"): // x- keys hold anchors and notes
		case known:
			d.decode(value, key, v.FieldByIndex(field.Index), field.Tag)
		default:
			names := append(slices.Sorted(maps.Keys(fields)), elsewhere...)
			remedy := ident.Suggest(name, names)
			if remedy == "" {
				remedy = "; the keys here are " + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
			}
			d.fail(key, "unknown key%s", remedy)
		}
	})
}

// fieldsOf returns a struct's fields by key, with those of inlined structs.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		if name := field.Tag.Get("yaml"); name == "-" {
			continue
		} else if name != ",inline" {
			fields[name] = field
			continue
		}
		for name, inner := range fieldsOf(field.Type) {
			inner.Index = slices.Concat(field.Index, inner.Index)
			fields[name] = inner
		}
	}
	return fields
}

func (d decoder) decodeMap(n *yaml.Node, parent string, v reflect.Value) {
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	d.pairs(n, parent, func(name, key string, value *yaml.Node) {
		element := reflect.New(v.Type().Elem()).Elem()
		d.decode(value, key, element, "")
		v.SetMapIndex(reflect.ValueOf(name), element)
	})
}

func (d decoder) decodeList(n *yaml.Node, key string, v reflect.Value, tag reflect.StructTag) {
	items := n.Content
	switch {
	case n.Kind == yaml.ScalarNode && v.Type() == reflect.TypeFor[Command]():
		d.check(key, ident.CheckText("the command", n.Value, maxValueBytes))
		if v.SetZero(); strings.TrimSpace(n.Value) != "" {
			v.Set(reflect.ValueOf(Command{"/bin/sh", "-c", n.Value}))
		}
		return
	case n.Kind == yaml.ScalarNode && v.Type().Elem().Kind() != reflect.Struct:
		items = []*yaml.Node{n} // "after: db" can only mean a list of one
	case n.Kind != yaml.SequenceNode:
		d.fail(key, `expected a list, found %s; start each item with "- "`, describe(n))
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, node := range items {
		d.places[item(key, i)] = d.place(node)
		applyPreset(v.Index(i).Addr())
		d.decode(node, item(key, i), v.Index(i), tag)
	}
}

// maxValueBytes keeps a value within what the kernel accepts as one argument.
const maxValueBytes = 120 << 10

func (d decoder) decodeScalar(n *yaml.Node, v reflect.Value, tag reflect.StructTag) error {
	text := n.Value
	switch choices := tag.Get("enum"); {
	case tag.Get("off") != "" && (isNull(n) || isOff(n)):
		v.SetZero()
	case isNull(n) && text == "":
		return errors.New(`no value is given; give one (write "" for empty text) or remove the key`)
	case v.Kind() == reflect.Bool:
		if v.SetBool(slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(text))); !v.Bool() && !isOff(n) {
			return fmt.Errorf("%.40q is not true or false; write one of the two", text)
		}
	case v.Kind() != reflect.String:
		return decodeNumber(text, v, tag)
	case v.Type() == reflect.TypeFor[Path]() && strings.TrimSpace(text) == "":
		return errors.New("the path is empty; give one or remove the key")
	case v.Type() == reflect.TypeFor[Path]() && d.dir == "" && !strings.HasPrefix(text, "/"):
		return errors.New("this file is on another machine, so a path cannot start at it; give the full path on the hosts")
	case v.Type() == reflect.TypeFor[Path]():
		v.SetString(string(resolve(d.dir, text)))
	case choices != "":
		if v.SetString(strings.ToLower(strings.TrimSpace(text))); !slices.Contains(strings.Split(choices, ","), v.String()) {
			return fmt.Errorf("%.40q is not available; use one of %s", text, strings.ReplaceAll(choices, ",", ", "))
		}
	default:
		v.SetString(text)
	}
	return ident.CheckText("the value", text, maxValueBytes)
}

func decodeNumber(text string, v reflect.Value, tag reflect.StructTag) error {
	n, err := parseNumber(text, v.Type())
	if err != nil {
		return err
	}
	// Tags are constants that a test parses, so their errors need no handling here.
	least, _ := parseNumber(tag.Get("min"), v.Type())
	if n == 0 && tag.Get("off") == "word" { // zero could as well mean "none at all"
		return fmt.Errorf("%s is ambiguous; write off for no limit, or at least %s", text, tag.Get("min"))
	} else if n < least && (n != 0 || tag.Get("off") == "") {
		return fmt.Errorf("%s is too small; the least is %s", text, tag.Get("min"))
	}
	if most, _ := parseNumber(tag.Get("max"), v.Type()); n > most && tag.Get("max") != "" {
		return fmt.Errorf("%s is too large; the most is %s", text, tag.Get("max"))
	}
	if v.CanFloat() {
		v.SetFloat(n)
	} else {
		v.SetInt(int64(n))
	}
	return nil
}

func parseNumber(text string, t reflect.Type) (float64, error) {
	switch t {
	case reflect.TypeFor[Duration]():
		d, err := unit.ParseDuration(text)
		return float64(d), err
	case reflect.TypeFor[Bytes]():
		n, err := unit.ParseBytes(text)
		return float64(n), err
	case reflect.TypeFor[Percent]():
		return parsePercent(text)
	case reflect.TypeFor[Amount]():
		x, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
		if err != nil {
			return 0, fmt.Errorf("%.40q is not a number; write digits only, as in 12.50, and name the unit beside it", text)
		}
		_, err = unit.AmountOf(x)
		return x, err
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number; write digits only, as in 3", text)
	}
	return float64(n), nil
}

func isOff(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && slices.Contains([]string{"off", "no", "false", "never"}, strings.ToLower(n.Value))
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "keys with values"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "one value"
	}
}
