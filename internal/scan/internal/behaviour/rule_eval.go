package behaviour

import "proofcell/internal/finding"

var evalOfInput = Rule{
	Name: "eval", Severity: finding.Low, CWE: "CWE-95",
	Does:       "evaluates text that is built at run time",
	Remedy:     "Check whether a tool's input reaches that text. Parse it as data instead.",
	BorneOutBy: []finding.Class{finding.CodeInjection},
	patterns: []pattern{{
		lang: JavaScript, calls: jsEvaluators, variable: true,
		match: []string{
			`eval(args.expression)`, `(0, eval)(code)`, `globalThis.eval(code)`, "new Function(`return ${body}`)",
			"`${eval(code)}`", `import vm from "node:vm"; new vm.Script(code)`, "// note\u2028eval(code)",
		},
		miss: []string{
			`page.eval(code); page?.eval(code); a().eval(code); retrieval(code); page.$eval(code)`,
			`Function("return this")(); eval("require")`, `function eval(code) { }`, `isFunction(value)`, `x = /eval(code)/`,
		},
	}, {
		lang: JavaScript, calls: []string{"Function"}, argument: `^(?:\s*["'][\w$, ]*["']\s*,)+\s*(?:[\w$]|\x60[^\x60]*\$\{|"[^"]*"\s*\+|'[^']*'\s*\+)`,
		match: []string{`new Function("a", "b", "return " + formula)`},
		miss:  []string{`new Function("a", "return import(a)")`},
	}, {
		lang: Python, calls: pythonEvaluators, variable: true,
		match: []string{`result = eval(expression, {})`, `exec(f"x = {value}")`, `builtins.eval(text)`},
		miss:  []string{`model.eval(); frame.eval(formula); ast.literal_eval(text); session.exec(query)`, "def eval(self, text):\n  pass", `eval("1 + 1")`},
	}},
}
