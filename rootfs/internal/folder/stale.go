package folder

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"proofcell/internal/inert"
	"proofcell/rootfs/internal/git"
	"proofcell/rootfs/internal/hostbase"
	"proofcell/rootfs/internal/part"
	"proofcell/rootfs/internal/plugin"
)

var (
	// outputFolders are where builds of JavaScript write.
	outputFolders = []string{"dist", "build", "out", "lib", ".output"}
	// compiledSources are the files that only a build makes into a program. JavaScript counts only under src.
	compiledSources = []string{
		"*.ts", "*.tsx", "*.mts", "*.cts", "*.jsx", "*.go", "*.rs", "*.c", "*.cc", "*.cpp", "*.h", "*.zig",
	}
	// neverBuilt are the files and folders whose change leaves a program as it is.
	neverBuilt = []string{
		"*.test.*", "*.spec.*", "*_test.go", "*.config.*", "*.d.ts", "test", "tests", "__tests__", "examples", "scripts",
	}
)

// copySlack is how much later than a build's output a source may be, as after copying both.
const copySlack = time.Second

// A staleOutput is a file or folder that a build made before one of its sources last changed.
type staleOutput struct {
	name, source string
	ignored      []string // name itself, or else the entries in it that git ignores
}

func (s staleOutput) String() string {
	return inert.Line(fmt.Sprintf("the git-ignored %.100s is older than %.100s", s.name, s.source))
}

// withoutStaleOutput returns a folder's code less the build output that is older than its sources,
// to be built anew. If it cannot be built, the error is a mismatch, since the old output is not the user's code.
func (f Source) withoutStaleOutput(ctx context.Context, env plugin.Env, r *reading) (*plugin.Code, error) {
	c := r.code
	var err error
	if c.Files, err = env.Store.Open(c.Part); err != nil {
		return nil, err
	}
	worktree, err := git.Open(f.Dir)
	if err != nil {
		return nil, plugin.Unreadable(f.Dir, err)
	}
	defer func() { _ = worktree.Close() }()
	stale := findStale(worktree, f.outputsOf(worktree, c, env.Options), r.modified)
	if len(stale) == 0 {
		return c, nil
	}

	files, err := part.ReadFileSet(c.Files, nil)
	if err != nil {
		return nil, err
	}
	key := []string{"without stale output", c.Part.Digest}
	for _, s := range stale {
		for _, name := range s.ignored {
			files.Remove("/" + name)
		}
		key = append(key, s.ignored...)
	}
	// An incremental build that kept its record would write nothing.
	maps.DeleteFunc(files, func(name string, f part.File) bool { return path.Ext(name) == ".tsbuildinfo" && !f.Mode.IsDir() })
	sources := &plugin.Code{Folder: c.Folder, HostDir: c.HostDir, LeftOut: c.LeftOut, Rebuild: true}
	sources.Part, err = env.Store.Part(ctx, part.AppRole, f.Dir, key, func() (part.FileSet, error) { return files, nil })
	if err != nil {
		return nil, err
	}
	if sources.Files, err = env.Store.Open(sources.Part); err != nil {
		return nil, err
	}
	// A command that names the old file would go on running it, whatever a new build shows.
	p, err := f.Recognise(sources, env.Options)
	if err != nil || !p.Builds || len(env.Options.Command) > 0 {
		return nil, &part.MismatchError{Problem: stale[0].String(), Remedy: "build it anew, and then audit again"}
	}
	for _, s := range stale {
		env.Log.Note("%s, so it was left out and built anew", s)
		sources.LeftOut = append(sources.LeftOut, s.name)
	}
	return sources, nil
}

// outputsOf returns the files and folders of the code's program that a build may have made.
func (f Source) outputsOf(worktree *git.Worktree, c *plugin.Code, o plugin.Options) []string {
	p, err := f.Recognise(c, o)
	if err != nil {
		return nil // the build reports it
	}
	programs, err := p.Programs(c.Files, o)
	if err != nil {
		return nil
	}
	var outputs []string
	for _, word := range programs[0].Argv {
		name := part.FirstFile(c.Files, strings.TrimPrefix(word, part.AppDir+"/"))
		head, _ := part.ReadHead(c.Files, cmp.Or(name, "."), maxLauncher) // what is no file has none
		if !hostbase.IsJavaScript(name) && !strings.HasPrefix(string(head), part.ELFMagic) {
			continue
		}
		if output := worktree.IgnoredBy(name); output != "" {
			// A pattern such as dist/* ignores the files and not their folder.
			if top, _, _ := strings.Cut(name, "/"); slices.Contains(outputFolders, top) {
				output = top
			}
			outputs = append(outputs, output)
			continue
		}
		// A package's bin is often a few committed lines that load the build.
		for _, dir := range outputFolders {
			if mentionsFolder(string(head), dir) {
				outputs = append(outputs, dir)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(outputs)))
}

// maxLauncher is how much of a program is searched for the folder that it loads.
const maxLauncher = 16 << 10

func mentionsFolder(script, dir string) bool {
	return regexp.MustCompile("[/'\"`]" + regexp.QuoteMeta(dir) + "[/'\"`]").MatchString(script)
}

// findStale returns those of outputs whose git-ignored files are not committed, and all older than a source.
func findStale(worktree *git.Worktree, outputs []string, modified map[string]time.Time) []staleOutput {
	if len(outputs) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(modified))
	var stale []staleOutput
	for _, output := range outputs {
		ignored := map[string]bool{}
		// An incremental build rewrites only some of its files.
		var built time.Time
		for _, name := range names {
			if !strings.HasPrefix(name+"/", output+"/") {
				continue
			}
			if entry := worktree.IgnoredBy(name); entry != "" {
				ignored[entry] = true
				if modified[name].After(built) {
					built = modified[name]
				}
			}
		}
		if len(ignored) == 0 {
			continue
		}
		i := slices.IndexFunc(names, func(name string) bool {
			return modified[name].Sub(built) > copySlack && isSource(name) && worktree.IgnoredBy(name) == ""
		})
		entries := slices.Sorted(maps.Keys(ignored))
		if i >= 0 && !worktree.Tracks(entries) {
			stale = append(stale, staleOutput{output, names[i], entries})
		}
	}
	return stale
}

func isSource(name string) bool {
	parts := strings.Split(name, "/")
	if slices.ContainsFunc(parts, func(stored string) bool { return part.MatchesAny(neverBuilt, stored) }) {
		return false
	}
	return part.MatchesAny(compiledSources, path.Base(name)) || parts[0] == "src" && hostbase.IsJavaScript(name)
}
