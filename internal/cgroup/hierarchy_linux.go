package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A hierarchy is a mounted tree of cgroups, and our place in it.
type hierarchy struct {
	top, own string   // folders: the mount point and our cgroup
	v1       []string // its controllers; nil for v2
}

func ownCgroups() ([]hierarchy, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	return parseHierarchies(string(membership), string(mounts)), nil
}

// parseHierarchies leaves out a hierarchy in which no mount shows our cgroup.
func parseHierarchies(membership, mountinfo string) []hierarchy {
	mounts := parseMounts(mountinfo)
	var found []hierarchy
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		// A path that starts with ".." lies outside our cgroup namespace.
		if len(fields) != 3 || strings.HasPrefix(fields[2]+"/", "/../") {
			continue
		}
		var v1 []string
		if fields[1] != "" {
			v1 = strings.Split(fields[1], ",")
		}
		// A later mount hides an earlier one at the same place.
		for _, m := range slices.Backward(mounts) {
			if m.v2 != (v1 == nil) || !m.v2 && !slices.Contains(m.options, v1[0]) {
				continue
			}
			if below, err := filepath.Rel(m.root, fields[2]); err == nil && filepath.IsLocal(below) {
				found = append(found, hierarchy{m.point, filepath.Join(m.point, below), v1})
				break
			}
		}
	}
	return found
}

type mount struct {
	root, point string
	v2          bool
	options     []string
}

func parseMounts(mountinfo string) []mount {
	var mounts []mount
	for line := range strings.Lines(mountinfo) {
		before, after, ok := strings.Cut(line, " - cgroup")
		if !ok {
			continue
		}
		if place, kind := strings.Fields(before), strings.Fields(after); len(place) > 4 && len(kind) > 0 {
			mounts = append(mounts, mount{
				root:    unescape(place[3]),
				point:   unescape(place[4]),
				v2:      strings.HasPrefix(after, "2 "),
				options: strings.Split(kind[len(kind)-1], ","),
			})
		}
	}
	return mounts
}

func unescape(path string) string {
	if !strings.Contains(path, `\`) {
		return path
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(path)
}

// parent returns the cgroup below which to make ours, with those of the wanted
// controllers that its children get.
func (h hierarchy) parent(wanted []controller) node {
	if h.v1 == nil {
		return h.delegate(wanted)
	}
	if !writable(h.own) {
		return node{}
	}
	return node{dir: h.own, controllers: among(wanted, h.v1)}
}

func among(wanted []controller, names []string) []controller {
	return slices.DeleteFunc(slices.Clone(wanted), func(c controller) bool { return !slices.Contains(names, string(c)) })
}
