package trace

import (
	"testing"

	"proofcell/internal/testing/patterntest"
)

func TestPatterns(t *testing.T) {
	patterntest.Check(t, soundsFailed(), `
		+ Error: no such repository
		+ ❌ Failed to read the file
		+ Invalid arguments for tool search
		+ Could not connect to the database
		+ Access denied - path outside allowed directories
		+ File not found: notes.txt
		+ Database query failed: no such table
		+ API key is required
		+ {"error": "bad request"}
		+ { "success": false }
		+ {"status":"failed"}
		- Errors are listed below
		- Found 3 results for "error"
		- The build failed twice last week, and passes now
		- {"items": [], "error": null}
		- {"success": true}
		- Successfully wrote notes.txt`)
	patterntest.Check(t, isHTTP(), `
		+ GET /v1/items?q=1 HTTP/1.1
		+ PRI * HTTP/2.0
		- SSH-2.0-OpenSSH_9.2
		- EHLO client.example`)
}
