package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"proofcell/internal/attest"
	"proofcell/internal/fault"
	"proofcell/internal/inert"
)

func keygenCommand() *cobra.Command {
	var prefix string
	cmd := &cobra.Command{
		Use:   "keygen --out PREFIX",
		Short: "Make a pair of keys for certificates",
		Long: "Make a pair of ECDSA P-256 keys. PREFIX.key signs certificates: it is not encrypted, and only you can read it.\n" +
			"PREFIX.pub verifies them: publish it. Neither file is ever overwritten.",
		Example: "  proofcell keygen --out auditor",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if prefix == "" || os.IsPathSeparator(prefix[len(prefix)-1]) {
				return fault.Input("--out %q names no file: give the start of the keys' names, such as keys/auditor", prefix)
			}
			key, err := attest.CreateKeys(prefix+".key", prefix+".pub")
			if err != nil {
				return err
			}
			fmt.Printf("private key: %[1]s.key\npublic key:  %[1]s.pub\nkey id:      %[2]s\n", inert.Line(prefix), key.Public().ID())
			return nil
		},
	}
	cmd.Flags().StringVar(&prefix, "out", "", "write `PREFIX`.key and PREFIX.pub")
	_ = cmd.MarkFlagRequired("out") // the flag exists
	return cmd
}

func readSigningKey(file string) (*attest.PrivateKey, error) {
	key, err := attest.ReadPrivateKey(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; `proofcell keygen` makes a key", err)
	}
	return key, err
}

func readPublicKeys(files []string) ([]*attest.PublicKey, error) {
	var keys []*attest.PublicKey
	for _, file := range files {
		key, err := attest.ReadPublicKey(file)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}
