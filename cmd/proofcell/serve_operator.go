package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"proofcell/cmd/internal/web"
	"proofcell/internal/fault"
	"proofcell/internal/inert"
)

// An operation acts on a running site.
type operation func(ctx context.Context, site web.Operator, subject string) error

func operatorCommands() []*cobra.Command {
	var format string
	const short = "Print a result's report with its evidence; RESULT is a number, a server or SERVER@VERSION"
	show := operatorCommand("show RESULT", short, func(ctx context.Context, site web.Operator, result string) error {
		text, err := site.Report(ctx, result, format)
		if err == nil {
			_, err = os.Stdout.Write(text)
		}
		return err
	})
	show.Flags().StringVar(&format, "format", "text", "text, json, markdown, html or l2")
	return []*cobra.Command{
		show,
		operatorCommand("release RESULT", "Make one result's evidence public", changeEvidence(web.Operator.Release, "public")),
		operatorCommand("withhold RESULT|SERVER", "Make a result's evidence private again, or that of all a server's results",
			changeEvidence(web.Operator.Withhold, "private")),
		operatorCommand("delist SERVER", "Take a server out of the catalogue, with all its versions", setDelisted(true, "delisted")),
		operatorCommand("relist SERVER", "Put a delisted server back", setDelisted(false, "listed")),
	}
}

// changeEvidence returns the operation that leaves evidence in a state. change says whose evidence it has changed.
func changeEvidence(change func(web.Operator, context.Context, string) (string, error), state string) operation {
	return func(ctx context.Context, site web.Operator, subject string) error {
		whose, err := change(site, ctx, subject)
		if err == nil {
			_, err = fmt.Println("the evidence of", inert.Line(whose), "is", state)
		}
		return err
	}
}

func setDelisted(delisted bool, state string) operation {
	return func(ctx context.Context, site web.Operator, server string) error {
		name, err := site.SetDelisted(ctx, server, delisted)
		if err == nil {
			_, err = fmt.Println(inert.Line(name), "is", state)
		}
		return err
	}
}

func operatorCommand(use, short string, do operation) *cobra.Command {
	var url string
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			tokens, err := readTokens(cmd, "operator-token-file", operatorTokenVariable)
			if err != nil || len(tokens) == 0 {
				return cmp.Or(err, fault.Input("give the operator's token with --operator-token-file, or in %s", operatorTokenVariable))
			}
			return do(cmd.Context(), web.Operator{URL: cmp.Or(url, os.Getenv("PROOFCELL_URL"), "http://"+defaultListen), Token: tokens[0]}, args[0])
		},
	}
	cmd.Flags().StringVar(&url, "url", "", "the running site's `URL` (default $PROOFCELL_URL, else http://"+defaultListen+")")
	registerOperatorToken(cmd)
	return cmd
}
