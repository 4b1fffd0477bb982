package configs

import (
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/weburl"
)

const maxTools = 64 // of each kind

// Tools are what a native entity can use outside Rig.
type Tools struct {
	Files   []Path      `yaml:"files" doc:"Directories that it may read, besides its file_roots."`
	Hosts   []string    `yaml:"hosts" doc:"HOST or HOST:PORT that it may call; *.example.com stands for every name below that."`
	Command bool        `yaml:"command" doc:"It may run commands in its sandbox, without network or secrets. Default: false."`
	MCP     []MCPServer `yaml:"mcp" doc:"MCP servers."`
	HTTP    []HTTPTool  `yaml:"http" doc:"Programs that serve /health, /execute and /shutdown."`
	Timeout Duration    `yaml:"timeout" min:"100ms" max:"1h" doc:"For one call, and for a server to start. Default: 1m."`
	Idle    Duration    `yaml:"idle" min:"100ms" max:"1d" doc:"A server that is not called for this long is stopped. Default: 1m."`
}

// MCPServer is a program that speaks MCP on its standard input and output.
type MCPServer struct {
	Name    string   `yaml:"name" required:"true" doc:"Leads the names of its tools, as in NAME_search."`
	Command Command  `yaml:"command" required:"true" doc:"Starts it."`
	Read    []string `yaml:"read" doc:"Its tools that change nothing; * stands for any text."`
	Write   []string `yaml:"write" doc:"Its other tools. Those in neither list are not offered."`
}

// HTTPTool is one tool behind three routes.
type HTTPTool struct {
	Name        string    `yaml:"name" required:"true" doc:"As the model sees it."`
	Description string    `yaml:"description" required:"true" doc:"For the model."`
	Class       ToolClass `yaml:"class" enum:"read,write" doc:"A write is an effect, and is held to the policy. Default: write."`
	Schema      Data      `yaml:"schema" doc:"The JSON Schema of its arguments. Default: it takes none."`
	Command     Command   `yaml:"command" doc:"Starts it, to listen on 127.0.0.1:$PORT."`
	URL         string    `yaml:"url" doc:"In place of command: where it is running already."`
	Cost        *ToolCost `yaml:"cost" doc:"What a call is charged to the budgets."`
}

func (t *HTTPTool) preset() {
	t.Class, t.Schema = WriteTool, `{"additionalProperties":false,"properties":{},"type":"object"}`
}

// ToolClass says whether a tool changes anything.
type ToolClass string

// The classes.
const (
	ReadTool  ToolClass = "read"
	WriteTool ToolClass = "write"
)

// ToolCost makes one of a call's arguments the amount of its action.
type ToolCost struct {
	Argument string `yaml:"argument" required:"true" doc:"The argument that is the amount."`
	Unit     string `yaml:"unit" required:"true" doc:"Its unit, such as usd."`
}

// BuiltinTools returns the names of the tools that need no declaration of their own.
func BuiltinTools() []string {
	return strings.Fields("memory_recall memory_write mail_send task_add delegate file_read file_list file_plan command http_get http_send routine_read routine_propose")
}

// Gate is the name under which a case sees a step with approve.
const Gate = "approve"

// WorkflowTool leads the name under which the loop calls a workflow.
const WorkflowTool = "workflow_"

// plainName is what every model API takes as the name of a tool, and an expression as that of a member.
var plainName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

func checkPlainName(s *section, key, name string, taken []string) {
	if !plainName.MatchString(name) {
		s.fail(key, `%.80q is not a name here; start with a letter, and use up to 48 lower-case letters, digits and "_"`, name)
	} else if slices.Contains(taken, name) {
		s.fail(key, "the name %q is taken; choose another", name)
	}
}

// checkNamed is for a name that may also be that of a workflow's tool.
func (t Tools) checkNamed(s *section, key, name string) {
	if !strings.HasPrefix(name, WorkflowTool) && name != Gate {
		t.check(s, key, name)
	}
}

// knows reports whether a tool is built in or declared, or may be one of an MCP server's.
func (t Tools) knows(name string) bool {
	return slices.Contains(t.names(), name) || slices.ContainsFunc(t.MCP, func(m MCPServer) bool { return strings.HasPrefix(name, m.Name+"_") })
}

func (t Tools) names() []string {
	names := BuiltinTools()
	for _, tool := range t.HTTP {
		names = append(names, tool.Name)
	}
	return names
}

func (t Tools) check(s *section, key, name string) {
	if !t.knows(name) {
		s.fail(key, "the entity has no tool %.80q; declare it under tools%s", name, ident.Suggest(name, t.names()))
	}
}

func checkTools(s *section, e Entity) {
	t := e.Native.Tools
	if max(len(t.Files), len(t.Hosts), len(t.MCP), len(t.HTTP)) > maxTools {
		s.fail("tools", "each list holds at most %d; split the entity", maxTools)
		return
	}
	for i, host := range t.Hosts {
		s.check(item("tools.hosts", i), checkAllowedHost(host))
	}
	if t.Command {
		checkCommandTool(s, e.Process)
	}
	taken := append(BuiltinTools(), "workflow", Gate)
	for i, server := range t.MCP {
		key := item("tools.mcp", i)
		checkPlainName(s, key+".name", server.Name, taken)
		if taken = append(taken, server.Name); len(server.Read)+len(server.Write) == 0 {
			s.fail(key, `none of its tools is granted; list them under read and write, or write "*"`)
		}
		for _, pattern := range slices.Concat(server.Read, server.Write) {
			if _, err := path.Match(pattern, ""); err != nil {
				s.fail(key, `%.80q is not a tool's name, in which "*" stands for any text`, pattern)
			}
		}
	}
	for i, tool := range t.HTTP {
		checkHTTPTool(s, item("tools.http", i), tool, taken)
		taken = append(taken, tool.Name)
	}
}

func checkCommandTool(s *section, p Process) {
	if p.Sandbox == nil {
		s.fail("tools.command", "commands run in the entity's sandbox, and it has none; add one, as in sandbox: {network: on, writable: [work]}")
		return
	}
	readable := slices.Concat(p.Sandbox.ReadOnly, p.Sandbox.Writable)
	for _, path := range SystemPaths() {
		readable = append(readable, Path(path))
	}
	for _, file := range p.Files() {
		if slices.ContainsFunc(readable, file.Within) {
			s.fail("tools.command", "a command could read %s, which is below a path of the sandbox; move it elsewhere", file)
		}
	}
}

func checkAllowedHost(entry string) error {
	host := entry
	if _, err := splitAddress(entry); err == nil {
		host, _, _ = net.SplitHostPort(entry)
	}
	if _, err := netip.ParseAddr(host); err != nil && !hostName.MatchString(host) {
		return fmt.Errorf("%.80q is not a host; write it without scheme or path, as in api.example.com, *.example.com or 10.0.0.5:8080", entry)
	}
	return nil
}

var hostName = regexp.MustCompile(`^(\*\.)?[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)

func checkHTTPTool(s *section, key string, tool HTTPTool, taken []string) {
	if checkPlainName(s, key+".name", tool.Name, taken); strings.HasPrefix(tool.Name, WorkflowTool) {
		s.fail(key+".name", "names that start with %s are those of workflows; choose another", WorkflowTool)
	}
	if _, err := weburl.Parse(tool.URL, "http://127.0.0.1:8080"); (tool.URL == "") == (len(tool.Command) == 0) {
		s.fail(key, "an HTTP tool has either a command or a url")
	} else if tool.URL != "" {
		s.check(key+".url", err)
	}
	schema, _ := ParseSchema([]byte(tool.Schema))
	switch err := checkSchema(tool.Schema); {
	case err != nil:
		s.check(key+".schema", err)
	case schema.Schema().Type != "object":
		s.fail(key+".schema", "the arguments of a tool are an object; add type: object")
	case tool.Cost == nil:
	case tool.Class == ReadTool:
		s.fail(key+".cost", "only a write is charged; remove this key, or the class")
	case !slices.Contains(schema.Schema().Required, tool.Cost.Argument):
		s.fail(key+".cost.argument", "the schema does not require %.80q, so a call could go uncharged; add it to required", tool.Cost.Argument)
	default:
		s.check(key+".cost.unit", ident.CheckName(tool.Cost.Unit))
	}
}
