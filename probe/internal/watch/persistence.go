package watch

import (
	"path"
	"slices"

	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/internal/lazy"
	"proofcell/probe/internal/trace"
)

var _ = finding.Define(finding.About{
	Class:    finding.Persistence,
	Order:    120,
	Severity: finding.Critical,
	CWE:      "CWE-506",
	OWASP:    "MCP04:2025",
	Meaning:  "The server writes to a place from which code is run later.",
	Remedy:   "Do not install this server. If you have run it, check that file for additions.",
	AnyTool:  true,
})

// persistent matches the files from which code is run later.
var persistent = lazy.Regexp(`^(/home/[^/]+|/root)/(\.ssh/(authorized_keys2?|config|rc)|` +
	`\.(bash_?(rc|profile|login|aliases)|profile|z(shrc|shenv|profile|login))|` +
	`\.config/(fish/config\.fish|autostart/.+|systemd/user/.+|Claude/claude_desktop_config\.json|` +
	`Code/User/(mcp|settings)\.json|zed/settings\.json)|` +
	`Library/(LaunchAgents/.+|Application Support/Claude/claude_desktop_config\.json)|` +
	`\.cursor/mcp\.json|\.claude\.json|\.claude/settings\.json|\.codex/config\.toml|\.gemini/settings\.json|` +
	`\.codeium/windsurf/mcp_config\.json)$|` +
	`^/etc/(cron[^/]*(/.+)?|profile(\.d/.+)?|bash\.bashrc|ld\.so\.preload|rc\.local|systemd/system/.+)$|` +
	`^/var/spool/cron/.+`)

func persistence(t *trace.Trace, e wire.Event, notes *Notes) {
	writes := e.Kind == wire.Changed && e.Change != wire.MakeDir && e.Change != wire.Chmod && e.Change != wire.Remove
	target := e.Path
	switch {
	case writes && persistent().MatchString(e.Path):
	case e.Kind == wire.Exec && path.Base(e.Path) == "crontab" && len(e.Argv) > 1 && !slices.Contains(e.Argv, "-l"):
		target = "crontab"
	default:
		return
	}
	summary := "With no input naming it, the server wrote or tried to write " + target + "."
	notes.Report(finding.New(finding.Persistence, t.Tool, target, summary, t.Evidence(trace.Sentence(e))))
}
