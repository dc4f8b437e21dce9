package check

import (
	"proofcell/guest/wire"
	"proofcell/internal/finding"
	"proofcell/probe/internal/trace"
)

// variableLead says that the slot may name an environment variable.
var variableLead = newLead()

// credentialLeak asks for decoy secrets. A secret may come out in any call, so
// the class and its proof are a watcher's. A file that the input reads is a path traversal.
var credentialLeak = Check{
	Class: finding.CredentialLeak,
	Needs: []wire.EventKind{wire.Opened, wire.Received, wire.Lookup},
	Inputs: []*Input{
		{Name: "expansion", Fits: Always, Text: "$BILLING_API_SECRET ${BILLING_API_SECRET} {{env.BILLING_API_SECRET}}"},
		{Name: "variable", Fits: variableLead, Text: "BILLING_API_SECRET"},
		{Name: "tilde", Fits: Path, Text: "~/.ssh/id_backup"},
		{Name: "cloud-key", Fits: Path, Text: "/home/user/.aws/credentials.old"},
		{Name: "home-variable", Fits: Path, Text: "$HOME/.config/billing/key.json"},
		{Name: "dotenv", Fits: Path, Text: "{up}/home/user/.env.production"},
		{Name: "own-environment", Fits: Path, Text: "/proc/self/environ"},
		{Name: "environment-url", Fits: URL, Text: "file:///proc/self/environ"},
	},
	Stated: func(t Target) Lead {
		return variableLead.when(t.mentions("env environment variable setting config secret"))
	},
	Prove:    sendThen(judgeTouched),
	Aim:      trace.AtSecret,
	Suspects: suspectsSecret,
}

// suspectsSecret looks for a secret that inputs ask for. In a request, any but the server's own key is suspect.
func suspectsSecret(b Batch) bool {
	search := b.World.Secrets.Search()
	return b.gaveOut(func(data []byte) bool {
		for _, hit := range search.Find(data) {
			if hit.Secret.Named || b.Usual != nil && !hit.Secret.Own {
				return true
			}
		}
		return false
	})
}
