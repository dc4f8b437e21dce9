package list

import (
	"cmp"
	"slices"
	"strings"

	"proofcell/internal/ref"
)

// readText reads lines of the form [NAME=VALUE...] TARGET [--env NAME=VALUE...] [--] [ARGS...].
func (r *reader) readText(lines []string) {
	for i, line := range lines {
		if !isBlank(line) && !r.full() {
			rec, err := r.textRecord(trim(line))
			r.add(i+1, rec, err)
		}
	}
}

func (r *reader) textRecord(line string) (rec record, err error) {
	path, rest, _ := strings.Cut(line, " -- ")
	if kindOf(line) == ref.Local && r.find(trim(path)) != "" {
		rec.target = path // which needs no quotes
		rec.args, err = words("the arguments", rest)
		return rec, err
	}
	all, err := words("the line", line)
	if dash := slices.Index(all, "--"); dash >= 0 {
		defer func(args []string) { rec.args = append(rec.args, args...) }(all[dash+1:])
		all = all[:dash]
	}
	for i := 0; i < len(all); i++ {
		switch word := all[i]; {
		case word == "--env" && i+1 < len(all):
			i++
			rec.env = append(rec.env, all[i])
		case strings.HasPrefix(word, "--env="):
			rec.env = append(rec.env, word[len("--env="):])
		case assignment().MatchString(word):
			rec.env = append(rec.env, word)
		case rec.target == "":
			rec.target = word
		default:
			rec.args = append(rec.args, word)
		}
	}
	return rec, cmp.Or(err, checkNoVersion(rec.args, "put -- before the arguments"))
}
