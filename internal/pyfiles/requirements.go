// Package pyfiles reads the files that say what a Python program is installed with:
// requirements, uv's workspaces and virtual environments.
package pyfiles

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/textfile"
)

// A ReadFunc returns the content of a file, whose name has slashes. It decides which files may be read.
type ReadFunc func(name string) ([]byte, error)

// Requirements are the logical lines of a requirements file, and of the files that it includes.
type Requirements struct {
	Lines       []string // what to install
	Constraints []string // from the files that -c names
	Options     []Option // but for those that say only how to connect
}

// An Option is one of pip's, by its long name.
type Option struct{ Name, Value string }

const maxFiles = 32

var (
	comment    = lazy.Regexp(`(?m)(^|[ \t])#.*$`)
	optionLine = lazy.Regexp(`^(--[\w-]+|-\w)[\s=]*(.*)$`)
	longNames  = map[string]string{
		"-r": "--requirement", "-c": "--constraint", "-e": "--editable", "-i": "--index-url", "-f": "--find-links",
	}
)

// ReadRequirements reads a requirements file.
func ReadRequirements(name string, read ReadFunc) (Requirements, error) {
	r := requirementsReader{read: read}
	err := r.add(name, &r.Lines)
	return r.Requirements, err
}

type requirementsReader struct {
	Requirements
	read ReadFunc
	seen []inclusion
}

// An inclusion is a file, and the list that its lines go to.
type inclusion struct {
	name  string
	lines *[]string
}

func (r *requirementsReader) add(name string, lines *[]string) error {
	if slices.Contains(r.seen, inclusion{name, lines}) {
		return nil
	}
	r.seen = append(r.seen, inclusion{name, lines})
	if len(r.seen) > maxFiles {
		return fmt.Errorf("%s includes over %d files", path.Base(r.seen[0].name), maxFiles)
	}
	content, err := r.read(name)
	if err != nil {
		return err
	}
	content, err = textfile.Decode(content)
	if err != nil {
		return fmt.Errorf("read %s: %w", path.Base(name), err)
	}
	text := strings.ReplaceAll(comment().ReplaceAllString(string(content), ""), "\\\n", " ")
	for line := range strings.Lines(text) {
		if err := r.addLine(name, strings.TrimSpace(line), lines); err != nil {
			return err
		}
	}
	return nil
}

func (r *requirementsReader) addLine(file, line string, lines *[]string) error {
	m := optionLine().FindStringSubmatch(line)
	if m == nil {
		if line != "" {
			*lines = append(*lines, line)
		}
		return nil
	}
	option := Option{m[1], strings.Trim(m[2], `"'`)}
	if long, ok := longNames[option.Name]; ok {
		option.Name = long
	}
	included := option.Value
	if !path.IsAbs(included) {
		included = path.Join(path.Dir(file), included)
	}
	switch option.Name {
	case "--requirement":
		return r.add(included, lines)
	case "--constraint":
		return r.add(included, &r.Constraints)
	case "--editable":
		*lines = append(*lines, line)
	case "--trusted-host", "--use-feature", "--require-hashes": // a hash on any line demands one on all
	default:
		r.Options = append(r.Options, option)
	}
	return nil
}

// NamePattern matches the start of a requirement: a name, and any extras.
const NamePattern = `[A-Za-z0-9][\w.-]*\s*(?:\[[\w\s,.-]*\])?\s*`

var (
	// A name, extras, versions, and then markers and hashes.
	indexRequirement = lazy.Regexp(`^` + NamePattern + `(\(?\s*[<>=!~][\w\s<>=!~.,*+-]*\)?)?(;[ -~\t]*|(\s*--hash[\s=]+\w+:\w+)*)$`)
	archiveName      = lazy.Regexp(`^[^\s;]+\.(whl|zip|tar|tgz|gz|bz2|xz)\b`)
)

// IsOneLine reports whether an installer would read text as one line, and take no part of it for another.
func IsOneLine(text string) bool {
	return !strings.ContainsAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029") && !strings.HasSuffix(text, `\`)
}

// IsFromIndex reports whether a line asks for a package of an index, and not for a URL or a path.
func IsFromIndex(line string) bool {
	return IsOneLine(line) && indexRequirement().MatchString(line) && !archiveName().MatchString(line)
}
