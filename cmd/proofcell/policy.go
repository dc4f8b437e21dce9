package main

import (
	"github.com/spf13/cobra"

	"proofcell/internal/fault"
	"proofcell/internal/policy"
	"proofcell/internal/scan"
)

// applyPolicy reads the policy, if one is named, and gives its defaults to the flags that the user has not set.
func (f *auditFlags) applyPolicy(cmd *cobra.Command) error {
	if cmd.Flags().Changed("policy") {
		p, err := policy.Read(f.policy)
		if err != nil {
			return err
		}
		for _, setting := range p.Flags() {
			if err := setDefault(cmd, setting); err != nil {
				return fault.Input("%s: line %d: %w", f.policy, setting.Line, err)
			}
		}
		f.request.DenyLicenses, f.request.Accept = append(f.request.DenyLicenses, p.DenyLicenses()...), p.Apply
	}
	return scan.CheckDenyList(f.request.DenyLicenses)
}

func setDefault(cmd *cobra.Command, setting policy.Flag) error {
	flag := cmd.Flags().Lookup(setting.Name)
	switch {
	case flag == nil || setting.Name == "policy" || setting.Name == "help":
		return fault.Input("a policy cannot set %q: see `proofcell audit --help` for the flags", setting.Name)
	case setting.Name == "live":
		return fault.Input("a policy cannot make an audit live: give --live on the command line")
	case flag.Changed:
		return nil
	case len(setting.Values) > 1 && flag.Value.Type() != "stringSlice" && flag.Value.Type() != "stringArray":
		return fault.Input("%s takes one value, not a list", setting.Name)
	}
	for _, value := range setting.Values {
		if err := cmd.Flags().Set(setting.Name, value); err != nil {
			return err
		}
	}
	return nil
}
