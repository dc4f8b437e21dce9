package web

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"proofcell/internal/inert"
	"proofcell/internal/ref"
	"proofcell/internal/report/render"
)

var (
	//go:embed pages.tmpl
	pageSource string
	//go:embed site.css
	siteStyle string
	//go:embed icon.svg
	iconSource []byte
)

var style = sync.OnceValue(func() []byte { return []byte(render.CSS() + siteStyle) })

// The templates pass every text that is not ours through line, since escaping alone leaves invisible characters.
var templates = sync.OnceValue(func() *template.Template {
	sum := sha256.Sum256(style())
	return template.Must(template.New("").Funcs(template.FuncMap{
		"line":     func(v any) string { return inert.Line(inert.Clip(fmt.Sprint(v), 1000)) },
		"styleURL": func() string { return fmt.Sprintf("/style.css?%x", sum[:6]) },
		"date":     func(t time.Time) string { return t.UTC().Format(time.DateOnly) },
		"sentence": sentence, "grouped": grouped, "kindOf": kindOf,
	}).Parse(pageSource))
})

// A frame is what every page has around its own content.
type frame[T any] struct {
	Title, Tab string
	Page       T
}

func renderPage[T any](name string, f frame[T]) (*reply, error) {
	var body bytes.Buffer
	err := templates().ExecuteTemplate(&body, name, f)
	return content(htmlType, body.Bytes()), err
}

func styleSheet(*request) (*reply, error) {
	return content("text/css; charset=utf-8", style()).with("Cache-Control", "public, max-age=86400"), nil
}

func icon(*request) (*reply, error) {
	return content(svgType, iconSource).with("Cache-Control", "public, max-age=86400"), nil
}

// sentence makes one of an error's text.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

// grouped writes a count with commas.
func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

// kindOf splits a server's name after its scheme, if it has one.
func kindOf(name string) [2]string {
	schemes := []string{"mcp:", "git+https://"}
	if kind := ref.KindOf(name); kind != ref.Git {
		schemes = append(schemes, string(kind))
	}
	for _, scheme := range schemes {
		if rest, ok := strings.CutPrefix(name, scheme); ok {
			return [2]string{scheme, rest}
		}
	}
	return [2]string{"", name}
}
