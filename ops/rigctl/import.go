package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/ops/rigctl/internal/vault"
	"github.com/rig/rig/rigd/client"
)

// imported is the outcome of an import, whose problems are named by file and line.
type imported struct {
	client.Imported
	Problems []string `json:"problems"`
}

func (a *app) importMemories() *cobra.Command {
	var notes client.NewMemory
	command := a.waitingCommand("import NAME PATH", `Store what is new in a Markdown file or folder, or in JSON Lines; "-" reads those from standard input`,
		cobra.ExactArgs(2), func(ctx context.Context, rig *client.Client, args []string) (err error) {
			var result imported
			entity, path := args[0], args[1]
			if _, err := rig.Usage(ctx, entity); client.StatusOf(err) == http.StatusNotFound { // before a large body gets in the way of the refusal
				return err
			}
			switch info, missing := os.Stat(path); {
			case missing != nil && path != "-":
				return fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(missing))
			case path != "-" && (info.IsDir() || slices.Contains([]string{".md", ".markdown"}, strings.ToLower(filepath.Ext(path)))):
				result, err = a.importMarkdown(ctx, rig, entity, path, notes)
			case notes.Tier != "" || notes.Private || notes.Tags != nil:
				return errors.New("--tier, --tag and --private are for Markdown; in JSON Lines each line has its own")
			default:
				result, err = a.importLines(ctx, rig, entity, path)
			}
			if err != nil {
				return err
			}
			return a.reportImport(result)
		})
	command.Flags().StringVar(&notes.Tier, "tier", "", "of the notes (default semantic, and episodic in a file named by a date)")
	command.Flags().StringArrayVar(&notes.Tags, "tag", nil, "a tag for every note; repeat it for more")
	command.Flags().BoolVar(&notes.Private, "private", false, "make every note private")
	return command
}

func (a *app) reportImport(result imported) error {
	result.Problems = append([]string{}, result.Problems...)
	err := a.show(result, func() {
		a.say("Added %s; %d there already.", counted(result.Added, "memory", "memories"), result.Known)
		warn(result.Added+result.Known+result.Refused == 0, "There was nothing in it to import.")
		warn(result.Redacted > 0, "Redacted "+counted(result.Redacted, "secret", "secrets")+".")
		warn(result.Evicted > 0, "The budgets evicted "+counted(result.Evicted, "entry", "entries")+` meanwhile; see "rigctl memory usage".`)
		warn(result.Refused > 0, strings.Join(result.Problems, "\n"))
	})
	if err == nil && result.Refused > 0 {
		err = fmt.Errorf("%d could not be imported%s; correct them, and import again", result.Refused,
			choose(len(result.Problems) < result.Refused, fmt.Sprintf(", of which %d are named", len(result.Problems)), ""))
	}
	return err
}

func (a *app) importLines(ctx context.Context, rig *client.Client, entity, path string) (result imported, err error) {
	file, total := os.Stdin, int64(-1)
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return result, err
		}
		defer file.Close()
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		total = info.Size()
	}
	bar := a.progress("Importing bytes", total)
	defer bar.end()
	result.Imported, err = rig.Import(ctx, entity, io.TeeReader(file, bar))
	for _, bad := range result.Imported.Problems {
		result.Problems = append(result.Problems, fmt.Sprintf("%s:%d: %s", choose(path == "-", "standard input", path), bad.Line, bad.Reason))
	}
	return result, err
}

// importMarkdown sends the notes as JSON Lines while it reads them. A file that cannot be read stops no other.
func (a *app) importMarkdown(ctx context.Context, rig *client.Client, entity, path string, every client.NewMemory) (result imported, err error) {
	root, files, err := vault.Files(path)
	if err != nil {
		return result, err
	}
	bar := a.progress("Importing files", int64(max(1, len(files))))
	defer bar.end()
	var places, unread []string
	lines, pipe := io.Pipe()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		out := bufio.NewWriter(pipe)
		for _, file := range files {
			notes, err := vault.Read(root, file)
			if err != nil {
				unread = append(unread, err.Error())
			}
			for _, n := range notes {
				n.Tier, n.Tags, n.Private = cmp.Or(every.Tier, n.Tier), slices.Concat(n.Tags, every.Tags), n.Private || every.Private
				if places = append(places, fmt.Sprintf("%s:%d", filepath.Join(root, n.File), n.Line)); json.NewEncoder(out).Encode(n.NewMemory) != nil {
					return // the request has failed, and says why
				}
			}
			bar.add(1)
		}
		pipe.CloseWithError(out.Flush())
	}()
	result.Imported, err = rig.Import(ctx, entity, lines)
	lines.CloseWithError(io.ErrClosedPipe)
	<-sent
	result.Problems, result.Refused = unread, result.Refused+len(unread)
	for _, bad := range result.Imported.Problems {
		result.Problems = append(result.Problems, places[bad.Line-1]+": "+bad.Reason)
	}
	return result, err
}
