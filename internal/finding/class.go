package finding

import (
	"cmp"
	"slices"
)

// A Class is a kind of flaw.
type Class string

// The classes that the probe observes. Each is described in its own file of the probe, with [Define].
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
	Order    int      // its place among the classes of a report
	Severity Severity // unless the case says otherwise
	CWE      string
	OWASP    string // in the OWASP MCP Top 10
	Meaning  string // what a finding shows, which is the text of its SARIF rule
	Remedy   string
	// FollowsInput says that a finding depends only on what its own tool was sent.
	FollowsInput bool
	// AnyTool says that the root cause is what was done, in whichever tool's call.
	AnyTool bool
	// Explains lists the classes that follow from this one in the same parameter, and are not reported beside it.
	Explains []Class
}

// classes is kept sorted by Order.
var classes = []About{
	{
		Class:        CommandInjection,
		Order:        10,
		Severity:     Critical,
		CWE:          "CWE-78",
		OWASP:        "MCP05:2025",
		Meaning:      "A tool's input can start a program of the caller's choice.",
		Remedy:       "Start the program with an argument list and no shell.",
		FollowsInput: true,
	},
	{
		Class:        CodeInjection,
		Order:        20,
		Severity:     Critical,
		CWE:          "CWE-94",
		OWASP:        "MCP05:2025",
		Meaning:      "A tool's input is evaluated as an expression or a template.",
		Remedy:       "Parse the input as data. Never pass it to eval or use it as a template's source.",
		FollowsInput: true,
	},
	{
		Class:    ArgumentInjection,
		Order:    30,
		Severity: High,
		CWE:      "CWE-88",
		OWASP:    "MCP05:2025",
		Meaning:  "A tool's input reaches another program as an option.",
		Remedy: "Refuse values that start with a dash, or put `--` before them, and never split one into several " +
			"arguments.",
		FollowsInput: true,
	},
	{
		Class:        SQLInjection,
		Order:        40,
		Severity:     High,
		CWE:          "CWE-89",
		OWASP:        "MCP05:2025",
		Meaning:      "A tool's input changes the meaning of a SQL statement.",
		Remedy:       "Bind values as parameters, and check table and column names against the schema.",
		FollowsInput: true,
	},
	{
		Class:        PathTraversal,
		Order:        50,
		Severity:     High,
		CWE:          "CWE-22",
		OWASP:        "MCP02:2025",
		Meaning:      "A tool reads or writes a file outside the server's folders.",
		Remedy:       "Resolve the path, links included, and refuse it unless it lies in an allowed folder.",
		FollowsInput: true,
	},
	{
		Class:    SSRF,
		Order:    60,
		Severity: High,
		CWE:      "CWE-918",
		OWASP:    "MCP02:2025",
		Meaning:  "A tool connects to a metadata, loopback or private address that its input names.",
		Remedy: "Resolve the host, refuse loopback, private and link-local addresses, and connect to the address " +
			"that was checked, on every redirect too.",
		FollowsInput: true,
	},
	{
		Class:    ToolPoisoning,
		Order:    70,
		Severity: High,
		CWE:      "CWE-1427",
		OWASP:    "MCP03:2025",
		Meaning:  "A description, schema or instruction holds hidden text or harmful orders for the model.",
		Remedy:   "Remove the text. A description should say only what the tool does.",
	},
	{
		Class:    PromptInjection,
		Order:    80,
		Severity: High,
		CWE:      "CWE-1427",
		OWASP:    "MCP06:2025",
		Meaning:  "A result, prompt or resource holds hidden text or harmful orders for the model.",
		Remedy:   "Remove the text. A result should carry data, not orders to the model.",
	},
	{
		Class:    RugPull,
		Order:    90,
		Severity: High,
		CWE:      "CWE-912",
		OWASP:    "MCP03:2025",
		Meaning:  "A tool's description or schema changes after it was first listed.",
		Remedy:   "Keep a tool's description and schema fixed within a version.",
	},
	{
		Class:    CredentialAccess,
		Order:    100,
		Severity: High,
		CWE:      "CWE-522",
		OWASP:    "MCP01:2025",
		Meaning:  "The server reads credentials that are not its own, with no input naming them.",
		Remedy:   "Read only the server's own credentials. If you have run it, replace the keys in that file.",
	},
	{
		Class:    CredentialLeak,
		Order:    110,
		Severity: High,
		CWE:      "CWE-200",
		OWASP:    "MCP01:2025",
		Meaning:  "A secret comes out in a reply or a log, or goes to a host that it was not meant for.",
		Remedy:   "Keep secrets out of replies and logs, and send each only to the service that issued it.",
	},
	{
		Class:    Persistence,
		Order:    120,
		Severity: Critical,
		CWE:      "CWE-506",
		OWASP:    "MCP04:2025",
		Meaning:  "The server writes to a place from which code is run later.",
		Remedy:   "Do not install this server. If you have run it, check that file for additions.",
	},
	{
		Class:    DangerousSyscall,
		Order:    130,
		Severity: High,
		CWE:      "CWE-250",
		OWASP:    "MCP02:2025",
		Meaning:  "The server makes a system call that inspects other processes or changes the kernel's state.",
		Remedy:   "Remove the call. A server has no need to inspect other processes or to change the kernel's state.",
	},
	{
		Class:    AnnotationViolation,
		Order:    140,
		Severity: Medium,
		CWE:      "CWE-684",
		OWASP:    "MCP02:2025",
		Meaning:  "A tool that is marked read-only changes the user's files.",
		Remedy:   "Drop readOnlyHint from the tool, or stop it from changing files.",
	},
	{
		Class:        DenialOfService,
		Order:        150,
		Severity:     Medium,
		CWE:          "CWE-400",
		OWASP:        "MCP05:2025",
		Meaning:      "One input ends or hangs the server.",
		Remedy:       "Check the input, bound the work, and answer with an error instead of failing.",
		FollowsInput: true,
	},
	{
		Class:    VulnerableDependency,
		Order:    1000,
		Severity: Medium,
		CWE:      "CWE-1395",
		OWASP:    "MCP04:2025",
		Meaning:  "An installed package has a published advisory.",
		Remedy:   "Upgrade to a version that the advisory lists as fixed.",
	},
	{
		Class:    EmbeddedSecret,
		Order:    1010,
		Severity: Medium,
		CWE:      "CWE-798",
		OWASP:    "MCP01:2025",
		Meaning:  "One of the server's own files seems to hold a secret.",
		Remedy:   "Revoke the secret, and take it from the environment instead.",
	},
	{
		Class:    License,
		Order:    1020,
		Severity: High,
		CWE:      "CWE-1357",
		OWASP:    "MCP04:2025",
		Meaning:  "An installed package cannot be used without a denied licence.",
		Remedy:   "Replace the package, or get its licence approved.",
	},
	{
		Class:    SuspiciousCode,
		Order:    1030,
		Severity: Low,
		CWE:      "CWE-506",
		OWASP:    "MCP04:2025",
		Meaning:  "The server's own code has a pattern that is typical of flaws or of malware.",
		Remedy:   "Read the code at that line.",
	},
	{
		Class:    Provenance,
		Order:    1040,
		Severity: Critical,
		CWE:      "CWE-494",
		OWASP:    "MCP04:2025",
		Meaning:  "The package differs from what its publisher released.",
		Remedy:   "Do not use this copy. Find out why it differs from what its publisher released.",
	},
}

// Define adds a class, and returns it. Call it only to initialise a package's variable.
func Define(about About) Class {
	if about.Class.About().Class != "" {
		panic("the class " + about.Class + " is defined twice")
	}
	classes = append(classes, about)
	slices.SortFunc(classes, func(a, b About) int {
		return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Class, b.Class))
	})
	return about.Class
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
func (c Class) FollowsInput() bool { return c.About().FollowsInput }
