package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"proofcell/internal/atomicfile"
	"proofcell/internal/fault"
	"proofcell/internal/report/render"
)

type outputFlags struct {
	format string
	files  []string
}

func (f *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "format", "text", "the report's format: "+strings.Join(render.FormatNames(), ", "))
	cmd.Flags().StringArrayVarP(&f.files, "output", "o", nil, "write the report to `FILE`, in the format of its ending; may be repeated, and - is standard output")
	offer(cmd, "format", render.FormatNames())
}

const standardOutput = "-"

type output struct {
	file   string
	format render.Format
}

type outputs []output

// parse checks the outputs before the audit, so that none of its work is lost.
// --format decides for a single file, and for those whose ending says nothing.
func (f *outputFlags) parse(cmd *cobra.Command) (outputs, error) {
	named, err := render.FormatNamed(f.format)
	if err != nil || len(f.files) == 0 {
		return outputs{{standardOutput, named}}, err
	}
	var all outputs
	for _, file := range f.files {
		format, known := render.FormatOf(file)
		if !known || len(f.files) == 1 && cmd.Flags().Changed("format") {
			format = named
		}
		if err := checkWritable(file); err != nil {
			return nil, err
		}
		all = append(all, output{file, format})
	}
	return all, nil
}

// isSpecial reports whether a name is a device, pipe or link, which is written through and not replaced.
func isSpecial(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && !info.Mode().IsRegular()
}

func checkWritable(file string) error {
	if info, err := os.Stat(file); file == "" || err == nil && info.IsDir() {
		return fault.Input("cannot write %q: it is a folder, or has no name", file)
	}
	if file == standardOutput || isSpecial(file) {
		return nil
	}
	trial, err := os.CreateTemp(filepath.Dir(file), ".proofcell-*")
	if err != nil {
		return fault.Input("cannot write %s: %w", file, errors.Unwrap(err))
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// sameFile reports whether two names are one regular file, which need not exist yet.
func sameFile(a, b string) bool {
	if a == "" || b == "" || a == standardOutput {
		return false
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	a, errA = filepath.Abs(a)
	b, errB = filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}

func writeFile(file string, content []byte) error {
	switch {
	case file == standardOutput:
		_, err := os.Stdout.Write(content)
		return err
	case isSpecial(file):
		return os.WriteFile(file, content, 0o644)
	}
	return atomicfile.Write(file, bytes.NewReader(content), 0o644)
}

// showsColor reports whether standard output takes colours.
func showsColor() bool {
	return term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// prints reports whether a report goes to standard output.
func (all outputs) prints() bool {
	return slices.ContainsFunc(all, func(o output) bool { return o.file == standardOutput })
}

func (all outputs) write(set render.Set) error {
	var errs []error
	for _, o := range all {
		set.Color = o.file == standardOutput && showsColor()
		var content bytes.Buffer
		err := o.format.Write(&content, set)
		if err == nil {
			err = writeFile(o.file, content.Bytes())
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
