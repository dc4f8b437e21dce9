package behaviour

import (
	"slices"

	"proofcell/internal/finding"
)

const (
	jsDecoding     = `\batob\(|\bfrom\([^()]*,\s*["'](?:base64|hex)["']|fromCharCode|\bunescape\(|(?:inflate|gunzip|brotliDecompress)Sync\(|\.reverse\(\)\.join\(|` + escapedLetters
	pythonDecoding = `\b(?:b(?:16|32|64|85)decode|urlsafe_b64decode|decompress|fromhex|unhexlify|marshal\.loads|codecs\.decode)\(|\[::-1\]|\bchr\b|` + escapedLetters
	escapedLetters = `(?:\\x[4-7][0-9a-fA-F]){3}`
)

var obfuscation = Rule{
	Name: "obfuscation", Severity: finding.Medium, CWE: "CWE-506",
	Does:   "hides what it runs",
	Remedy: "Decode it and read the result, or ask the publisher for the source.",
	patterns: []pattern{{
		lang: JavaScript, calls: slices.Concat([]string{"require"}, jsEvaluators, jsShells), argument: jsDecoding,
		match: []string{
			`eval(atob("MSsx"))`, `const code = Buffer.from(blob, "base64").toString(); new Function(code)()`,
			`require("\x63\x68\x69\x6c\x64_process")`,
		},
		miss: []string{`JSON.parse(atob(payload))`, `const hex = require("hex"); require("base64")`, `eval(code)`},
	}, {
		lang: JavaScript, calls: []string{"eval"}, argument: `^function\(p,a,c,k,e,`,
		match: []string{`eval(function(p,a,c,k,e,d){return p}("",0,0,[]))`},
		miss:  []string{`run(function(p,a,c,k,e,d){return p})`},
	}, {
		lang: JavaScript, words: []string{"_0x"}, at: `^(?:_0x[0-9a-f]{4,6}\b(?s:.){0,40}?){5}`,
		match: []string{`var _0x1a2b=_0x3c4d;(function(_0x5e6f,_0x7a8b){_0x5e6f(0x1)})()`},
		miss:  []string{`const MASK_0x00ff = 255, _0x1a2b = 1`},
	}, {
		lang: JavaScript, words: []string{"(![]+[])["}, at: `^[\[\]()!+]{40}`,
		match: []string{`[][(![]+[])[+[]]+(![]+[])[!+[]+!+[]]+(![]+[])[+!+[]]]`},
		miss:  []string{`const f = (![]+[])[0]`},
	}, {
		lang: Python, calls: slices.Concat([]string{"__import__"}, pythonEvaluators, pythonShells), argument: pythonDecoding,
		match: []string{`exec(base64.b64decode("cGFzcw=="))`, "code = zlib.decompress(blob)\nexec(code)", `__import__("so"[::-1])`},
		miss:  []string{`json.loads(base64.b64decode(payload))`, `__import__(name)`},
	}, {
		lang: Python, words: []string{"__pyarmor__("},
		match: []string{`__pyarmor__(__name__, __file__, b"PY")`},
		miss:  []string{`# __pyarmor__(a) is not used`},
	}},
}
