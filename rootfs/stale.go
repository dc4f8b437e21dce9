package rootfs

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
)

var (
	// outputFolders are where builds of JavaScript write.
	outputFolders = []string{"dist", "build", "out", "lib", ".output"}
	// compiledSources are the files that only a build makes into a program. JavaScript is one under src alone.
	compiledSources = []string{"*.ts", "*.tsx", "*.mts", "*.cts", "*.jsx", "*.go", "*.rs", "*.c", "*.cc", "*.cpp", "*.h", "*.zig"}
	// neverBuilt are the files and folders whose change leaves a program as it is.
	neverBuilt = []string{"*.test.*", "*.spec.*", "*_test.go", "*.config.*", "*.d.ts", "test", "tests", "__tests__", "examples", "scripts"}
)

// copyTime is how much later than a build's output a source may be, as after copying both.
const copyTime = time.Second

// A staleOutput is a file or folder that a build made before one of its sources last changed.
type staleOutput struct {
	name, source string
	ignored      []string // name itself, or else the entries in it that git ignores
}

func (s staleOutput) String() string {
	return inert.Line(fmt.Sprintf("the git-ignored %.100s is older than %.100s", s.name, s.source))
}

// withoutStaleOutput returns a folder's code less the build output that is older than its sources,
// to be built anew. If that cannot be done, neither is what the user means to run.
func (f folder) withoutStaleOutput(ctx context.Context, j *job, r *folderReading) (*code, error) {
	c := r.code
	var err error
	if c.files, err = j.image.open(c.part); err != nil {
		return nil, err
	}
	worktree, err := git.Open(string(f))
	if err != nil {
		return nil, f.unreadable(err)
	}
	defer func() { _ = worktree.Close() }()
	stale := findStale(worktree, outputsOf(worktree, c, j.options), r.modified)
	if len(stale) == 0 {
		return c, nil
	}

	files, err := readFileSet(c.files, nil)
	if err != nil {
		return nil, err
	}
	key := []string{"without stale output", c.part.Digest}
	for _, s := range stale {
		for _, name := range s.ignored {
			files.remove("/" + name)
		}
		key = append(key, s.ignored...)
	}
	// An incremental build that kept its record would write nothing.
	maps.DeleteFunc(files, func(name string, f file) bool { return path.Ext(name) == ".tsbuildinfo" && !f.mode.IsDir() })
	sources := &code{folder: c.folder, hostDir: c.hostDir, leftOut: c.leftOut, rebuild: true}
	sources.part, err = j.image.part(ctx, j.Cache, appRole, string(f), key, func() (fileSet, error) { return files, nil })
	if err != nil {
		return nil, err
	}
	if sources.files, err = j.image.open(sources.part); err != nil {
		return nil, err
	}
	// A command that names the old file would go on running it, whatever a new build shows.
	p, err := recognise(sources, j.options)
	if err != nil || !p.builds || len(j.options.Command) > 0 {
		return nil, &MismatchError{Problem: stale[0].String(), Remedy: "build it anew, and then audit again"}
	}
	for _, s := range stale {
		j.note("%s, so it was left out and built anew", s)
		sources.leftOut = append(sources.leftOut, s.name)
	}
	return sources, nil
}

// outputsOf returns the files and folders of the code's program that a build may have made.
func outputsOf(worktree *git.Worktree, c *code, o Options) []string {
	p, err := recognise(c, o)
	if err != nil {
		return nil // the build reports it
	}
	programs, err := p.programs(c.files, o)
	if err != nil {
		return nil
	}
	var outputs []string
	for _, word := range programs[0].argv {
		name := firstFile(c.files, strings.TrimPrefix(word, AppDir+"/"))
		head, _ := readHead(c.files, cmp.Or(name, "."), maxLauncher) // what is no file has none
		if !isJavaScript(name) && !strings.HasPrefix(string(head), elfMagic) {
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
			return modified[name].Sub(built) > copyTime && isSource(name) && worktree.IgnoredBy(name) == ""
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
	if slices.ContainsFunc(parts, func(part string) bool { return matchesAny(neverBuilt, part) }) {
		return false
	}
	return matchesAny(compiledSources, path.Base(name)) || parts[0] == "src" && isJavaScript(name)
}
