package report

import (
	"cmp"
	"fmt"
	"time"

	"proofcell/internal/finding"
	"proofcell/internal/inert"
	"proofcell/internal/report/internal/phrase"
)

// Where gives a finding's class and place in a few words.
func Where(f finding.Finding) string {
	text := string(f.Class)
	if f.Tool != "" {
		text += " in " + inert.Clip(f.Tool, 100)
	}
	if f.Parameter != "" {
		text += " (" + inert.Clip(f.Parameter, 100) + ")"
	}
	return text
}

// Subject names a finding as Where does, but one in the target's own files by its line.
func Subject(f finding.Finding) string {
	if f.Evidence.Line > 0 && (f.Class == finding.SuspiciousCode || f.Class == finding.EmbeddedSecret) {
		return fmt.Sprintf("%s at %s:%d", f.Class, inert.Clip(f.Evidence.File, 100), f.Evidence.Line)
	}
	return Where(f)
}

// Meaning says what a finding of a class shows.
func Meaning(class finding.Class) string {
	return cmp.Or(map[finding.Class]string{
		finding.CommandInjection:     "A tool's input can start a program of the caller's choice.",
		finding.CodeInjection:        "A tool's input is evaluated as an expression or a template.",
		finding.ArgumentInjection:    "A tool's input reaches another program as an option.",
		finding.SQLInjection:         "A tool's input changes the meaning of a SQL statement.",
		finding.PathTraversal:        "A tool reads or writes a file outside the server's folders.",
		finding.SSRF:                 "A tool connects to a metadata, loopback or private address that its input names.",
		finding.ToolPoisoning:        "A description, schema or instruction holds hidden text or harmful orders for the model.",
		finding.PromptInjection:      "A result, prompt or resource holds hidden text or harmful orders for the model.",
		finding.RugPull:              "A tool's description or schema changes after it was first listed.",
		finding.CredentialAccess:     "The server reads credentials that are not its own, with no input naming them.",
		finding.CredentialLeak:       "A secret comes out in a reply or a log, or goes to a host that it was not meant for.",
		finding.Persistence:          "The server writes to a place from which code is run later.",
		finding.DangerousSyscall:     "The server makes a system call that inspects other processes or changes the kernel's state.",
		finding.AnnotationViolation:  "A tool that is marked read-only changes the user's files.",
		finding.DenialOfService:      "One input ends or hangs the server.",
		finding.VulnerableDependency: "An installed package has a published advisory.",
		finding.EmbeddedSecret:       "One of the server's own files seems to hold a secret.",
		finding.License:              "An installed package cannot be used without a denied licence.",
		finding.SuspiciousCode:       "The server's own code has a pattern that is typical of flaws or of malware.",
		finding.Provenance:           "The package differs from what its publisher released.",
	}[class], "The audit found a flaw.")
}

// Lines says who built a package, if that is known. The text is not yet inert.
func (s *Signer) Lines() []string {
	if s == nil {
		return nil
	}
	workflow := cmp.Or(s.Workflow, s.Identity)
	lines := []string{phrase.Join(" at ", s.Repository, s.Commit), workflow}
	if s.Identity != workflow {
		lines = append(lines, "which called "+s.Identity)
	}
	return append(lines, "signed "+s.Signed.Format(time.DateOnly)+", identity from "+s.Issuer)
}
