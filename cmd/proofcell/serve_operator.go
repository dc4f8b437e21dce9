package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"proofcell/internal/fault"
	"proofcell/internal/inert"
	"proofcell/internal/web"
)

// An operation acts on a running site.
type operation func(ctx context.Context, site web.Operator, subject string) error

func operatorCommands() []*cobra.Command {
	var format string
	show := operatorCommand("show RESULT", "Print a result's report with its evidence; RESULT is a number or a server", func(ctx context.Context, site web.Operator, result string) error {
		text, err := site.Report(ctx, result, format)
		if err == nil {
			_, err = os.Stdout.Write(text)
		}
		return err
	})
	show.Flags().StringVar(&format, "format", "text", "text, json, markdown, html or l2")
	return []*cobra.Command{
		show,
		operatorCommand("release RESULT", "Make a result's evidence public", setReleased(true, "public")),
		operatorCommand("withhold RESULT", "Make a result's evidence private again", setReleased(false, "private")),
		operatorCommand("delist SERVER", "Take a server out of the catalogue", setDelisted(true, "delisted")),
		operatorCommand("relist SERVER", "Put a delisted server back", setDelisted(false, "listed")),
	}
}

func setReleased(released bool, state string) operation {
	return func(ctx context.Context, site web.Operator, result string) error {
		id, target, err := site.SetReleased(ctx, result, released)
		if err == nil {
			_, err = fmt.Printf("the evidence of result %d, on %s, is %s\n", id, inert.Line(target), state)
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
