package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/internal/report/render"
)

func replayCommand() *cobra.Command {
	var f cellFlags
	cmd := &cobra.Command{
		Use:   "replay REPORT FINDING_ID [flags] [-- SERVER_ARGS...]",
		Short: "Reproduce one finding in a fresh cell",
		Long: "Reproduce one finding of a JSON report in a fresh cell, with the same inputs. It is live only if --live is given again.\n" +
			"Arguments and --command take the place of the report's, in which secrets are withheld.\n\n" +
			"Exit status: 1 if it is still there, 0 if it is gone, 3 if that cannot be told.",
		Args: func(cmd *cobra.Command, args []string) error {
			own, _ := atDash(cmd, args)
			return cobra.ExactArgs(2)(cmd, own)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			old, wanted, err := findFinding(args[0], args[1])
			if err != nil {
				return err
			}
			request, err := f.parse(cmd, args[2:])
			if err != nil {
				return err
			}
			auditor, display, err := f.auditor()
			if err != nil {
				return err
			}
			r, guessed, err := auditor.Replay(cmd.Context(), old, wanted, request)
			display.Clear()
			if err != nil {
				return err
			}
			differs := ""
			switch {
			case len(old.Sandbox.Live) > 0 && !request.Live:
				differs = "The audit was live, and this replay had only decoys. Add --live to call the real hosts again."
			case guessed:
				differs = "A decoy stood in for a secret that the report withholds. Give the arguments again after --, or --command."
			}
			return showReplay(r, wanted, differs)
		},
	}
	f.register(cmd)
	f.registerCommand(cmd)
	f.registerLive(cmd)
	cmd.Flags().StringVar(&f.request.Target, "target", "", "replay against this `TARGET`, such as a fixed version, in place of the report's")
	return cmd
}

func findFinding(file, id string) (*report.Report, finding.Finding, error) {
	reports, err := report.Read(file)
	if err != nil {
		return nil, finding.Finding{}, err
	}
	var ids []string
	for _, r := range reports {
		for _, f := range r.Findings {
			if ids = append(ids, f.ID); strings.EqualFold(f.ID, id) {
				return r, f, nil
			}
		}
	}
	return nil, finding.Finding{}, fault.Input("%s has no finding %q; it has [%s]", file, id, inert.Clip(strings.Join(ids, " "), 300))
}

// showReplay gives the outcome. differs, if not empty, says what the server had in the audit and lacked now.
func showReplay(r *report.Report, wanted finding.Finding, differs string) error {
	i := slices.IndexFunc(r.Findings, func(f finding.Finding) bool {
		return finding.ID("", f) == finding.ID("", wanted) && (f.Confidence == finding.Confirmed || wanted.Confidence != finding.Confirmed)
	})
	name := inert.Line(wanted.ID + " " + report.Where(wanted))
	if i >= 0 {
		fmt.Printf("STILL THERE  %s\n", name)
		for _, fact := range render.Timeline(r.Findings[i]) {
			fmt.Printf("  %-10s| %s\n", fact.Label, inert.Line(inert.Clip(fact.Text, 400)))
		}
		return exitFail
	}
	if differs != "" && wanted.Evidence.Phase != finding.Static && wanted.Evidence.Phase != finding.Build {
		fmt.Printf("INCONCLUSIVE  %s\n  %s\n", name, differs)
		return exitInconclusive
	}
	if why := unchecked(r, wanted); why != "" {
		fmt.Printf("INCONCLUSIVE  %s\n  It could not be checked: %s.\n", name, inert.Line(why))
		return exitInconclusive
	}
	untested := func(t report.Tested) bool { return t.Name == wanted.Tool && (!t.Probed || !t.Reached) }
	if r.Coverage.Calls == 0 && wanted.Evidence.Phase != finding.Static || slices.ContainsFunc(slices.Concat(r.Coverage.Tools, r.Coverage.Others), untested) {
		fmt.Printf("INCONCLUSIVE  %s\n  The server did not start, or the tool could not be tested.\n", name)
		return exitInconclusive
	}
	fmt.Printf("GONE  %s\n", name)
	return nil
}

// unchecked says why the layer that made a static finding has not run this time, if so.
func unchecked(r *report.Report, wanted finding.Finding) string {
	layers := map[finding.Class]string{
		finding.VulnerableDependency: "dependencies", finding.EmbeddedSecret: "secrets", finding.License: "licences", finding.SuspiciousCode: "behaviour",
	}
	for _, skipped := range r.Coverage.NotRun {
		if skipped.Layer == layers[wanted.Class] {
			return skipped.Reason
		}
	}
	if wanted.Class == finding.Provenance && r.Target.Provenance == "unverified" {
		return r.Target.ProvenanceReason
	}
	return ""
}
