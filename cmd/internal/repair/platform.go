package repair

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"proofcell/internal/lazy"
)

var (
	lacksMemory = lazy.Regexp(`(?i)out of memory|MemoryError|cannot allocate memory`)
	lacksTasks  = lazy.Regexp(`(?i)can't start new thread|pthread_create|failed to create new OS thread|fork: (retry: )?Resource temporarily|uv_thread_create`)

	asksRuntime = lazy.Regexp(`(?i)(?:node(?:\.?js)?|python)(?: version)?\W{0,4}(?:>=|v|at least )? ?v?(\d+(?:\.\d+)?)[\d.x]*\+? ?(?:or (?:higher|later|newer|above)|is required|required|\+)|requires? (?:node(?:\.?js)?|python)(?: version)?\W{0,4}v?(\d+(?:\.\d+)?)`)
	oldRuntime  = lazy.Regexp(`ERR_UNKNOWN_BUILTIN_MODULE|ERR_REQUIRE_ESM|ERR_UNKNOWN_FILE_EXTENSION|SyntaxError|(File|WebSocket|navigator|Iterator) is not defined|is not a function|bad option|does not provide an export named`)
	newLibrary  = lazy.Regexp(`ImportError|ModuleNotFoundError|AttributeError|TypeError|PydanticUserError|does not provide an export named|ERR_PACKAGE_PATH_NOT_EXPORTED|ERR_MODULE_NOT_FOUND|does not support (tools|completions|logging|resources|prompts)|expected a Zod`)
)

func (c clue) outOfMemory() bool {
	return c.failure.Exit != nil && c.failure.Exit.OutOfMemory || lacksMemory().MatchString(c.text)
}

func (c clue) outOfTasks() bool {
	return c.failure.Exit != nil && c.failure.Exit.OutOfTasks || lacksTasks().MatchString(c.text)
}

func (c clue) atLimit() bool { return c.outOfMemory() || c.outOfTasks() }

func (c clue) limits() []Recipe {
	var found []Recipe
	if memory := min(4*cmp.Or(c.Memory, c.facts.Memory), MaxMemory); c.outOfMemory() && memory > c.Memory {
		found = append(found, c.with("raised the memory limit to "+units.BytesSize(float64(memory)), func(r *Recipe) { r.Memory = memory }))
	}
	if tasks := min(4*cmp.Or(c.Tasks, c.facts.Tasks), maxTasks); c.outOfTasks() && tasks > c.Tasks {
		found = append(found, c.with(fmt.Sprintf("raised the task limit to %d", tasks), func(r *Recipe) { r.Tasks = tasks }))
	}
	return found
}

func (c clue) runtime() []Recipe {
	name, version, _ := strings.Cut(c.facts.Runtime, " ")
	parts := strings.Split(version, ".")
	want := ""
	if match := asksRuntime().FindStringSubmatch(c.text); match != nil {
		want = ">=" + match[1] + match[2]
	} else if oldRuntime().MatchString(c.text) && len(parts) > 1 {
		major, _ := strconv.Atoi(parts[0])
		minor, _ := strconv.Atoi(parts[1])
		if want = fmt.Sprintf(">=%d", major+1); name != "node" {
			want = fmt.Sprintf(">=%d.%d", major, minor+1)
		}
	}
	if want == "" || name == "" || c.Runtime != "" {
		return nil
	}
	return []Recipe{c.with("used "+name+" "+want, func(r *Recipe) { r.Runtime = want })}
}

func (c clue) period() []Recipe {
	if c.Period || !c.facts.Dated || !newLibrary().MatchString(c.text) {
		return nil
	}
	return []Recipe{c.with("installed the dependencies as they were at its release", func(r *Recipe) { r.Period = true })}
}

type runtimeSwitch struct{ complaint, name, value string }

// switches are the settings by which a runtime does without something that the base lacks.
var switches = []runtimeSwitch{
	{"valid ICU package", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"},
	{"GC heap initialization failed", "DOTNET_GCHeapHardLimit", "0x8000000"},
	{"OpenBLAS blas_thread_init", "OPENBLAS_NUM_THREADS", "1"},
}

func (c clue) settings() []Recipe {
	var found []Recipe
	for _, s := range switches {
		if strings.Contains(c.failure.Output, s.complaint) && !slices.Contains(c.facts.Env, s.name) {
			found = append(found, c.with("set "+s.name, func(r *Recipe) { r.Env[s.name] = s.value }))
		}
	}
	return found
}

// programs starts afresh: another program has other needs.
func (c clue) programs() []Recipe {
	var found []Recipe
	for n := 1; c.Program == 0 && n <= min(c.facts.Programs, 3); n++ {
		base := Recipe{Memory: c.Memory, Tasks: c.Tasks, Runtime: c.Runtime, Period: c.Period}
		found = append(found, base.with("started another of the package's programs", func(r *Recipe) { r.Program = n }))
	}
	return found
}
