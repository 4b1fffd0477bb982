package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rig/rig/ops/rigctl/internal/vault"
	"github.com/rig/rig/rigd/client"
)

// exported is the outcome of an export to a file or a vault.
type exported struct {
	Memories int `json:"memories"`
	Pages    int `json:"pages,omitempty"`
}

func (a *app) export() *cobra.Command {
	var dir string
	command := a.waitingCommand("export NAME [FILE]", "Write all of a memory as JSON Lines, which import back whole; without a file, print them", cobra.RangeArgs(1, 2),
		func(ctx context.Context, rig *client.Client, args []string) (err error) {
			var result exported
			file := optional(args[1:])
			switch {
			case dir != "" && file != "":
				return errors.New("give a file for JSON Lines or --vault for Markdown, and not both")
			case dir != "":
				result, err = a.exportVault(ctx, rig, args[0], dir)
			case file == "" || file == "-":
				_, err = exportLines(ctx, rig, args[0], a.out)
				return err
			default:
				result.Memories, err = a.exportFile(ctx, rig, args[0], file)
			}
			if err != nil {
				return err
			}
			return a.show(result, func() { a.say("Wrote %s to %s.", counted(result.Memories, "memory", "memories"), cmp.Or(dir, file)) })
		})
	command.Flags().StringVar(&dir, "vault", "", "write what is current as Markdown pages in this folder, to read and not to import")
	return command
}

func exportLines(ctx context.Context, rig *client.Client, entity string, to io.Writer) (count int, err error) {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	err = rig.Export(ctx, entity, func(m client.Memory) error {
		count++
		return encoder.Encode(m)
	})
	return count, err
}

// exportFile gives the file its name only when it is whole, so that an export which breaks off cannot pass for one, or replace one.
func (a *app) exportFile(ctx context.Context, rig *client.Client, entity, path string) (int, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a regular file; name one, or use --vault for a folder", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return 0, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	bar := a.progress("Exporting bytes", -1)
	defer bar.end()
	out := bufio.NewWriter(io.MultiWriter(file, bar))
	count, err := exportLines(ctx, rig, entity, out)
	if err = cmp.Or(err, out.Flush(), file.Sync(), file.Close()); err != nil {
		return 0, err
	}
	return count, os.Rename(file.Name(), path)
}

func (a *app) exportVault(ctx context.Context, rig *client.Client, entity, dir string) (result exported, err error) {
	var current []client.Memory
	err = rig.Export(ctx, entity, func(m client.Memory) error {
		if m.State == client.Current {
			current = append(current, m)
		}
		return nil
	})
	if result.Memories = len(current); err == nil {
		result.Pages, err = vault.Write(dir, entity, current)
	}
	return result, err
}
