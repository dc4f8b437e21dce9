package repair

import (
	"path"
	"strings"

	"proofcell/internal/lazy"
	"proofcell/probe"
)

var lacksAddon = lazy.Regexp(`(?i)\.node\b|bindings file|cannot open shared object`)

// Diagnose names the cause of a start that no recipe mended, and words it with the flag that would help.
func Diagnose(facts Facts, last Recipe, failure *probe.StartError) (cause, advice string) {
	c := clue{&Search{facts: facts}, last, failure, plain(failure.Output + "\n" + failure.Cause)}
	switch {
	case c.outOfMemory():
		return "memory-limit", "raise --memory"
	case c.outOfTasks():
		return "task-limit", "raise --pids"
	case len(failure.Missing) > 0:
		return "missing-program", "it calls a program that the image lacks: add --with " + path.Base(failure.Missing[0])
	case len(failure.Hosts) > 0:
		return "needs-service", "it cannot work without " + failure.Hosts[0] + ", which a sealed cell has only as a decoy; --live --allow-host " + failure.Hosts[0] + "[:PORT] gives it the real one"
	case lacksAddon().MatchString(c.text):
		return "native-code", "it needs a native addon or library that the image lacks: --base gives it another system"
	case asksRuntime().MatchString(c.text):
		return "runtime-version", "put the runtime that it asks for on PATH, or use --base"
	case len(c.wanted()) > 0:
		return "missing-variable", "it asks for " + strings.Join(c.wanted(), ", ") + ": give values with --env"
	case failure.Answered:
		return "lists-nothing", "it may need settings, given with --env or after --"
	case showsUsage().MatchString(c.text):
		return "missing-argument", "give its arguments after --, or start it with --command"
	case failure.Exit == nil:
		return "no-reply", "give it longer with --timeout, or the argument that selects stdio after --"
	}
	return "exited", "its output may say why; --command, --env and arguments after -- change how it is started"
}
