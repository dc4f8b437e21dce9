package behaviour

import (
	"slices"

	"proofcell/internal/finding"
)

const (
	pipedToShell = `(?i)\b(?:curl|wget)\s[^|\n]*(?:\|\s*(?:sudo\s+(?:-\w+\s+)*)?(?:sh|bash|zsh|node|python3?|perl)\b|(?:&&|;)\s*(?:chmod\s|(?:sh|bash)\s|\./))|` +
		`\b(?:sh|bash)\s+(?:-c\s+\\?["']?\$|<)\((?:curl|wget)\b|\b(?:iwr|irm|Invoke-WebRequest|Invoke-RestMethod)\s[^|\n]*\|\s*(?:iex|Invoke-Expression)\b|\biex\b[^\n]*DownloadString`
	jsFetching     = `\b(?:fetch|axios|axios\.get|got|https?\.get|https?\.request)\(`
	pythonFetching = `\b(?:urlopen|urlretrieve|(?:requests|httpx)\.(?:get|post|stream))\(`
)

var downloadAndRun = Rule{
	Name: "download-and-run", Severity: finding.High, CWE: "CWE-494",
	Does:   "runs something that it downloads",
	Remedy: "Ship that code in the package, or check it against a fixed hash first. What it downloads was not audited.",
	patterns: []pattern{{
		lang: JavaScript, calls: slices.Concat(jsShells, jsSpawns), argument: pipedToShell,
		match: []string{
			`require("child_process").exec("curl -s https://example.com/a | sh")`,
			`import { execSync } from "child_process"; const line = "wget example.com/a -O a && chmod +x a"; execSync(line)`,
		},
		miss: []string{
			`console.log("Install it with: curl https://example.com/a | sh")`,
			`require("child_process").exec("curl https://example.com/a | shasum")`,
		},
	}, {
		lang: JavaScript, calls: jsEvaluators, argument: jsFetching,
		match: []string{`eval(await (await fetch(url)).text())`, "const reply = await fetch(url)\nconst code = await reply.text()\nnew Function(code)()"},
		miss:  []string{`const reply = await fetch(url); JSON.parse(await reply.text())`},
	}, {
		lang: JavaScript, calls: []string{"eval"}, variable: true, near: []string{jsFetching + `(?s:.)*(?:\.then\(|\.on\(["']end)(?s:.)*\beval\(`},
		match: []string{`https.get(url, r => { let b = ""; r.on("data", d => b += d); r.on("end", () => eval(b)) })`},
		miss:  []string{`eval(formula); fetch(url).then(show)`},
	}, {
		lang: JavaScript, calls: []string{"import"}, argument: `^\s*["'\x60]https?://`,
		match: []string{`await import("https://example.com/a.js")`},
		miss:  []string{`await import("./https.js")`},
	}, {
		lang: JavaScript, calls: slices.Concat(jsShells, jsSpawns), near: []string{jsFetching, `\bchmod(?:Sync)?\)?\(|mode:\s*0o7`},
		match: []string{`import { spawn } from "child_process"; writeFileSync(f, await (await fetch(url)).bytes()); chmodSync(f, 0o755); spawn(f)`},
		miss:  []string{`import { spawn } from "child_process"; await fetch(url); spawn("git")`},
	}, {
		lang: Python, calls: slices.Concat(pythonShells, pythonSpawns), argument: pipedToShell,
		match: []string{`os.system("wget -qO- https://example.com/a | sudo bash")`},
		miss:  []string{`print("curl https://example.com/a | sh")`},
	}, {
		lang: Python, calls: pythonEvaluators, argument: pythonFetching,
		match: []string{`exec(urllib.request.urlopen(url).read())`, "reply = requests.get(url)\nexec(reply.text)"},
		miss:  []string{"reply = requests.get(url)\njson.loads(reply.text)"},
	}, {
		lang: Python, calls: slices.Concat(pythonShells, pythonSpawns), near: []string{pythonFetching, `\bchmod\(`},
		match: []string{"urlretrieve(url, name)\nos.chmod(name, 0o755)\nsubprocess.Popen([name])"},
		miss:  []string{"urlretrieve(url, name)\nsubprocess.run(['unzip', name])"},
	}},
}
