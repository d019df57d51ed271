package main

import (
	_ "embed"

	"github.com/spf13/cobra"
)

//go:embed help.txt
var help string

// shortenHelp rewords the collector's own flags, whose text runs to thousands of characters with every feature gate listed.
func shortenHelp(cmd *cobra.Command) {
	for name, usage := range map[string]string{
		"config":        "A `FILE`, or builtin:NAME. Later ones are merged over earlier ones (default " + defaultURI + ")",
		"set":           "One setting as `KEY=VALUE`, such as receivers.headroom.partition=gpu",
		"feature-gates": "The collector's `GATES` to turn on, or with - off. The featuregate command lists them",
	} {
		if flag := cmd.Flags().Lookup(name); flag != nil {
			if flag.Usage = usage; name != "set" {
				flag.DefValue = ""
			}
		}
	}
}
