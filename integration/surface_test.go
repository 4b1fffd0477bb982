package integration

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/golden"
	"github.com/rig/rig/rigd/client"
)

// The surface is every name that a program may have been written against. "make generate" adds to its list, and never takes from it.
func TestTheSurfaceIsCurrentAndHasLostNothing(t *testing.T) {
	const file = "testdata/surface.txt"
	h := startHost(t, "entities: [{name: ada, mode: external}]")
	var s surface
	s.addAPI(h)
	s.addCommands(h, nil)
	s.addMatches("flag rigd", `--[a-z-]+`, h.run("rigd", "--help").out)
	s.addMatches("metric", `rig_[a-z_]+`, string(got(os.ReadFile("../docs/gauges.md")).must(t))) // which another test holds to the real ones
	s.addSchema("key ", decode[schema](t, got(os.ReadFile("../configs/schema.json")).must(t)))
	for _, kind := range event.Types() {
		s.add("event", string(kind))
	}
	for _, dir := range []string{"agora", "configs", "entities", "loom", "rigd/client", "watchdog"} {
		s.addPackage(t, dir)
	}
	recorded, _ := os.ReadFile(file) // golden.Check misses it too
	for line := range strings.Lines(string(recorded)) {
		if line = strings.TrimSpace(line); !slices.Contains(s, line) {
			t.Fatalf("a release has had this, so it has to stay: %s", line)
		}
	}
	golden.Check(t, file, []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(s))), "\n")+"\n"))
}

type surface []string

func (s *surface) add(words ...string) { *s = append(*s, strings.Join(words, " ")) }

func (s *surface) addMatches(kind, pattern, text string) {
	for _, name := range regexp.MustCompile(pattern).FindAllString(text, -1) {
		s.add(kind, name)
	}
}

type schema struct {
	Properties   map[string]schema
	Items        *schema
	AnyOf, OneOf []schema
	Enum         []any
}

func (s *surface) addSchema(path string, of schema) {
	for name, property := range of.Properties {
		if path == "key " && name == "defaults" { // it has the keys of an entity
			property = schema{}
		}
		s.add(path + name)
		s.addSchema(path+name+".", property)
	}
	if of.Items != nil {
		s.addSchema(path, *of.Items)
	}
	for _, form := range slices.Concat(of.AnyOf, of.OneOf) {
		s.addSchema(path, form)
	}
	for _, value := range of.Enum {
		if word, ok := value.(string); ok && word != "" {
			s.add(strings.TrimSuffix(path, "."), "=", word)
		}
	}
}

func (s *surface) addAPI(h *host) {
	type operation struct{ Parameters []struct{ Name, In string } }
	api := decode[struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]schema }
	}](h.t, []byte(h.send("", "GET /openapi.json", "").body))
	for path, methods := range api.Paths {
		for method, op := range methods {
			s.add("route", path, method)
			for _, p := range op.Parameters {
				if p.In == "query" {
					s.add("route", path, method, p.Name)
				}
			}
		}
	}
	for name, body := range api.Components.Schemas {
		s.addSchema("field "+name+".", body)
	}
	type tool struct {
		Name        string
		InputSchema schema
	}
	listed := h.send(h.token(client.NewToken{Entity: "ada"}).Token, "POST /mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`,
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	for _, tool := range decode[struct{ Result struct{ Tools []tool } }](h.t, []byte(listed.body)).Result.Tools {
		s.addSchema("tool "+tool.Name+".", tool.InputSchema)
	}
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	listedFlag    = regexp.MustCompile(`(?m)^  (?:-\w,|   ) (--[a-z-]+)`)
)

func (s *surface) addCommands(h *host, path []string) {
	name := strings.Join(append([]string{"rigctl"}, path...), " ")
	_, help, _ := strings.Cut(h.ctl(append(slices.Clone(path), "--help")...), "Usage:")
	help, _, _ = strings.Cut(help, "Global Flags:")
	s.add("command", name)
	for _, flag := range listedFlag.FindAllStringSubmatch(help, -1) {
		if flag[1] != "--help" {
			s.add("flag", name, flag[1])
		}
	}
	for _, command := range listedCommand.FindAllStringSubmatch(help, -1) {
		if command[1] != "rigctl" && command[1] != "help" {
			s.addCommands(h, append(slices.Clone(path), command[1]))
		}
	}
}

func (s *surface) addPackage(t *testing.T, dir string) {
	for _, name := range got(filepath.Glob("../" + dir + "/*.go")).must(t) {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file := got(parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)).must(t)
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool { return s.addDeclared("go "+dir, node) })
	}
}

// addDeclared reports whether to look inside the node.
func (s *surface) addDeclared(kind string, node ast.Node) bool {
	switch d := node.(type) {
	case *ast.FuncDecl:
		if receiver := strings.Trim(typesOf(d.Recv), "(*)"); receiver == "" || token.IsExported(receiver) {
			s.add(kind, strings.TrimPrefix(receiver+"."+d.Name.Name, ".")+typesOf(d.Type.Params), typesOf(d.Type.Results))
		}
	case *ast.ValueSpec:
		for _, name := range d.Names {
			s.add(kind, name.Name)
		}
	case *ast.TypeSpec:
		s.add(kind, d.Name.Name)
		if structure, ok := d.Type.(*ast.StructType); ok {
			for _, field := range structure.Fields.List {
				for _, name := range field.Names {
					s.add(kind, d.Name.Name+"."+name.Name, types.ExprString(field.Type))
				}
			}
		}
	default:
		return true
	}
	return false
}

func typesOf(list *ast.FieldList) string {
	var all []string
	for i := 0; list != nil && i < len(list.List); i++ {
		all = append(all, slices.Repeat([]string{types.ExprString(list.List[i].Type)}, max(1, len(list.List[i].Names)))...)
	}
	return "(" + strings.Join(all, ", ") + ")"
}
