package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"proofcell/internal/audit"
	"proofcell/internal/clientconfig"
	"proofcell/internal/fault"
	"proofcell/internal/finding"
	"proofcell/internal/report"
)

const targetHelp = `TARGET is one of:
  npm:NAME[@VERSION], pypi:NAME[@VERSION]   a registry's package
  git+URL[#REF[:SUBDIR]]                    a repository, or one folder of it
  oci:REF                                   an image: in a registry, an OCI layout or a saved archive
  a folder, .tgz, .whl or .mcpb             local code
  a server.json or an MCP client's config   the servers that it describes

In arguments and --env values, {dir}, {db} and {repo} stand for a sample folder,
SQLite file and git repository, and {secret} for a decoy secret.`

type auditFlags struct {
	cellFlags
	outputs   outputFlags
	failOn    string
	seed      uint64
	server    string
	installed bool
}

func auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit TARGET [flags] [-- SERVER_ARGS...]",
		Short: "Run a server in a cell, attack it, and report what was proved",
		Long: "Run a server in a sealed cell, attack it, and report what was proved.\n\n" + targetHelp +
			"\n\nExit status: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive, 4 proofcell or the host failed.",
		Example: "  proofcell audit npm:@modelcontextprotocol/server-filesystem -- {dir}\n  proofcell audit . --env API_KEY={secret} --output report.json",
		RunE:    f.run,
	}
	f.register(cmd)
	f.registerCommand(cmd)
	f.outputs.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.failOn, "fail-on", string(finding.High), "the least `SEVERITY` of a confirmed finding that fails the audit")
	flags.Uint64Var(&f.seed, "seed", 0, "repeat the inputs of the run with this seed (default random)")
	flags.BoolVar(&f.request.RetryWeaker, "retry-weaker", false, "if the server does not start, try the next back end")
	flags.StringVar(&f.server, "server", "", "audit only the server of this `NAME` in a config")
	flags.BoolVar(&f.installed, "installed", false, "audit the servers in this user's client configs")
	offer(cmd, "fail-on", []string{"info", "low", "medium", "high", "critical"})
	return cmd
}

// requests returns what the command line asks for, and whether that is a config's list.
func (f *auditFlags) requests(cmd *cobra.Command, args []string) (requests []audit.Request, several bool, err error) {
	request, err := f.parse(cmd)
	if err != nil {
		return nil, false, err
	}
	if request.Target, request.Args, err = splitArgs(cmd, args); err != nil {
		return nil, false, err
	}
	if request.FailOn = finding.Severity(f.failOn); cmd.Flags().Changed("seed") {
		request.Seed = &f.seed
	}
	files := []string{request.Target}
	switch {
	case f.installed == (request.Target != ""):
		return nil, false, fault.Input("give one target or --installed; see `proofcell audit --help`")
	case f.installed:
		home, _ := os.UserHomeDir() // without one, only the project's configs are found
		cwd, _ := os.Getwd()
		if files = clientconfig.Installed(home, cwd, os.Getenv); len(files) == 0 {
			return nil, false, fault.Input("no MCP client's config was found for this user: name the file as the target")
		}
	case !clientconfig.Is(request.Target) && f.server != "":
		return nil, false, fault.Input("--server picks a server from a client config, and %s is none", request.Target)
	case !clientconfig.Is(request.Target):
		return []audit.Request{request}, false, nil
	}
	requests, err = audit.FromConfigs(files, f.server, request)
	describesOne := strings.HasSuffix(request.Target, "server.json")
	return requests, len(requests) != 1 || !describesOne, err
}

func (f *auditFlags) run(cmd *cobra.Command, args []string) error {
	requests, several, err := f.requests(cmd, args)
	if err != nil {
		return err
	}
	outputs, err := f.outputs.parse(cmd)
	if err != nil {
		return err
	}
	auditor, display, err := f.auditor()
	if err != nil {
		return err
	}
	defer display.Clear()
	set, errs := report.Set{Several: several}, []error(nil)
	if several {
		set.Reports, errs = auditor.RunAll(cmd.Context(), requests)
	} else {
		r, err := auditor.Run(cmd.Context(), requests[0])
		if err != nil {
			return err
		}
		set.Reports = []*report.Report{r}
	}
	display.Clear()
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	var codes []exitCode
	for _, err := range append(errs, outputs.write(set)) {
		codes = append(codes, complain(err))
	}
	for _, r := range set.Reports {
		codes = append(codes, codeOf(r.Verdict))
	}
	return worst(codes...)
}

func codeOf(verdict report.Verdict) exitCode {
	return map[report.Verdict]exitCode{report.Pass: exitPass, report.Fail: exitFail, report.Inconclusive: exitInconclusive}[verdict]
}
