package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/rigd/client"
)

// completionWait is short, since a shell stands still meanwhile. It leaves a fleet time to give up on a silent host.
const completionWait = 2 * time.Second

// complete teaches a command, and all below it, to complete each argument by what its usage line calls it.
func (a *app) complete(command *cobra.Command) {
	for _, child := range command.Commands() {
		a.complete(child)
	}
	if command.Flags().Lookup("entity") != nil {
		_ = command.RegisterFlagCompletionFunc("entity", offering(a.entityNames)) // it fails only for a flag that is not there
	}
	if !command.HasParent() {
		_ = command.RegisterFlagCompletionFunc("context", offering(contextNames))
		return
	}
	words := strings.Fields(command.Use)[1:]
	command.ValidArgsFunction = func(c *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		switch word := strings.TrimLeft(wordAt(words, len(args)), "["); {
		case strings.HasPrefix(word, "NAME") && c.Parent().Name() == "context":
			return offering(contextNames)(c, args, begun)
		case strings.HasPrefix(word, "NAME"):
			return offering(a.entityNames)(c, args, begun)
		case strings.HasPrefix(word, "HOST"):
			return offering(a.hostNames)(c, args, begun)
		case strings.Contains(word, "FILE") || strings.Contains(word, "PATH") || strings.Contains(word, "DIR") || word == "--":
			return nil, cobra.ShellCompDirectiveDefault
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

// wordAt returns the word of a usage line that stands for an argument. One that ends in "..." stands for all the rest.
func wordAt(words []string, position int) string {
	for i, word := range words {
		if i == position || word == "--" || strings.HasSuffix(strings.TrimSuffix(word, "]"), "...") {
			return word
		}
	}
	return ""
}

// offering completes from a list. A daemon that is away leaves it empty, since an error would land in the line being typed.
func offering(list func(context.Context) []string) cobra.CompletionFunc {
	return func(c *cobra.Command, _ []string, begun string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(c.Context(), completionWait)
		defer cancel()
		// A shell may evaluate what it is offered, so nothing but a name gets through.
		names := slices.DeleteFunc(list(ctx), func(name string) bool { return !strings.HasPrefix(name, begun) || ident.CheckName(name) != nil })
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) entityNames(ctx context.Context) (names []string) {
	if rig, err := a.target.connect(); err == nil {
		defer rig.Close()
		status, _ := rig.Status(ctx, "", client.Page{})
		for _, i := range status.Entities {
			names = append(names, i.Name)
		}
	}
	return names
}

func (a *app) hostNames(ctx context.Context) (names []string) {
	if rig, err := a.target.connect(); err == nil {
		defer rig.Close()
		hosts, _ := rig.Hosts(ctx, client.Page{})
		for _, h := range hosts.Hosts {
			names = append(names, h.Name)
		}
	}
	return names
}

func contextNames(context.Context) []string {
	saved, err := readContexts()
	if err != nil {
		return nil
	}
	return append(slices.Collect(maps.Keys(saved.Contexts)), localContext)
}
