package configs

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/rig/rig/internal/golden"
)

// schemaOf describes what the decoder accepts for a type.
func schemaOf(t *testing.T, of reflect.Type, tag reflect.StructTag) *jsonschema.Schema {
	t.Helper()
	for _, bound := range []string{tag.Get("min"), tag.Get("max")} {
		if _, err := parseNumber(bound, of); bound != "" && err != nil {
			t.Errorf("tag %s: %v", tag, err)
		}
	}
	off := &jsonschema.Schema{Enum: []any{"off", "no", "never", false, nil}}
	switch kind := of.Kind(); {
	case tag.Get("off") != "":
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{schemaOf(t, of, ""), off}}
	case of == reflect.TypeFor[Data]():
		return &jsonschema.Schema{}
	case of == reflect.TypeFor[Models]():
		one := func() *jsonschema.Schema { return objectOf(t, of.Elem()) }
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Types: []string{"string", "boolean"}}, one(), {Type: "array", Items: one()}}}
	case kind == reflect.Pointer:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{schemaOf(t, of.Elem(), ""), off}}
	case of == reflect.TypeFor[Entity]():
		return &jsonschema.Schema{Ref: "#/$defs/entity", Required: []string{"name"}}
	case kind == reflect.Struct:
		return objectOf(t, of)
	case kind == reflect.Map:
		return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: schemaOf(t, of.Elem(), "")}
	case kind == reflect.Slice && of.Elem().Kind() == reflect.Struct:
		return &jsonschema.Schema{Types: []string{"array", "null"}, Items: schemaOf(t, of.Elem(), tag)}
	case kind == reflect.Slice:
		return &jsonschema.Schema{Types: []string{"array", "string", "null"}, Items: schemaOf(t, of.Elem(), tag)}
	case tag.Get("enum") != "":
		s := &jsonschema.Schema{}
		for choice := range strings.SplitSeq(tag.Get("enum"), ",") {
			s.Enum = append(s.Enum, choice)
		}
		return s
	case of == reflect.TypeFor[Duration]():
		return &jsonschema.Schema{Types: []string{"string", "integer"}, Pattern: `^(0|([0-9.]+ *[a-zA-Z]+ *)+)$`, Maximum: new(0.0)}
	case of == reflect.TypeFor[Bytes]():
		return &jsonschema.Schema{Types: []string{"string", "integer"}, Pattern: `^[0-9.]+ *[a-zA-Z]*$`}
	case of == reflect.TypeFor[Percent]():
		return &jsonschema.Schema{Type: "string", Pattern: `^[0-9.]+ *%$`}
	case of == reflect.TypeFor[Amount]():
		return &jsonschema.Schema{Type: "number"}
	case kind == reflect.Bool:
		return &jsonschema.Schema{Enum: []any{true, false, "yes", "no", "on", "off"}}
	case kind == reflect.Int:
		return &jsonschema.Schema{Type: "integer"}
	}
	return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
}

func objectOf(t *testing.T, of reflect.Type) *jsonschema.Schema {
	t.Helper()
	s := &jsonschema.Schema{
		Types: []string{"object", "null"}, Properties: map[string]*jsonschema.Schema{},
		PatternProperties: map[string]*jsonschema.Schema{"^x-": {}}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for name, field := range fieldsOf(of) {
		s.Properties[name] = schemaOf(t, field.Type, field.Tag)
		s.Properties[name].Description = field.Tag.Get("doc")
	}
	return s
}

func configSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	s := objectOf(t, reflect.TypeFor[Config]())
	s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", "Rig configuration"
	s.Defs = map[string]*jsonschema.Schema{"entity": objectOf(t, reflect.TypeFor[Entity]())}
	s.Properties["defaults"] = &jsonschema.Schema{Ref: "#/$defs/entity", Description: "Any entity keys, for every entity."}
	s.Properties["include"] = schemaOf(t, reflect.TypeFor[[]string](), "")
	s.Properties["include"].Description = "Files of more entities; * stands for any text."
	return s
}

func TestSchemaFileIsCurrent(t *testing.T) {
	text, err := json.MarshalIndent(configSchema(t), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	golden.Check(t, "schema.json", append(text, '\n'))
}

func TestTheManualNamesEveryKey(t *testing.T) {
	// These sections have their keys on the page of their topic.
	pages := map[reflect.Type]string{
		reflect.TypeFor[Config](): "configuration", reflect.TypeFor[Console](): "console", reflect.TypeFor[Telegram](): "telegram", reflect.TypeFor[Backup](): "backup",
		reflect.TypeFor[Alerts](): "alerts", reflect.TypeFor[Watch](): "alerts", reflect.TypeFor[Capability](): "gauges",
		reflect.TypeFor[Probe](): "configuration", reflect.TypeFor[Model](): "models", reflect.TypeFor[Loop](): "native", reflect.TypeFor[Tools](): "tools",
		reflect.TypeFor[Prices](): "configuration", reflect.TypeFor[Workflow](): "workflows", reflect.TypeFor[Case](): "skills", reflect.TypeFor[skillHead](): "skills",
	}
	var walk func(of reflect.Type, page string)
	walk = func(of reflect.Type, page string) {
		for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
			of = of.Elem()
		}
		if of.Kind() != reflect.Struct {
			return
		}
		if own, ok := pages[of]; ok {
			page = own
		}
		manual, err := os.ReadFile("../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range slices.Sorted(maps.Keys(fieldsOf(of))) {
			if !strings.Contains(string(manual), name+"`") && !strings.Contains(string(manual), name+".") {
				t.Errorf("%s.%s is not in %s.md", of.Name(), name, page)
			}
			walk(fieldsOf(of)[name].Type, page)
		}
	}
	for _, file := range []any{Config{}, Watch{}, Workflow{}, Case{}, skillHead{}} {
		walk(reflect.TypeOf(file), "")
	}
}

func TestExamplesLoadAndMatchTheSchema(t *testing.T) {
	schema, err := configSchema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text []byte) error {
		var value any
		if err := yaml.Unmarshal(text, &value); err != nil {
			return err
		}
		return schema.Validate(value)
	}
	files, _ := filepath.Glob("examples/*.yaml")
	for _, file := range append(files, "examples/shop/rig.yaml") {
		text, readErr := os.ReadFile(file)
		if _, err := Load(file, Overrides{}); err != nil || readErr != nil {
			t.Error(err, readErr)
		}
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	if len(files) == 0 || validate([]byte("entities: [{name: a, stop_grace: 30}]")) == nil {
		t.Error("there are no examples, or the schema accepts a bare number as a duration")
	}
}
