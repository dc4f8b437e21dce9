// Package doccheck holds the figures in the docs to the code.
package doccheck

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const root = "../../.."

// units has those of the docs, and those of package time.
var units = map[string]int64{
	"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40,
	"ms": int64(time.Millisecond), "Millisecond": int64(time.Millisecond),
	"s": int64(time.Second), "Second": int64(time.Second), "min": int64(time.Minute), "Minute": int64(time.Minute),
}

// figure matches a number in the docs, and its unit if it has one.
var figure = regexp.MustCompile(`(\d+(?:[,.]\d+)*)(?: ([KMGT]iB|ms|s|min)\b)?`)

func TestLimitsAreTheCodes(t *testing.T) {
	rows := limitRows(t)
	if len(rows) != len(sources) {
		t.Errorf("the tables have %d rows, and sources has %d", len(rows), len(sources))
	}
	packages := map[string]declarations{}
	for i, source := range sources[:min(len(sources), len(rows))] {
		row := rows[i]
		figures := figure.FindAllStringSubmatch(row.limit, -1)
		names := strings.Fields(source.names)
		if row.what != source.what || len(names) > 0 && len(names) != len(figures) {
			t.Fatalf("the row %q has %d figures, and its source is %q", row.what, len(figures), source)
		}
		var folder string
		for j, name := range names {
			if before, after, ok := strings.Cut(name, "."); ok {
				folder, name = before, after
			}
			if packages[folder] == nil {
				packages[folder] = declarationsIn(t, folder)
			}
			number := constant.MakeFromLiteral(strings.ReplaceAll(figures[j][1], ",", ""), token.FLOAT, 0)
			want := constant.BinaryOp(number, token.MUL, constant.MakeInt64(units[figures[j][2]]))
			got := packages[folder].numbers(name)
			if !slices.ContainsFunc(got, func(v constant.Value) bool { return constant.Compare(v, token.EQL, want) }) {
				t.Errorf("%s: the docs say %s, and %s.%s has %v", row.what, figures[j][0], folder, name, got)
			}
		}
	}
}

type limitRow struct{ what, limit string }

// limitRows returns the rows of every table under a heading of docs/limits.md. The table above the first heading is
// a legend.
func limitRows(t *testing.T) []limitRow {
	page, err := os.ReadFile(filepath.Join(root, "docs", "limits.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, tables, _ := strings.Cut(string(page), "\n## ")
	var rows []limitRow
	for _, cells := range regexp.MustCompile(`(?m)^\| ([^|]+) \| ([^|]+) \|`).FindAllStringSubmatch(tables, -1) {
		if cells[1] != "what" && cells[1] != "---" {
			rows = append(rows, limitRow{what: cells[1], limit: cells[2]})
		}
	}
	return rows
}

// declarations are a package's constants, variables, functions and fields of literals, by name.
type declarations map[string][]ast.Node

func declarationsIn(t *testing.T, folder string) declarations {
	files, _ := filepath.Glob(filepath.Join(root, folder, "*.go")) // the pattern is valid
	d := declarations{}
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.ValueSpec:
				for i, value := range n.Values {
					d[n.Names[i].Name] = append(d[n.Names[i].Name], value)
				}
			case *ast.FuncDecl:
				d[n.Name.Name] = append(d[n.Name.Name], n)
			case *ast.KeyValueExpr:
				if key, ok := n.Key.(*ast.Ident); ok {
					d[key.Name] = append(d[key.Name], n.Value)
				}
			}
		}
	}
	return d
}

// numbers returns the values of the whole constant expressions within a name's declarations.
func (d declarations) numbers(name string) (values []constant.Value) {
	for _, declaration := range d[name] {
		ast.Inspect(declaration, func(n ast.Node) bool {
			v := evaluate(n)
			if v != nil {
				values = append(values, v)
			}
			return v == nil
		})
	}
	return values
}

// evaluate returns nil for anything but a number, a unit of time, or a product or shift of those.
func evaluate(n ast.Node) constant.Value {
	switch n := n.(type) {
	case *ast.BasicLit:
		if n.Kind == token.INT || n.Kind == token.FLOAT {
			return constant.MakeFromLiteral(n.Value, n.Kind, 0)
		}
	case *ast.SelectorExpr:
		if unit, ok := units[n.Sel.Name]; ok {
			return constant.MakeInt64(unit)
		}
	case *ast.BinaryExpr:
		switch x, y := evaluate(n.X), evaluate(n.Y); {
		case x == nil || y == nil:
		case n.Op == token.MUL:
			return constant.BinaryOp(x, n.Op, y)
		case n.Op == token.SHL:
			bits, _ := constant.Uint64Val(y)
			return constant.Shift(x, n.Op, uint(bits))
		}
	}
	return nil
}
