package config

import (
	"maps"
	"slices"
	"strings"

	"proofcell/internal/textfile"
)

// LockNames are the lock files of other tools than uv that can be read, the weightiest first.
var LockNames = []string{"pylock.toml", "poetry.lock", "pdm.lock", "Pipfile.lock"}

// A Lock is the versions and files that a lock file allows.
type Lock struct {
	Packages []LockedPackage
	// Whole says that it lists just what is to be installed.
	// Otherwise the project's dependencies choose among its packages.
	Whole bool
}

// A LockedPackage is one version of a package.
type LockedPackage struct {
	Name, Version, Marker string
	Hashes                []string // each as "sha256:" and hexadecimal digits
	Index                 string   // the address of its index, if the lock gives it
	Folder                string   // if it is built from one
	Elsewhere             bool     // it comes from a repository, or an archive by URL or path
}

// Requirement returns the line that asks for just these files.
func (p LockedPackage) Requirement() string {
	line := p.Name + "==" + p.Version
	if p.Marker != "" {
		line += " ; " + p.Marker
	}
	for _, hash := range p.Hashes {
		line += " --hash=" + hash
	}
	return line
}

// ParseLock reads a file that has one of LockNames.
func ParseLock(name string, content []byte) (Lock, error) {
	if name == "Pipfile.lock" {
		var table Table
		err := textfile.JSON(content, &table)
		return pipenvLock(table), err
	}
	table, err := ParseTable(content)
	if name == "pylock.toml" {
		return standardLock(table), err
	}
	return poetryLock(table), err
}

func standardLock(table Table) Lock {
	lock := Lock{Whole: true}
	for _, p := range table.Tables("packages") {
		locked := LockedPackage{
			Name: p.String("name"), Version: p.String("version"), Marker: p.String("marker"), Index: p.String("index"),
			Folder: p.At("directory").String("path"), Elsewhere: p["vcs"] != nil || p["archive"] != nil,
		}
		for _, f := range slices.Concat(p.Tables("sdist"), p.Tables("wheels")) {
			if sum := f.At("hashes").String("sha256"); sum != "" {
				locked.Hashes = append(locked.Hashes, "sha256:"+sum)
			}
		}
		// A marker that asks for an extra or a group is no requirement's. The project's dependencies choose then.
		if isAboutGroups(locked.Marker) {
			locked.Marker = ""
			lock.Whole = false
		}
		lock.Packages = append(lock.Packages, locked)
	}
	return lock
}

func isAboutGroups(marker string) bool {
	return strings.Contains(marker, "extra") || strings.Contains(marker, "dependency_groups")
}

// poetryLock reads PDM's too, which grew out of Poetry's.
func poetryLock(table Table) Lock {
	var lock Lock
	versions := map[string]int{}
	for _, p := range table.Tables("package") {
		versions[p.String("name")]++
	}
	for _, p := range table.Tables("package") {
		locked := LockedPackage{Name: p.String("name"), Version: p.String("version"), Folder: p.String("path")}
		// Only where the lock forks does a constraint need its marker.
		if versions[locked.Name] > 1 {
			locked.Marker = p.String("marker") + p.String("markers") + p.At("markers").String("main")
		}
		switch source := p.At("source"); source.String("type") {
		case "":
			locked.Elsewhere = p["git"] != nil || p["url"] != nil
		case "legacy":
			locked.Index = source.String("url")
		case "directory":
			locked.Folder = source.String("url")
		default:
			locked.Elsewhere = true
		}
		for _, f := range slices.Concat(p.Tables("files"), table.At("metadata", "files").Tables(locked.Name)) {
			locked.Hashes = append(locked.Hashes, f.String("hash"))
		}
		lock.Packages = append(lock.Packages, locked)
	}
	return lock
}

// PoetryRequirements returns what a table of Poetry's dependencies needs. The versions are left to its lock file.
func PoetryRequirements(dependencies Table) []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(dependencies)) {
		details := dependencies.At(name)
		if name == "python" || details["optional"] == true || details["path"] != nil { // the lock file adds paths
			continue
		}
		line := name + "[" + strings.Join(details.Strings("extras"), ",") + "]"
		if markers := details.String("markers"); markers != "" {
			line += "; " + markers
		} else if platform := details.String("platform"); platform != "" {
			line += "; sys_platform == '" + platform + "'"
		}
		lines = append(lines, line)
	}
	return lines
}

func pipenvLock(table Table) Lock {
	lock := Lock{Whole: true}
	sources := table.At("_meta").Tables("sources")
	for _, name := range slices.Sorted(maps.Keys(table.At("default"))) {
		p := table.At("default", name)
		locked := LockedPackage{
			Name: name, Version: strings.TrimPrefix(p.String("version"), "=="), Marker: p.String("markers"),
			Hashes: p.Strings("hashes"), Folder: p.String("path"), Elsewhere: p["git"] != nil || p["file"] != nil,
		}
		for i, source := range sources {
			if i == 0 || source.String("name") == p.String("index") {
				locked.Index = source.String("url")
			}
		}
		lock.Packages = append(lock.Packages, locked)
	}
	return lock
}
