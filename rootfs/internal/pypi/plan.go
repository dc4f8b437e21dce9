package pypi

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"proofcell/internal/ref"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/pypi/installer"
)

// A plan is one installation, and how the app is made of its result.
type plan struct {
	installer.Request
	// finish completes the app, which holds the installed packages alone.
	// out is all that the installer left, and python the version that it ran with.
	finish func(app, out part.FileSet, python string)
}

// A planner makes a plan from the target's own files.
type planner func(own part.FileSet) (plan, error)

// packagePlan builds and installs a file or a folder of input as a package. The app keeps own beside it.
func packagePlan(own, input part.FileSet, name, extras string) plan {
	line := path.Join(installer.PackageDir, name) + extras
	return plan{
		Request: installer.Request{Input: inPackageDir(input), Lines: []string{line}, Builds: true},
		finish:  func(app, _ part.FileSet, _ string) { app.Graft(installer.InSet(installer.PackageDir), own) },
	}
}

func inPackageDir(files part.FileSet) part.FileSet {
	input := part.NewFileSet()
	input.Graft(installer.InSet(installer.PackageDir), files)
	return input
}

// requirementsPlan installs the requirements of a project that runs from its own folder.
func requirementsPlan(own part.FileSet, r installer.Request, meta pyproject) plan {
	r.Input = part.NewFileSet()
	r.Builds = slices.ContainsFunc(r.Lines, isLocal)
	if r.Builds {
		r.Input = inPackageDir(own)
	}
	isInstalled := slices.ContainsFunc(r.Lines, func(line string) bool {
		return line == installer.PackageDir || strings.HasPrefix(line, installer.PackageDir+"[")
	})
	return plan{r, func(app, _ part.FileSet, python string) {
		own.Remove(installer.InSet(installer.UserBase))
		maps.Copy(app, own)
		if !isInstalled {
			addMetadata(app, python, meta)
		}
	}}
}

// addMetadata records the project as installed, since many ask for their own version.
func addMetadata(app part.FileSet, python string, meta pyproject) {
	name := meta.Project.Name
	version := cmp.Or(meta.Project.Version, "0")
	if ref.IsWord(name) && ref.IsWord(version) {
		site := "lib/python" + python[:strings.LastIndex(python, ".")] + "/site-packages"
		info := strings.ReplaceAll(ref.PyPIName(name), "-", "_") + "-" + version + ".dist-info"
		app.AddData(path.Join(installer.InSet(installer.UserBase), site, info, "METADATA"),
			fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version))
	}
}

// syncPlanner lets uv install in the target's own folder, as it does on the user's machine.
func syncPlanner(sync installer.Sync) planner {
	return func(own part.FileSet) (plan, error) {
		finish := func(app, out part.FileSet, _ string) {
			// What a build back end has written in the project stays, since the user's would too.
			out.Remove(installer.InSet(installer.UserBase))
			if !own.Has("/uv.lock") {
				out.Remove("/uv.lock") // it names the proxy
			}
			maps.Copy(app, out)
		}
		return plan{installer.Request{Need: installer.NeedsUV, Input: own, Sync: &sync}, finish}, nil
	}
}
