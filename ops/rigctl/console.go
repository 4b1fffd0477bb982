package main

import "github.com/spf13/cobra"

func (a *app) console() *cobra.Command { return &cobra.Command{Use: "console"} }
