package behaviour

import "proofcell/internal/finding"

// shellWithCommand matches `"sh", ["-c", ` and a command that is not one plain literal.
const shellWithCommand = `["'/](?:sh|bash|zsh|cmd|cmd\.exe|powershell)["'],\s*\[?\s*["'](?:-l?c|/c|-Command)["'],\s*` +
	`(?:[\w$]|\x60[^\x60]*\$\{|"[^"]*"\s*[+%.]|'[^']*'\s*[+%.]|"[^"$]*\{\w|'[^'$]*\{\w)`

var shellFromInput = Rule{
	Name: "shell-from-input", Severity: finding.Medium, CWE: "CWE-78",
	Does:       "gives a shell a command that is built at run time",
	Remedy:     "Check whether a tool's input reaches that command. Start the program with an argument list and no shell.",
	BorneOutBy: []finding.Class{finding.CommandInjection},
	patterns: []pattern{{
		lang: JavaScript, calls: jsShells, variable: true,
		match: []string{
			"import { exec } from 'node:child_process'\nexec(`git log ${branch}`)",
			`const cp = require("child_process"); cp.execSync("ls " + dir)`,
			`const out = require('child_process').execSync(command)`,
			`const { exec: run } = require("child_process"); run(args.command, done)`,
			"import * as p from 'child_process'\nconst sh = util.promisify(p.exec)\nawait sh(`ping ${host}`)",
			`const child_process_1 = require("child_process"); (0, child_process_1.execSync)(line)`,
			"import{execSync as q}from\"child_process\";let r=/['`]/;q(`du ${e}`)",
			`import shell from "shelljs"; let c = "ls"; c += dir; shell.exec(c)`,
		},
		miss: []string{
			`import { exec } from "child_process"; regex.exec(line); db.exec("DROP " + name); /a/.exec(b)`,
			`import { exec } from "child_process"; exec("git status", done); exec(` + "`${GIT_PATH} status`)",
			`import { exec } from "child_process"; const command = "uname -a"; exec(command)`,
			"import { exec } from 'child_process'\n// exec(command)\n/* exec(command) */ log('exec(command)')",
			`import { exec } from "child_process"; class A { exec(command) { } }; interface B { exec(a: string): void }`,
			`import { exec } from "./sql"; exec(query)`,
		},
	}, {
		lang: JavaScript, calls: jsSpawns, argument: `^\s*(?:[\w$\x60]|(?s:.*?),\s*(?:[\w$]|\[[^\]]*(?:[\[,]\s*[\w$.]|\$\{)|\[\s*[\w$.]))(?s:.*)\bshell\s*:\s*(?:true|!0|["'])`,
		match: []string{
			`import { spawn } from "child_process"; spawn(command, { shell: true })`,
			`import { spawn } from "child_process"; spawn("git", ["log", ref], { shell: true })`,
		},
		miss: []string{
			`import { spawn } from "child_process"; spawn("git", ["log", ref], { shell: false })`,
			`import { spawn } from "child_process"; spawn("npm", ["-v"], { shell: true })`,
		},
	}, {
		lang: JavaScript, calls: jsSpawns, argument: shellWithCommand,
		match: []string{`import { spawn } from "child_process"; spawn("/bin/sh", ["-c", script])`},
		miss:  []string{`import { spawn } from "child_process"; spawn("sh", ["-c", "ls | wc"])`},
	}, {
		lang: Python, calls: pythonShells, variable: true,
		match: []string{
			`os.system(f"ping {host}")`,
			"from os import path, popen as p\np('ls %s' % folder)",
			`await asyncio.create_subprocess_shell("ls {}".format(folder))`,
			`__import__("os").system(command)`,
		},
		miss: []string{`os.system("clear")`, `os.system(f"echo {{a}}")`, "# os.system(command)", "'''\nos.system(command)\n'''", `platform.system(name)`},
	}, {
		lang: Python, calls: pythonSpawns, variable: true, argument: `\bshell\s*=\s*True`,
		match: []string{"import subprocess as sp\nsp.run(\n  command,\n  shell=True,\n)", "from subprocess import (\n  Popen,\n)\nPopen('cat ' + name, shell=True)"},
		miss:  []string{`subprocess.run(["git", "log", ref])`, `subprocess.run(r"ls | wc", shell=True)`, "subprocess.run(argv,  # not shell=True\n)"},
	}, {
		lang: Python, calls: pythonSpawns, argument: shellWithCommand,
		match: []string{`subprocess.run(["bash", "-c", f"cat {name}"])`},
		miss:  []string{`subprocess.run(["bash", "-c", "ls"], cwd=folder)`},
	}},
}
