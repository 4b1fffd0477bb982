package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

func (a *app) attachments() *cobra.Command {
	return group("attachments", "Store and fetch what mail, tasks and approvals carry",
		a.waitingCommand("put FILE", `Store a file, or "-" for standard input, and print its hash`, cobra.ExactArgs(1),
			printing(a, func(ctx context.Context, rig *client.Client, args []string) (client.Attachment, error) {
				return upload(ctx, rig, args[0])
			},
				func(stored client.Attachment) { a.say("%s", stored.Hash) })),
		a.waitingCommand("get HASH", "Write an attachment to standard output", cobra.ExactArgs(1), func(ctx context.Context, rig *client.Client, args []string) error {
			content, err := rig.Download(ctx, args[0])
			if err != nil {
				return err
			}
			return a.show(struct {
				Content []byte `json:"base64"`
			}{content}, func() {
				if isTerminal(os.Stdout) {
					a.say("%s", content)
				} else {
					_, _ = a.out.Write(content) // a failure shows at the flush
				}
			})
		}))
}

func upload(ctx context.Context, rig *client.Client, path string) (stored client.Attachment, err error) {
	file, name := os.Stdin, ""
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return stored, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		}
		defer file.Close()
		name = filepath.Base(path)
	}
	content, err := io.ReadAll(io.LimitReader(file, client.MaxAttachment+1))
	if err != nil {
		return stored, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	} else if len(content) > client.MaxAttachment {
		return stored, fmt.Errorf("%s is over the limit of 16MiB; compress or split it", path)
	}
	return rig.Upload(ctx, name, content)
}

// files is the flag --attach.
type files []string

func (f *files) flag(command *cobra.Command) {
	command.Flags().StringArrayVar((*[]string)(f), "attach", nil, "attach a `FILE` of up to 16MiB; repeat it for more")
}

func (f files) upload(ctx context.Context, rig *client.Client) (list []client.Attachment, err error) {
	for _, path := range f {
		stored, err := upload(ctx, rig, path)
		if err != nil {
			return nil, err
		}
		list = append(list, stored)
	}
	return list, nil
}

func attached(list []client.Attachment) string {
	var lines []string
	for _, file := range list {
		lines = append(lines, fmt.Sprintf("%s %s %q", file.Hash, unit.Bytes(file.Bytes), file.Name))
	}
	return strings.Join(lines, "\n")
}
