package probe

import (
	"path"
	"slices"
	"strings"

	"proofcell/guest/wire"
	"proofcell/internal/lazy"
	"proofcell/probe/internal/world"
)

const maxStandIns = 64

var (
	programName = lazy.Regexp(`^[A-Za-z][\w.+-]{0,40}$`)
	// A shell looks for a program without trying to run it, and so do most libraries.
	notFound = lazy.Regexp("(?m)(?:sh: (?:line )?\\d+: |bash: )([\\w.+-]+): (?:command )?not found|exec: \"([\\w.+-]+)\": executable file not found|" +
		"['\"`]([\\w.+-]+)['\"`] (?:command |executable |binary )?(?:is |was )?not (?:installed|found in (?:\\$|the |your )?PATH)")
	firstWord = lazy.Regexp(`(?:^|[;&|]\s*)(?:\w+=\S* )*([A-Za-z][\w.+-]*)(?: |$)`)
)

const shellWords = " cd echo printf test true false export set exec command type pwd read exit if then else fi for do done while case eval kill ulimit umask source "

// noteMissing gives a stand-in to each program that a step called in vain.
func (p *Probe) noteMissing(st *step) {
	ran, tried := map[string]bool{}, map[string]string{}
	var names []string
	for _, e := range st.events {
		if e.Kind != wire.Exec || len(e.Argv) == 0 {
			continue
		}
		name := path.Base(e.Path)
		switch {
		case e.Errno == "ENOENT":
			tried[name], names = e.Path, append(names, name) // the last place that it looked
		case e.Errno != "":
		case name == "which" || strings.HasPrefix(name, "which."):
			names = append(names, e.Argv[1:]...)
		default:
			ran[name], ran[path.Base(e.Argv[0])] = true, true
			if script, ok := shellScript(e); ok {
				for _, match := range firstWord().FindAllStringSubmatch(script, 1) {
					names = append(names, match[1])
				}
			}
		}
	}
	if !st.succeeded() || st.params == nil {
		said := st.reply.Text[:min(len(st.reply.Text), 8<<10)] + "\n" + st.log[:min(len(st.log), 8<<10)]
		for _, match := range notFound().FindAllStringSubmatch(said, 4) {
			names = append(names, strings.Join(match[1:], ""))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range names {
		file := tried[name]
		if file == "" {
			file = path.Join(world.StandInDir, name)
		}
		// A name that came from our own arguments is no program of the server's.
		ours := st.params != nil && strings.Contains(string(st.params), `:"`+name)
		if !ran[name] && !ours && programName().MatchString(name) && !strings.Contains(shellWords, " "+name+" ") &&
			!slices.Contains(p.standIns, file) && len(p.standIns) < maxStandIns {
			p.standIns = append(p.standIns, file)
		}
	}
}

// shellScript returns the script of a shell that was started with -c.
func shellScript(e wire.Event) (string, bool) {
	if !slices.Contains([]string{"sh", "dash", "bash", "ash", "zsh", "busybox"}, path.Base(e.Path)) {
		return "", false
	}
	for i := 1; i+1 < len(e.Argv); i++ {
		if option := e.Argv[i]; strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "--") && strings.Contains(option, "c") {
			return e.Argv[i+1], true
		}
	}
	return "", false
}

func (p *Probe) standInCount() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.standIns)
}

// newStandIns returns those that the server's cell does not have yet.
func (p *Probe) newStandIns(s *server) []wire.File {
	p.mu.Lock()
	defer p.mu.Unlock()
	var files []wire.File
	for _, file := range p.standIns[s.standIns:] {
		files = append(files, world.StandIn(file))
	}
	s.standIns = len(p.standIns)
	return files
}
