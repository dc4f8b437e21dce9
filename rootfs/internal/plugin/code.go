package plugin

import (
	"io/fs"

	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/registry"
)

// Code is a target as it came, without its dependencies.
type Code struct {
	registry.Origin
	Part          part.Part
	Files         fs.FS  // of part; a source may leave it nil
	Name, Version string // if the source knows them; otherwise the project's count
	Folder        string // its name, if neither of them gives one
	Revision      string // its version, likewise
	HostDir       string // the folder on the host, if the target is one
	LeftOut       []string
	Rebuild       bool // whether build output was left out, so that the project must be built
	Provenance    Provenance
	// Ready is set for a target that brings its own base, in which no project is looked for.
	Ready *Ready

	Format    Format
	Archive   string // the file on the host that it was unpacked from, if any
	Extras    string // of a Python package, as in "[cli]"
	Workspace string // the target's folder, if the code is a whole npm monorepo
	// PythonMember is the target's folder, if the code is a whole uv workspace.
	PythonMember string
}

// A Ready target is a whole file system, with the commands that start it.
type Ready struct {
	Base     part.Part
	Own      string        // the folder of base that holds the target's own files
	Launches []part.Launch // the likeliest first
}
