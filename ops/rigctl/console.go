package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"rsc.io/qr"

	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

// quietZone is the margin that a scanner needs around a QR code, in its squares.
const quietZone = 4

func (a *app) console() *cobra.Command {
	var where client.NewLink
	command := answer(a, "console", "Print a link that signs a browser in to the web console, once", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) (client.Link, error) {
			return rig.ConsoleLink(ctx, where)
		}, a.printLink)
	command.Flags().StringVar(&where.URL, "url", "", "where the browser reaches this host, as in http://localhost:8000 for an SSH tunnel")
	command.AddCommand(answer(a, "sign-out", "End every session and link that your token has made on this host", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) (client.SignedOut, error) {
			return rig.SignOut(ctx)
		}, func(out client.SignedOut) { a.say("Ended %s.", counted(out.Sessions, "session", "sessions")) }))
	return command
}

// printLink prints the link alone, for scripts, and what it does beside it.
func (a *app) printLink(link client.Link) {
	if strings.HasPrefix(link.URL, "https:") && isTerminal(os.Stdout) { // no phone can open one on loopback
		_, _ = a.out.WriteString(qrCode(link.URL))
	}
	a.say("%s", link.URL)
	_ = a.out.Flush() // the last flush reports a failure
	warn(true, "It works once, within "+unit.Duration(time.Until(link.ExpiresAt).Round(time.Minute))+", and signs in as "+link.Name+" ("+link.Role+").")
}

// qrCode draws two rows of squares a line, in black on white whatever the terminal's colours. A text that is too long gets none.
func qrCode(text string) string {
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return ""
	}
	var out strings.Builder
	for y := -quietZone; y < code.Size+quietZone; y += 2 {
		out.WriteString("\x1b[38;5;16;48;5;231m")
		for x := -quietZone; x < code.Size+quietZone; x++ {
			below := code.Black(x, y+1)
			out.WriteString(choose(code.Black(x, y), choose(below, "█", "▀"), choose(below, "▄", " ")))
		}
		out.WriteString(plain + "\n")
	}
	return out.String()
}
