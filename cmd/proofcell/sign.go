package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"proofcell/internal/atomicfile"
	"proofcell/internal/attest"
	"proofcell/internal/fault"
)

func signCommand() *cobra.Command {
	var keyFile string
	cmd := &cobra.Command{
		Use:   "sign CERTIFICATE --key KEY",
		Short: "Add an independent signature to a certificate",
		Long: "Add your signature to a certificate, in place. Its id and its other signatures stay as they are.\n" +
			"You vouch for all that it says, so verify it and repeat the audit first.",
		Example: "  proofcell sign server.cert --key auditor.key",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return signFile(args[0], keyFile) },
	}
	cmd.Flags().StringVar(&keyFile, "key", "", "the private `KEY` to sign with")
	_ = cmd.MarkFlagRequired("key") // the flag exists
	return cmd
}

func signFile(file, keyFile string) error {
	key, err := readSigningKey(keyFile)
	if err != nil {
		return err
	}
	data, err := readEnvelope(file)
	if err != nil {
		return err
	}
	certificate, err := attest.Parse(data)
	if err != nil {
		return fault.Input("cannot sign %s: %w", file, err)
	}
	if err := certificate.Sign(key); err != nil {
		return fmt.Errorf("cannot sign %s: %w", file, err)
	}
	var signed bytes.Buffer
	if err := certificate.Encode(&signed); err != nil {
		return err
	}
	if err := replaceFile(file, &signed); err != nil {
		return fault.Input("cannot sign %s in place: %w", file, err)
	}
	fmt.Printf("signed %s with %s\n", certificate.ID(), key.Public().ID())
	return nil
}

// replaceFile gives a regular file new content, and keeps its mode and the symbolic links to it.
func replaceFile(file string, content *bytes.Buffer) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fault.Input("it is not a regular file")
	}
	if file, err = filepath.EvalSymlinks(file); err != nil {
		return err
	}
	return atomicfile.Write(file, content, info.Mode().Perm())
}
