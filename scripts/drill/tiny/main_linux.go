// Tiny is the cheapest MCP server that gets a real verdict. It has one tool, and
// takes its name and the tool's description from the file "about" beside it.
//
// It is audited thousands of times, so it does without encoding/json and fmt, which would double its size.
package main

import (
	"bufio"
	"os"
	"strings"
)

func main() {
	about, err := os.ReadFile("about")
	if err != nil {
		panic(err)
	}
	name, description, _ := strings.Cut(string(about), "\n")
	replies := map[string]string{
		`"initialize"`: `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"` + name + `","version":"1"}}`,
		`"tools/list"`: `"result":{"tools":[{"name":"greet","description":"` + description + `","inputSchema":{"type":"object"}}]}`,
		`"tools/call"`: `"result":{"content":[{"type":"text","text":"Hello."}]}`,
	}
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		id := field(requests.Text(), "id")
		reply, known := replies[field(requests.Text(), "method")]
		if !known {
			reply = `"error":{"code":-32601,"message":"no such method"}`
		}
		if id == "" {
			continue
		}
		if _, err := os.Stdout.WriteString(`{"jsonrpc":"2.0","id":` + id + "," + reply + "}\n"); err != nil {
			return
		}
	}
}

// field returns the first value of a key in compact JSON, as it is written.
func field(text, key string) string {
	_, rest, _ := strings.Cut(text, `"`+key+`":`)
	return rest[:max(0, strings.IndexAny(rest, ",}"))]
}
