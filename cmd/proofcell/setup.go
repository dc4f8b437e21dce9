package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"proofcell/internal/cache"
	"proofcell/internal/fault"
	"proofcell/internal/progress"
	"proofcell/internal/scan"
	"proofcell/kernels"
	"proofcell/sandbox"
	"proofcell/vmm"
)

type setupFlags struct {
	firecracker vmm.Source
	kernel      kernels.Source
	advisories  []string
}

// A component is one thing that setup installs. Its flag has the same name.
type component struct {
	name    string
	install func(*cobra.Command, *cache.Store, func(string)) (string, error)
}

func (f *setupFlags) components() []component {
	return []component{
		{"firecracker", func(cmd *cobra.Command, store *cache.Store, step func(string)) (string, error) {
			if err := sandbox.Supported(); err != nil {
				return "", err
			}
			have, err := vmm.Find(store)
			if err == nil && f.firecracker == (vmm.Source{}) && have.CheckSupport() == nil {
				return have.Firecracker, nil
			}
			programs, err := vmm.Install(cmd.Context(), store, f.firecracker, step)
			return programs.Firecracker, err
		}},
		{"kernel", func(cmd *cobra.Command, store *cache.Store, step func(string)) (string, error) {
			if err := sandbox.Supported(); err != nil {
				return "", err
			}
			if have, err := kernels.Find(store, ""); err == nil && f.kernel == (kernels.Source{}) {
				return have, nil
			}
			return kernels.Install(cmd.Context(), store, f.kernel, step)
		}},
		{"advisories", func(cmd *cobra.Command, store *cache.Store, step func(string)) (string, error) {
			if err := scan.InstallAdvisories(cmd.Context(), store, f.advisories, step); err != nil {
				return "", err
			}
			return describeAdvisories(store)
		}},
	}
}

func setupCommand() *cobra.Command {
	var f setupFlags
	var names []string
	for _, c := range f.components() {
		names = append(names, c.name)
	}
	cmd := &cobra.Command{
		Use:   "setup [COMPONENT...]",
		Short: "Install Firecracker, the guest kernel and the OSV advisories",
		Long: fmt.Sprintf("Install the components %v, or only those that are named or given a source.\n"+
			"Downloads of programs are pinned and checked by hash. gVisor and seccomp need no setup.", names),
		ValidArgs: names,
		Args:      cobra.OnlyValidArgs,
		RunE:      f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.firecracker.Location, "firecracker", "", "the `URL or FILE` of a release's .tgz")
	flags.StringVar(&f.firecracker.SHA256, "firecracker-sha256", "", "its `HASH`, if it is not the pinned release")
	flags.StringVar(&f.kernel.Location, "kernel", "", "the `URL or PATH` of a Linux source tarball or tree to build, or of a ready kernel")
	flags.StringVar(&f.kernel.SHA256, "kernel-sha256", "", "its `HASH`, if it is a URL and not the pinned release")
	flags.StringArrayVar(&f.advisories, "advisories", nil, "the `URL or PATH` of an OSV export, as a zip file or a folder; may be repeated")
	return cmd
}

func describeAdvisories(store *cache.Store) (string, error) {
	advisories, err := scan.OpenAdvisories(store)
	if err != nil {
		return "", err
	}
	return "OSV data of " + advisories.Date().Format(time.DateOnly), advisories.Close()
}

func (f *setupFlags) run(cmd *cobra.Command, args []string) error {
	store, err := cache.Open()
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(f.components(), func(c component) bool { return !slices.Contains(args, c.name) && !cmd.Flags().Changed(c.name) })
	if len(chosen) == 0 {
		chosen = f.components()
	}
	display := progress.New(os.Stderr, false)
	var errs []error
	for _, c := range chosen {
		where, err := c.install(cmd, store, display.Step)
		if display.Clear(); err == nil {
			fmt.Printf("%s: %s\n", c.name, where)
		} else if errs = append(errs, err); fault.IsInput(err) {
			break
		}
	}
	return errors.Join(errs...)
}
