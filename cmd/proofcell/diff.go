package main

import (
	"os"

	"github.com/spf13/cobra"

	"proofcell/internal/fault"
	"proofcell/internal/report"
	"proofcell/internal/report/render"
)

func diffCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "diff OLD_REPORT NEW_REPORT",
		Short: "Show what a version adds, drops or rewords",
		Long: "Compare two JSON reports: tools with their descriptions and schemas, hosts, programs,\n" +
			"other capabilities, dependencies and findings.\n\n" +
			"Exit status: 0 if nothing differs, 1 if anything does, 2 bad usage or input, 3 if a server did not start.",
		Example: "  proofcell diff approved.json report.json",
		Args:    cobra.ExactArgs(2),
		RunE:    func(_ *cobra.Command, args []string) error { return runDiff(args[0], args[1], format) },
	}
	cmd.Flags().StringVar(&format, "format", "text", "text or json")
	offer(cmd, "format", []string{"text", "json"})
	return cmd
}

func runDiff(oldFile, newFile, format string) error {
	if format != "text" && format != "json" {
		return fault.Input("%q is not a format of diff: use text or json", format)
	}
	before, err := report.Read(oldFile)
	if err != nil {
		return err
	}
	after, err := report.Read(newFile)
	if err != nil {
		return err
	}
	diff := report.Compare(before, after)
	if format == "json" {
		err = report.Encode(os.Stdout, diff)
	} else {
		err = render.Diff(os.Stdout, diff, showsColor())
	}
	if err != nil {
		return err
	}
	var codes []exitCode
	for _, server := range diff.Servers {
		codes = append(codes, map[report.Outcome]exitCode{report.Different: exitFail, report.Incomparable: exitInconclusive}[server.Outcome])
	}
	return worst(codes...)
}
