package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/rigd/client"
)

const (
	// localContext stands for this machine's daemon, and cannot be saved.
	localContext     = "local"
	maxContextsBytes = 8 << 20
)

// savedContext is a daemon and a token for it.
type savedContext struct {
	URL   string `json:"url"`
	Token string `json:"token"`
	CA    string `json:"ca,omitempty"` // PEM; empty: the system's authorities
}

// contexts is the file in which they are kept.
type contexts struct {
	Current  string                  `json:"current,omitempty"`
	Contexts map[string]savedContext `json:"contexts"`
	path     string
}

func readContexts() (*contexts, error) {
	all := &contexts{path: configs.ContextsFile()}
	if all.path != "" {
		text, err := textfile.Read(all.path, maxContextsBytes)
		if err == nil {
			err = json.Unmarshal(text, all)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("cannot use the saved contexts in %s: %w; mend the file, or delete it", all.path, err)
		}
	}
	if all.Contexts == nil {
		all.Contexts = map[string]savedContext{}
	}
	return all, nil
}

func (c *contexts) save() error {
	if c.path == "" {
		return errors.New("cannot save contexts, since this user has no home directory")
	}
	text, err := json.MarshalIndent(c, "", "  ")
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(c.path), 0o700)); err != nil {
		return err
	}
	return textfile.Replace(c.path, append(text, '\n'))
}

func (c *contexts) get(name string) (savedContext, error) {
	saved, ok := c.Contexts[name]
	if !ok {
		return saved, fmt.Errorf(`there is no context %.80q%s; "rigctl context" lists them`, name, ident.Suggest(name, slices.Collect(maps.Keys(c.Contexts))))
	}
	return saved, nil
}

func (s savedContext) connect() (*client.Client, error) {
	rig, err := client.New(s.URL, s.Token)
	if err != nil || s.CA == "" {
		return rig, err
	}
	roots := x509.NewCertPool()
	if transport, ok := rig.HTTP.Transport.(*http.Transport); ok && roots.AppendCertsFromPEM([]byte(s.CA)) {
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
		return rig, nil
	}
	return nil, errors.New("the authority is no PEM certificate")
}

func (a *app) contexts() *cobra.Command {
	list := a.contextCommand("list", "List the saved contexts", cobra.NoArgs, a.listContexts)
	parent := a.contextCommand("context", "List, save and choose the daemons of other machines", cobra.NoArgs, a.listContexts)
	parent.AddCommand(list, a.addContext(),
		a.contextCommand("use NAME", `Use a context from now on; "local" is this machine's daemon`, cobra.ExactArgs(1), func(all *contexts, args []string) error {
			if all.Current = args[0]; all.Current == localContext {
				all.Current = ""
			} else if _, err := all.get(args[0]); err != nil {
				return err
			}
			return a.done(all.save(), "Using "+args[0]+".")
		}),
		a.contextCommand("remove NAME", "Forget a context; its token is not revoked", cobra.ExactArgs(1), func(all *contexts, args []string) error {
			if _, err := all.get(args[0]); err != nil {
				return err
			}
			if delete(all.Contexts, args[0]); all.Current == args[0] {
				all.Current = ""
			}
			return a.done(all.save(), "Removed.")
		}))
	return parent
}

func (a *app) contextCommand(use, short string, args cobra.PositionalArgs, do func(*contexts, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(_ *cobra.Command, args []string) error {
		a.parsed = true
		all, err := readContexts()
		if err != nil {
			return err
		}
		return do(all, args)
	}}
}

func (a *app) listContexts(all *contexts, _ []string) error {
	type row struct {
		Name    string `json:"name"`
		URL     string `json:"url"`
		Current bool   `json:"current"`
	}
	rows := []row{}
	for _, name := range slices.Sorted(maps.Keys(all.Contexts)) {
		rows = append(rows, row{name, all.Contexts[name].URL, name == all.Current})
	}
	return a.show(struct {
		Contexts []row `json:"contexts"`
	}{rows}, func() {
		table(a, rows, `No contexts. "rigctl context add" saves one.`, "NAME,URL,IN USE", func(r row) []string { return []string{r.Name, r.URL, choose(r.Current, "yes", "")} })
	})
}

func (a *app) addContext() *cobra.Command {
	var tokenFile, caFile string
	command := a.contextCommand("add NAME URL", "Save a daemon's URL with a token, and use it from now on", cobra.ExactArgs(2), func(all *contexts, args []string) (err error) {
		if err := ident.CheckName(args[0]); err != nil {
			return err
		} else if args[0] == localContext {
			return errors.New(`"local" stands for this machine's daemon; choose another name`)
		}
		saved := savedContext{URL: args[1]}
		if saved.Token, err = readToken(tokenFile); err != nil {
			return err
		}
		if caFile != "" {
			text, err := textfile.Read(caFile, maxText)
			if saved.CA = string(text) + "\n"; err != nil {
				return err
			}
		}
		if _, err := saved.connect(); err != nil {
			return err
		}
		all.Contexts[args[0]], all.Current = saved, args[0]
		return a.done(all.save(), "Saved, and using "+args[0]+".")
	})
	command.Flags().StringVar(&tokenFile, "token-file", "", `the `+"`FILE`"+` with the token, or "-" for standard input (default $RIG_TOKEN)`)
	command.Flags().StringVar(&caFile, "ca-file", "", "a PEM `FILE` with the authority of the daemon's certificate (default the system's)")
	return command
}

// readToken never takes the token itself as an argument, where other users could see it.
func readToken(file string) (token string, err error) {
	switch file {
	case "":
		token = os.Getenv("RIG_TOKEN")
	case "-":
		token, err = textOf([]string{file})
	default:
		var text []byte
		text, err = textfile.Read(file, maxText)
		token = string(text)
	}
	if token = strings.TrimSpace(token); token == "" && err == nil {
		err = errors.New("there is no token; give it with --token-file, or in RIG_TOKEN")
	}
	return token, err
}
