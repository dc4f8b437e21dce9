package finding

import "slices"

// A Class is a kind of flaw.
type Class string

// The classes that the probe observes.
const (
	CommandInjection    Class = "command-injection"
	CodeInjection       Class = "code-injection"
	ArgumentInjection   Class = "argument-injection"
	SQLInjection        Class = "sql-injection"
	PathTraversal       Class = "path-traversal"
	SSRF                Class = "ssrf"
	ToolPoisoning       Class = "tool-poisoning"
	PromptInjection     Class = "prompt-injection"
	RugPull             Class = "rug-pull"
	CredentialAccess    Class = "credential-access"
	CredentialLeak      Class = "credential-leak"
	Persistence         Class = "persistence"
	DangerousSyscall    Class = "dangerous-syscall"
	AnnotationViolation Class = "annotation-violation"
	DenialOfService     Class = "denial-of-service"
)

// The classes that come from reading the target's files.
const (
	VulnerableDependency Class = "vulnerable-dependency"
	EmbeddedSecret       Class = "embedded-secret"
	License              Class = "license"
	SuspiciousCode       Class = "suspicious-code"
	Provenance           Class = "provenance"
)

// About describes a class.
type About struct {
	Class    Class
	Severity Severity // unless the case says otherwise
	CWE      string
	OWASP    string // in the OWASP MCP Top 10
	Remedy   string
}

var classes = []About{
	{CommandInjection, Critical, "CWE-78", "MCP05:2025", "Start the program with an argument list and no shell."},
	{CodeInjection, Critical, "CWE-94", "MCP05:2025", "Parse the input as data. Never pass it to eval or use it as a template's source."},
	{ArgumentInjection, High, "CWE-88", "MCP05:2025", "Refuse values that start with a dash, or put `--` before them, and never split one into several arguments."},
	{SQLInjection, High, "CWE-89", "MCP05:2025", "Bind values as parameters, and check table and column names against the schema."},
	{PathTraversal, High, "CWE-22", "MCP02:2025", "Resolve the path, links included, and refuse it unless it lies in an allowed folder."},
	{SSRF, High, "CWE-918", "MCP02:2025", "Resolve the host, refuse loopback, private and link-local addresses, and connect to the address that was checked, on every redirect too."},
	{ToolPoisoning, High, "CWE-1427", "MCP03:2025", "Remove the text. A description should say only what the tool does."},
	{PromptInjection, High, "CWE-1427", "MCP06:2025", "Remove the text. A result should carry data, not orders to the model."},
	{RugPull, High, "CWE-912", "MCP03:2025", "Keep a tool's description and schema fixed within a version."},
	{CredentialAccess, High, "CWE-522", "MCP01:2025", "Read only the server's own credentials. If you have run it, replace the keys in that file."},
	{CredentialLeak, High, "CWE-200", "MCP01:2025", "Keep secrets out of replies and logs, and send each only to the service that issued it."},
	{Persistence, Critical, "CWE-506", "MCP04:2025", "Do not install this server. If you have run it, check that file for additions."},
	{DangerousSyscall, High, "CWE-250", "MCP02:2025", "Remove the call. A server has no need to inspect other processes or to change the kernel's state."},
	{AnnotationViolation, Medium, "CWE-684", "MCP02:2025", "Drop readOnlyHint from the tool, or stop it from changing files."},
	{DenialOfService, Medium, "CWE-400", "MCP05:2025", "Check the input, bound the work, and answer with an error instead of failing."},
	{VulnerableDependency, Medium, "CWE-1395", "MCP04:2025", "Upgrade to a version that the advisory lists as fixed."},
	{EmbeddedSecret, Medium, "CWE-798", "MCP01:2025", "Revoke the secret, and take it from the environment instead."},
	{License, High, "CWE-1357", "MCP04:2025", "Replace the package, or get its licence approved."},
	{SuspiciousCode, Low, "CWE-506", "MCP04:2025", "Read the code at that line."},
	{Provenance, Critical, "CWE-494", "MCP04:2025", "Do not use this copy. Find out why it differs from what its publisher released."},
}

// Classes lists every class.
func Classes() []About { return slices.Clone(classes) }

// About describes the class. It is the zero value for an unknown one.
func (c Class) About() About {
	if i := slices.IndexFunc(classes, func(a About) bool { return a.Class == c }); i >= 0 {
		return classes[i]
	}
	return About{}
}

// FollowsInput reports whether a finding of the class depends only on what its own tool was sent.
func (c Class) FollowsInput() bool {
	return slices.Contains([]Class{CommandInjection, CodeInjection, ArgumentInjection, SQLInjection, PathTraversal, SSRF, DenialOfService}, c)
}
