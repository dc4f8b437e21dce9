package secret

import (
	"strings"

	"proofcell/internal/lazy"
	"proofcell/internal/words"
)

var (
	plainFlag = lazy.Regexp(`^--?[A-Za-z][\w.-]*$`)
	// gluedFlag is a short flag for a secret, with the value attached.
	gluedFlag = lazy.Regexp(`^-[pPkt][A-Za-z]*[^A-Za-z=-]`)
)

// Label returns the name of a variable, flag or program if it is safe to show.
func Label(name string) string {
	if !words.IsPlainName(name) || gluedFlag().MatchString(name) || Shaped(name) {
		return "(name withheld)"
	}
	return name
}

// An Argument is a value on a command line.
type Argument struct {
	Index  int
	Flag   string // that it may be the value of, or ""
	Joined bool   // it is written as FLAG=VALUE
	Value  string
}

// MapArguments returns args with each value replaced. Flags are kept.
func MapArguments(args []string, replace func(Argument) string) []string {
	var mapped []string
	flag := "" // the flag that the next argument may be the value of
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		afterSecretFlag := Named(words.Of(flag))
		isFlag := plainFlag().MatchString(name) && !gluedFlag().MatchString(name) && !Shaped(name)
		if afterSecretFlag && !strings.HasPrefix(arg, "--") && len(arg) > 2 {
			isFlag = false // a password may begin with a dash
		}
		next := ""
		switch {
		case isFlag && joined:
			arg = name + "=" + replace(Argument{Index: i, Flag: name, Joined: true, Value: value})
		case isFlag:
			next = arg
		case gluedFlag().MatchString(arg) && !afterSecretFlag:
			arg = arg[:2] + replace(Argument{Index: i, Flag: arg[:2], Value: arg[2:]})
		default:
			arg = replace(Argument{Index: i, Flag: flag, Value: arg})
			// Some servers take a header's name and its value as two arguments.
			if namesHeader(words.Of(flag)) && words.IsPlainName(arg) {
				next = arg
			}
		}
		mapped = append(mapped, arg)
		flag = next
	}
	return mapped
}
