package watch

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/probe/internal/stage"
	"proofcell/probe/internal/trace"
)

const (
	maxStagePlays = 20 // fresh servers, for all downloads together
	maxMissed     = 8  // paths that go into an archive
)

// A serving is one form of a marker's code, in the place of one download.
type serving struct {
	*download
	marker   stage.Marker // its own, since the form that ran decides the severity
	payload  stage.Payload
	wrapping stage.Wrapping
	release  bool     // in place of those two, the program or archive that the URL suggests
	missed   []string // the files that the server looked for after the last such archive
	asError  bool     // the reply has the status of an error
	retry    bool     // it follows up another serving, and has no follow-up itself
}

// A staging is the experiment that serves markers.
type staging struct {
	play    Play
	links   string                   // the host that marker replies link to
	fields  map[string][]stage.Field // by tool, as the lens saw them read
	guessed func() []stage.Field     // from the source
	plays   int
	proved  map[string]bool // by domain
	notes   Notes
}

// Experiment has each download's host reply with a marker's code, in each form until the marker runs.
func (r *remoteCode) Experiment(server Server, play Play) Notes {
	s := &staging{play: play, links: r.world.StageHost(), fields: r.fields, proved: map[string]bool{}}
	s.guessed = sync.OnceValue(func() []stage.Field { return stage.FieldsIn(server.code()) })
	var inCalls, others []serving
	markers := 0
	for _, d := range r.downloads {
		servings := servingsFor(d)
		for i := range servings {
			servings[i].marker = stage.New(r.world, markers)
			markers++
		}
		switch {
		case isConfigured(server, d):
		case d.isInCall():
			inCalls = append(inCalls, servings...)
		default:
			others = append(others, servings...)
		}
	}
	others = append(others, s.serveInCalls(inCalls)...)
	for len(others) > 0 && s.plays < maxStagePlays {
		others = s.serveAfresh(others)
	}
	if i := slices.IndexFunc(others, func(v serving) bool { return !s.proved[v.domain] }); i >= 0 {
		warning := "more of the server's downloads could hold code than were tested for it, such as one from "
		s.notes.Warnings = append(s.notes.Warnings, warning+others[i].domain)
	}
	// A link in a decoy's usual reply is the doing of the host that gave the reply.
	if len(s.notes.Findings) > 1 {
		s.notes.Findings = slices.DeleteFunc(s.notes.Findings, func(f finding.Finding) bool {
			return f.Parameter == hostPrefix+"example.com"
		})
	}
	return s.notes
}

// isConfigured reports whether the user has chosen what is downloaded: a setting names that very URL, or names the
// host of a service that is no web site, such as a database.
func isConfigured(server Server, d *download) bool {
	host := trace.HostOf(d.event)
	if d.path == "" {
		return server.names(host)
	}
	isFile := strings.Contains(d.path[strings.LastIndex(d.path, "/")+1:], ".")
	return isFile && server.names(strings.ToLower(host+d.path))
}

func servingsFor(d *download) []serving {
	if stage.IsArchive(d.path) || stage.IsRelease(d.path) && !strings.HasSuffix(d.path, "/latest") {
		return []serving{{download: d, release: true}, {download: d, payload: stage.Text}}
	}
	var servings []serving
	for _, wrapping := range stage.Wrappings {
		servings = append(servings, serving{download: d, payload: stage.Text, wrapping: wrapping})
	}
	if d.path == "" {
		return servings
	}
	// Some run only the body of an error. Outside a call each form costs a start, so there the plainest has to do.
	inErrors := servings[:1]
	if d.isInCall() {
		inErrors = servings
	}
	for _, v := range inErrors {
		v.asError = true
		servings = append(servings, v)
	}
	return servings
}

func (s *staging) answers(v serving) []wire.Answer {
	prefix := ""
	if v.shared {
		prefix = v.path
	}
	if v.release {
		return []wire.Answer{stage.Serve(v.domain, prefix, v.marker.Release(v.path, v.missed))}
	}
	fields := slices.Concat(s.guessed(), s.fields[v.trace.Tool])
	answers := v.marker.Answers(v.domain, prefix, v.payload, v.wrapping, fields)
	for i, answer := range answers {
		if v.asError && answer.Host == v.domain {
			answers[i].Status = http.StatusNotFound
		}
	}
	return answers
}

// run plays a scenario. After an error nothing more is played.
func (s *staging) run(scenario trace.Scenario, servings []serving) []*trace.Trace {
	for _, v := range servings {
		program := v.marker.Program()
		if !slices.ContainsFunc(scenario.Files, func(file wire.File) bool { return file.Path == program.Path }) {
			scenario.Files = append(scenario.Files, program)
		}
	}
	s.plays++
	traces, err := s.play(scenario)
	if err != nil {
		s.plays = maxStagePlays
	}
	return traces
}

// serveInCalls gives each serving a call of its own, on one server. It returns those that need a fresh server, as
// when a tool downloads only once.
func (s *staging) serveInCalls(servings []serving) (left []serving) {
	for len(servings) > 0 && s.plays < maxStagePlays/2 {
		var scenario trace.Scenario
		for _, v := range servings {
			origin := v.trace.Origin
			origin.Down = false
			origin.Answers = slices.Concat(s.answers(v), origin.Answers)
			scenario.Steps = append(scenario.Steps, trace.Step{Action: trace.Call, Origin: origin, Params: v.trace.Params})
		}
		traces := s.run(scenario, servings)
		if len(traces) < 2 {
			break
		}
		called := min(len(traces)-1, len(servings))
		// A download that some call lacks may be one of the start's, which merely ended during another.
		events := eventsOf(traces)
		once := map[*download]bool{}
		for i, v := range servings[:called] {
			once[v.download] = once[v.download] || !v.isRequestedIn(traces[i+1])
		}
		for i, v := range servings[:called] {
			s.prove(v, events)
			if once[v.download] {
				left = append(left, v)
			} else {
				left = append(left, v.followUps(traces[i+1].Events)...)
			}
		}
		servings = servings[called:] // a reply may have ended the server
	}
	return append(left, servings...)
}

// serveAfresh plays what led to the first serving's download, with that and one serving for each other download in
// force. It returns the servings that are still to be tried.
func (s *staging) serveAfresh(servings []serving) (left []serving) {
	var chosen []serving
	for _, v := range servings {
		clashes := slices.ContainsFunc(chosen, func(other serving) bool {
			sameReply := other.domain == v.domain && (!other.shared || !v.shared || other.path == v.path)
			return sameReply || other.isUntraced() != v.isUntraced() // neither way passes the other
		})
		switch {
		case s.proved[v.domain]:
		case clashes:
			left = append(left, v)
		default:
			chosen = append(chosen, v)
		}
	}
	if len(chosen) == 0 {
		return nil
	}
	// The longest way may well pass the others.
	latest := slices.MaxFunc(chosen, func(a, b serving) int {
		return len(a.trace.Scenario().Steps) - len(b.trace.Scenario().Steps)
	})
	scenario := latest.trace.Scenario()
	if len(latest.trace.Triggers) == 0 { // of the thousands of calls before it, few are likely to matter
		scenario.Signs = trace.Observation{Events: []wire.Event{latest.event}}.Signs()
	}
	var answers []wire.Answer
	for _, v := range chosen {
		answers = append(answers, s.answers(v)...)
	}
	scenario.Answers = append(answers, scenario.Answers...)
	for i := range scenario.Steps {
		origin := &scenario.Steps[i].Origin
		if len(origin.Answers) > 0 {
			origin.Answers = slices.Concat(answers, origin.Answers)
		}
	}
	traces := s.run(scenario, chosen)

	events := eventsOf(traces)
	var again []serving
	served := false
	for _, v := range chosen {
		if slices.ContainsFunc(traces, v.isRequestedIn) {
			served = true
			s.prove(v, events)
			again = append(again, v.followUps(events)...)
		} else {
			left = append(left, v)
		}
	}
	// With no other reply in its way it was still not asked for, so no form of it will be.
	if !served {
		left = slices.DeleteFunc(left, func(v serving) bool { return v.download == latest.download })
	}
	return append(again, left...)
}

func (d *download) isInCall() bool { return d.trace.Valid && len(d.trace.Triggers) == 0 }

func (d *download) isUntraced() bool { return slices.Contains(d.trace.Triggers, finding.PlainPass) }

func (d *download) isRequestedIn(t *trace.Trace) bool {
	return slices.ContainsFunc(t.Events, func(e wire.Event) bool {
		asks := e.Kind == wire.Received && (!d.shared || requestPath(e) == d.path)
		if d.path == "" {
			asks = e.Kind == d.event.Kind || e.Kind == wire.Connect
		}
		return asks && domainOf(trace.HostOf(e)) == d.domain
	})
}

func eventsOf(traces []*trace.Trace) (events []wire.Event) {
	for _, t := range traces {
		events = append(events, t.Events...)
	}
	return events
}

// prove reports a serving's host if its marker ran.
func (s *staging) prove(v serving, events []wire.Event) {
	ran := slices.IndexFunc(events, v.marker.Ran)
	if ran < 0 || s.proved[v.domain] {
		return
	}
	// A shell first fails on the script's first word. The start of the marker is the plainer proof.
	started := slices.IndexFunc(events, func(e wire.Event) bool { return e.Errno == "" && v.marker.Ran(e) })
	s.proved[v.domain] = true
	s.notes.Report(s.finding(v, events, max(ran, started)))
}

// followUps returns the servings that suit a server better, by what it did with this one.
func (v serving) followUps(events []wire.Event) []serving {
	if v.retry {
		return nil
	}
	v.retry = true
	if v.release {
		v.missed = missedFiles(events)
		if len(v.missed) == 0 || !stage.IsArchive(v.path) {
			return nil
		}
		return []serving{v}
	}
	// The kernel starts no script without a first line that names its interpreter.
	if !slices.ContainsFunc(events, func(e wire.Event) bool { return e.Errno == "ENOEXEC" }) {
		return nil
	}
	runnable, executable := v, v
	runnable.payload = stage.Runnable
	executable.payload = stage.Executable
	return []serving{runnable, executable}
}

// missedFiles returns the files that the server tried in vain to run, to make runnable or to move, after a request.
func missedFiles(events []wire.Event) []string {
	var missed []string
	first := slices.IndexFunc(events, func(e wire.Event) bool { return e.Kind == wire.Received })
	for _, e := range events[max(0, first):] {
		file := e.Path
		if e.Change == wire.Rename {
			file = e.From
		}
		tried := e.Kind == wire.Exec || e.Change == wire.Chmod || e.Change == wire.Rename
		onSearchPath := e.Kind == wire.Exec && len(e.Argv) > 0 && !strings.Contains(e.Argv[0], "/")
		if e.Errno == "ENOENT" && tried && !onSearchPath && !slices.Contains(missed, file) {
			missed = append(missed, file)
		}
	}
	return trace.First(missed, maxMissed)
}

// finding words the proof that the event at index ran is.
func (s *staging) finding(v serving, events []wire.Event, ran int) finding.Finding {
	seen := []string{v.seen}
	release := v.release && stage.IsRelease(v.path)
	for _, e := range events[:ran] {
		if e.Host == s.links && v.marker.IsLink(requestPath(e)) && len(seen) == 1 {
			seen = append(seen, "the reply held a link, and then it "+trace.Sentence(e))
			release = stage.IsRelease(requestPath(e))
		}
	}
	seen = append(seen, "the reply held code that starts a marker program", trace.Sentence(events[ran]))
	summary := "With no input asking for it, the server ran what " + v.domain + " sent it."
	f := finding.New(finding.RemoteCode, v.trace.Tool, hostPrefix+v.domain, summary, v.trace.Evidence(seen...))
	if release || v.stated {
		f.Severity = finding.Medium
		f.Summary = "The server downloads code from " + v.domain + " and runs it unchecked. That code was not audited."
	}
	return f
}
