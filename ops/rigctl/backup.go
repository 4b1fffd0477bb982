package main

import "github.com/spf13/cobra"

func (a *app) backup() *cobra.Command { return &cobra.Command{Use: "backup"} }
