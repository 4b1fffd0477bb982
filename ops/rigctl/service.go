package main

import "github.com/spf13/cobra"

func (a *app) service() *cobra.Command { return &cobra.Command{Use: "service"} }
