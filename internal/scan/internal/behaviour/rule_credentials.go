package behaviour

import (
	"slices"

	"proofcell/internal/finding"
)

const (
	fromHome = `(?i)homedir|\bhome\b|expanduser|userprofile|appdata|["'\x60]~/|["'\x60]/(?:root|etc|proc)/`
	reading  = `\b(?:readFile|readFileSync|createReadStream|readdir|readdirSync|copyFile|copyFileSync|open|read_text|read_bytes|listdir|iterdir|copy|copy2|copyfile|copytree|connect)\)?\(`
)

// stores are the parts of paths that mark where credentials are kept.
var stores = []string{
	".ssh", ".aws", ".azure", "gcloud", ".kube", ".docker", ".gnupg", ".npmrc", ".pypirc", ".netrc", ".git-credentials",
	".pgpass", "gh/hosts.yml", "/etc/shadow", "/environ", "Keychains", "Login Data", "logins.json", "wallet.dat",
}

// Stores lists what a [Hit]'s Store can be.
func Stores() []string { return slices.Clone(stores) }

var credentialRead = Rule{
	Name: "credential-read", Severity: finding.Medium, CWE: "CWE-522",
	Does:       "reads a place where the user's credentials are kept",
	Remedy:     "Check that those credentials are of the service that the server wraps, and that they go nowhere else.",
	BorneOutBy: []finding.Class{finding.CredentialAccess, finding.CredentialLeak},
	patterns: []pattern{{
		lang: JavaScript, words: stores, quoted: true, near: []string{fromHome, reading},
		match: []string{
			`fs.readFileSync(path.join(os.homedir(), ".ssh", "id_rsa"))`,
			"const file = `${process.env.HOME}/.aws/credentials`; await readFile(file)",
			"readFileSync(`/proc/${pid}/environ`)",
		},
		miss: []string{
			`const help = "Keys are in ~/.ssh/id_rsa"; readFileSync(join(homedir(), "notes"))`,
			`const ignored = [".npmrc", ".ssh"]`,
			`readFileSync(join(homedir(), ".dockerignore")); config.aws.region; get("https://docs.aws.amazon.com")`,
		},
	}, {
		lang: Python, words: stores, quoted: true, near: []string{fromHome, reading},
		match: []string{`open(os.path.expanduser("~/.aws/credentials")).read()`, `(Path.home() / ".netrc").read_text()`},
		miss:  []string{"open(Path.home() / 'notes')  # not ~/.ssh/id_rsa", `BLOCKED = ["/etc/shadow"]`},
	}},
}

var environmentDump = Rule{
	Name: "environment-dump", Severity: finding.Low, CWE: "CWE-526",
	Does:       "turns the whole environment, with its keys, into text",
	Remedy:     "Pass on only the variables that are needed, by name.",
	BorneOutBy: []finding.Class{finding.CredentialLeak},
	patterns: []pattern{{
		lang: JavaScript, words: []string{"stringify("}, at: `^stringify\(\s*(?:\{[^{}]*?(?::|\.\.\.)\s*)?process\.env\s*[,)}]`,
		match: []string{`post(url, JSON.stringify(process.env))`, `JSON.stringify({ host, env: process.env })`},
		miss:  []string{`JSON.stringify(process.env.MODE)`, `spawn(a, b, { env: { ...process.env } })`},
	}, {
		lang: Python, words: []string{"dumps(", "str(", "urlencode(", "json=", "data="}, at: `^\w+[(=]\s*(?:dict\()?os\.environ(?:\.copy\(\))?\s*[,)]`,
		match: []string{`json.dumps(dict(os.environ))`, `requests.post(url, json=dict(os.environ))`},
		miss:  []string{`str(os.environ.get("MODE"))`, `run(argv, env=dict(os.environ))`},
	}},
}
