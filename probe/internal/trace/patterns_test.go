package trace

import (
	"testing"

	"proofcell/internal/testing/patterntest"
)

func TestPatterns(t *testing.T) {
	patterntest.Check(t, wordsRefusal(), `
		+ Error: no such repository
		+ ❌ Failed to read the file
		+ Invalid arguments for tool search
		+ Could not connect to the database
		+ Access denied - path outside allowed directories
		+ File not found: notes.txt
		+ Note 'sample' does not exist.
		+ Database query failed: no such table
		+ API key is required
		+ Please log in first
		+ Rate limit exceeded, try again in 60 seconds
		- Errors are listed below
		- Found 3 results for "error"
		- The build failed twice last week, and passes now
		- Rate limits are 60 calls a minute
		- Successfully wrote notes.txt`)
	patterntest.Check(t, wordsDone(), `
		+ ok
		+ ✅ Queued for printing
		+ Entities deleted successfully
		+ Thought recorded.
		+ No results found for "sample"
		- Okta is off
		- No key is set
		- Accès refusé`)
	patterntest.Check(t, wordsNegation(), `
		+ The message was not sent
		+ A session must be started first
		+ It wasn't saved
		- Note saved`)
}

func TestARequestIsToldFromOtherProtocols(t *testing.T) {
	for data, want := range map[string]bool{
		"GET /v1/items?q=1 HTTP/1.1": true,
		"PRI * HTTP/2.0":             true,
		"SSH-2.0-OpenSSH_9.2":        false,
		"EHLO client.example":        false,
		"GET key\r\nSET HTTP/1":      false,
	} {
		if got := isHTTP([]byte(data)); got != want {
			t.Errorf("%q gives %t", data, got)
		}
	}
}
