package plugin

import (
	"io/fs"

	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/registry"
)

// Code is a target as it came, without its dependencies. A source sets Digest and either Part or Ready, and what else it knows.
type Code struct {
	registry.Origin
	Provenance Provenance
	Part       part.Part
	Files      fs.FS // those of Part; a source may leave it nil

	// Name and Version are a registry's, and outrank those that the project declares.
	Name, Version string
	// Folder and Revision stand in for them where the project declares none either.
	Folder, Revision string

	HostDir string   // the folder on the host, if the target is one
	LeftOut []string // what that folder holds and Part does not
	Rebuild bool     // whether build output was left out, so that the project must be built

	Format       Format
	Archive      string // the file on the host that it was unpacked from, if any
	Extras       string // of a Python package, as in "[cli]"
	Workspace    string // the target's folder, if the code is a whole npm monorepo
	PythonMember string // the target's folder, if the code is a whole uv workspace

	// Ready is set for a target that brings its own base, in which no project is looked for.
	Ready *Layout
}

// A Layout is the parts of an image, and what starts in them.
type Layout struct {
	Base, App part.Part
	HoldsOwn  part.Part     // whichever of the two has the target's own files
	OwnDir    string        // their folder in it
	Launches  []part.Launch // the likeliest first
}
