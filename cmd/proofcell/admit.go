package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"proofcell/internal/admit"
)

func admitCommand() *cobra.Command {
	var rules admit.Rules
	cmd := &cobra.Command{
		Use:   "admit TARGET",
		Short: "Check a target that a stranger submitted",
		Long: "Check a target that a stranger submitted, by the rules of `serve`, and print it if it may be audited.\n" +
			"It must be an npm or PyPI package, or an https repository or an image on a listed host.\n" +
			"With - it is read from standard input. Run this in the folder where the audit will run.\n\n" +
			"Exit status: 0 admitted, 2 refused.",
		Example: "  proofcell admit --git-host github.com --oci-host ghcr.io - <submitted.txt",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := rules.Validate(); err != nil {
				return err
			}
			target := args[0]
			if target == "-" {
				text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), 2*admit.MaxLength))
				if err != nil {
					return fmt.Errorf("read the target: %w", err)
				}
				if target = string(text); len(text) < 2*admit.MaxLength { // else it was cut, and is too long
					target = strings.TrimSpace(target)
				}
			}
			if err := rules.Check(target); err != nil {
				return err
			}
			_, err := fmt.Println(target)
			return err
		},
	}
	cmd.Flags().StringSliceVar(&rules.GitHosts, "git-host", nil, "admit https repositories on `HOST[:PORT]`; may be repeated")
	cmd.Flags().StringSliceVar(&rules.OCIHosts, "oci-host", nil, "admit images on `HOST[:PORT]`; may be repeated")
	return cmd
}
