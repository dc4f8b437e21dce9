package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"proofcell/internal/attest"
	"proofcell/internal/fault"
	"proofcell/internal/inert"
	"proofcell/internal/report"
	"proofcell/internal/report/render"
)

const (
	provenanceEnding = ".provenance"
	defaultValidity  = "90d"
)

// certificateFlags are those of a command that can certify its reports.
type certificateFlags struct {
	cmd                     *cobra.Command
	keyFile, file, validFor string

	key      *attest.PrivateKey // nil if no certificate is wanted
	validity time.Duration
}

func (f *certificateFlags) register(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.StringVar(&f.keyFile, "sign", "", "sign a certificate with this private `KEY`")
	flags.StringVar(&f.file, "certificate", "", "write the certificate to `FILE`, and the image's provenance to FILE"+provenanceEnding)
	flags.StringVar(&f.validFor, "valid-for", defaultValidity, "how long the certificate holds, a `TIME` such as 30d or 12h")
}

// prepare checks the key and the path before the audit, so that none of its work is lost.
func (f *certificateFlags) prepare() (err error) {
	flags := f.cmd.Flags()
	switch {
	case !flags.Changed("sign") && !flags.Changed("certificate") && !flags.Changed("valid-for"):
		return nil
	case f.keyFile == "" || f.file == "":
		return fault.Input("a certificate takes both --sign KEY and --certificate FILE; `proofcell keygen` makes a key")
	case f.file == standardOutput:
		return fault.Input("--certificate needs a file: standard output carries only the report")
	}
	if f.validity, err = parseValidity(f.validFor); err != nil {
		return err
	}
	if err := cmp.Or(checkWritable(f.file), checkWritable(f.file+provenanceEnding)); err != nil {
		return err
	}
	f.key, err = readSigningKey(f.keyFile)
	return err
}

// files returns those that one certificate takes, if any is wanted.
func (f *certificateFlags) files() []string {
	if f.file == "" {
		return nil
	}
	return []string{f.file, f.file + provenanceEnding}
}

// parseValidity reads a number of days, or a Go duration.
func parseValidity(text string) (time.Duration, error) {
	const day, longest = 24 * time.Hour, 3650
	validity, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days int
		days, err = strconv.Atoi(number)
		validity = time.Duration(min(max(days, 0), longest+1)) * day
	}
	if err != nil || validity < time.Second || validity > longest*day {
		return 0, fault.Input("--valid-for %q is not a time from 1s to %dd: write one such as 30d or 12h", text, longest)
	}
	return validity, nil
}

// write certifies each report that can be. Several are numbered in their order,
// as NAME.1.EXT, so that no text from a config chooses a file.
func (f *certificateFlags) write(set render.Set) error {
	if f.key == nil {
		return nil
	}
	var errs []error
	for i, r := range set.Reports {
		file := f.file
		if ending := filepath.Ext(file); len(set.Reports) > 1 {
			file = fmt.Sprintf("%s.%d%s", strings.TrimSuffix(file, ending), i+1, ending)
		}
		if r.Target.Digest == "" { // its verdict, and not this, decides the exit status
			fmt.Fprintln(os.Stderr, "proofcell: there is no artifact to certify for", inert.Line(inert.Clip(r.Heading(), 200)))
			continue
		}
		errs = append(errs, f.writeOne(file, r))
	}
	return errors.Join(errs...)
}

func (f *certificateFlags) writeOne(file string, r *report.Report) error {
	issued, err := attest.Issue(r, f.key, time.Now(), f.validity)
	if err != nil {
		return err
	}
	if issued.Provenance != nil {
		err = writeFile(file+provenanceEnding, issued.Provenance)
	} else if err = os.Remove(file + provenanceEnding); errors.Is(err, fs.ErrNotExist) {
		err = nil // no earlier certificate left one
	}
	if err == nil {
		err = writeFile(file, issued.Certificate)
	}
	if quiet, _ := f.cmd.Flags().GetBool("quiet"); err == nil && !quiet {
		fmt.Fprintln(os.Stderr, inert.Line(fmt.Sprintf("certificate %s for %s, valid until %s: %s",
			issued.ID, inert.Clip(r.Heading(), 200), issued.Expires.Format(time.RFC3339), file)))
	}
	return err
}
