package guard

import (
	"fmt"
	"slices"
	"strings"

	"proofcell/cmd/internal/audit"
	"proofcell/internal/clientconfig"
	"proofcell/internal/fault"
)

// FromConfig returns the request that relays one server of a config, with base's flags on top.
// It refuses an entry that would get a decoy or a sample where the config has the user's own key or folder.
func FromConfig(file, only string, base Request) (Request, error) {
	entries, err := audit.ReadConfigs([]string{file}, only)
	switch {
	case err != nil:
		return Request{}, err
	case len(entries) > 1:
		return Request{}, fault.Input("%s declares %d servers: pick one with --server", file, len(entries))
	case entries[0].Unauditable != "":
		return Request{}, fault.Input("%s", entries[0].Unauditable)
	}
	copies, _, err := listCopies(base.Copies, base.CellLimits().Memory)
	if err != nil {
		return Request{}, err
	}
	copied := copiedPlaces(copies)
	entry := entries[0].KeepingPaths(func(path string) bool { return within(path, copied) })
	var remedies []string
	for _, s := range entry.StandIns {
		remedy := s.Where + " " + remedyFor(s, entry.Target)
		if !slices.Contains(base.Launch.Names(), s.Variable) && !slices.Contains(remedies, remedy) {
			remedies = append(remedies, remedy)
		}
	}
	if len(remedies) > 0 {
		return Request{}, fault.Input("%s would run with made-up values, since a config alone grants no key or folder: "+
			"give them with --env and --copy\n%s", entry.Name, strings.Join(remedies, "\n"))
	}
	base.Request = audit.FromEntry(entry, base.Request)
	return base, nil
}

func remedyFor(s clientconfig.StandIn, target string) string {
	switch {
	case s.Path != "":
		return fmt.Sprintf("names a file or folder: add --copy SRC:%s", s.Path)
	case s.Variable != "":
		return fmt.Sprintf("needs your own value: add --env %s=VALUE", s.Variable)
	}
	return fmt.Sprintf("needs your own value: give the arguments yourself, as in `proofcell run %s -- ARGS`", target)
}
