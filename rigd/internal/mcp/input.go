package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/rig/rig/rigd/client"
)

// verbField is the argument that chooses a verb.
const verbField = "do"

// object is a JSON object that is passed on as it was written.
type object struct{ json.RawMessage }

func (t tool[In]) schema() *jsonschema.Schema {
	s, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[client.Duration](): {Type: "string"},
		reflect.TypeFor[time.Time]():       {Type: "string"},
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[object]():          {Type: "object", AdditionalProperties: &jsonschema.Schema{}},
	}})
	if err != nil {
		panic(err) // the types are fixed, so any test finds it
	}
	dropNull(s)
	choice := &jsonschema.Schema{Type: "string"}
	for _, name := range t.verbNames() {
		choice.Enum = append(choice.Enum, name)
	}
	if t.usual == "" {
		s.Required = append(s.Required, verbField)
	} else {
		choice.Description = "Default: " + t.usual + "."
	}
	s.Properties[verbField], s.PropertyOrder = choice, append([]string{verbField}, s.PropertyOrder...)
	return s
}

// dropNull gives each field one type, since some model APIs refuse a list of them.
func dropNull(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
	dropNull(s.Items)
	for _, property := range s.Properties {
		dropNull(property)
	}
}

// parse refuses a field that the verb would ignore, since the caller counts on it. What the values mean is for the API to check.
func (t tool[In]) parse(arguments []byte) (v verb[In], in In, err error) {
	var fields map[string]jsontext.Value
	if len(arguments) > 0 && strict.Unmarshal(arguments, &fields) != nil {
		return v, in, errors.New("the arguments are not a JSON object")
	}
	// Some models send every field of the schema, and leave blank those that they do not mean.
	maps.DeleteFunc(fields, func(_ string, value jsontext.Value) bool { return string(value) == "null" || string(value) == `""` })
	if v, err = t.choose(fields[verbField]); err != nil {
		return v, in, err
	}
	delete(fields, verbField)
	allowed := strings.Fields(v.needs + " " + v.takes + " " + t.shared)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(allowed, name) {
			continue
		} else if !slices.Contains([]string{"0", "false", "[]", "{}"}, string(fields[name])) {
			return v, in, fmt.Errorf("%s takes no %.40q; write it as %s", v.name, name, v.signature())
		}
		delete(fields, name)
	}
	for name := range strings.FieldsSeq(v.needs) {
		if fields[name] == nil {
			return v, in, fmt.Errorf("%s needs %q; write it as %s", v.name, name, v.signature())
		}
	}
	text, err := strict.Marshal(fields, strict.Deterministic(true))
	if err == nil {
		err = strict.Unmarshal(text, &in, strict.RejectUnknownMembers(true))
	}
	return v, in, explain(err)
}

func (t tool[In]) choose(given jsontext.Value) (verb[In], error) {
	name := t.usual
	if given == nil || strict.Unmarshal(given, &name) == nil {
		if i := slices.Index(t.verbNames(), name); i >= 0 {
			return t.verbs[i], nil
		}
	}
	return verb[In]{}, fmt.Errorf("%q must be one of %s", verbField, strings.Join(t.verbNames(), ", "))
}

// explain words a decoder's error for a caller that knows the schema, and not Go.
func explain(err error) error {
	wrong, ok := errors.AsType[*strict.SemanticError](err)
	if !ok {
		return err
	}
	field := strings.TrimPrefix(string(wrong.JSONPointer), "/")
	switch {
	case errors.Is(err, strict.ErrUnknownName):
		return fmt.Errorf("there is no field %.100q; see the tool's schema", field)
	case wrong.GoType == reflect.TypeFor[client.Duration]():
		return fmt.Errorf(`%.100q must be a duration, as text such as "30s", "5m" or "2d"`, field)
	case wrong.GoType == reflect.TypeFor[time.Time]():
		return fmt.Errorf(`%.100q must be a time such as "2026-03-01T09:00:00Z"`, field)
	default:
		return fmt.Errorf("%.100q has the wrong type; see the tool's schema", field)
	}
}
