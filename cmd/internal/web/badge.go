package web

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
	"time"

	"proofcell/internal/catalogue"
	"proofcell/internal/report"
)

const green, red, grey = "#15803d", "#c62828", "#6b7280"

func (s *Site) badge(r *request) (*reply, error) {
	name, ok := strings.CutSuffix(r.PathValue("name"), ".svg")
	if !ok {
		return nil, refuse(http.StatusNotFound, "a badge's address ends in .svg")
	}
	_, result, err := s.lookUp(r, name)
	switch {
	case errors.Is(err, catalogue.ErrNotFound):
		return missingBadge("not listed"), nil
	case errors.As(err, new(*refusal)):
		return missingBadge("not audited"), nil
	case err != nil:
		return nil, err
	}
	sum, err := s.summarise(r.Context(), result)
	if err != nil {
		return nil, err
	}
	colour := cmp.Or(map[string]string{string(report.Pass): green, string(report.Fail): red}[sum.Word()], grey)
	parts := []string{sum.Word(), sum.Remark(), plainVersion(sum.Release()), sum.Audited.Format(time.DateOnly)}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
	return content(svgType, drawBadge(text, colour)).with("Cache-Control", "no-cache"), nil
}

func missingBadge(text string) *reply {
	answer := content(svgType, drawBadge(text, grey))
	answer.status = http.StatusNotFound
	return answer
}

// plainVersion keeps a version, which its package chose, from passing for more of the badge.
func plainVersion(version string) string {
	const longest, signs = 24, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.+-_!"
	if end := strings.IndexFunc(version, func(c rune) bool { return !strings.ContainsRune(signs, c) }); end >= 0 {
		return version[:min(end, longest)] + "…"
	} else if len(version) > longest {
		return version[:longest] + "…"
	}
	return version
}

// textWidth estimates a text's pixels in Verdana at 11px. The badge then fits the text to it, in any font.
func textWidth(text string) int {
	tenths := 0
	for _, c := range text {
		switch {
		case strings.ContainsRune(" ·.-!ijlftr", c):
			tenths += 40
		case strings.ContainsRune("mwMW…", c):
			tenths += 100
		default:
			tenths += 67
		}
	}
	return tenths / 10
}

func drawBadge(text, colour string) []byte {
	const label, margin = "proofcell", 7
	left, right := textWidth(label)+2*margin, textWidth(text)+2*margin
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" viewBox="0 0 %[1]d 20" role="img" aria-label="%[2]s: %[3]s">
<title>%[2]s: %[3]s</title>
<clipPath id="round"><rect width="%[1]d" height="20" rx="3"/></clipPath>
<g clip-path="url(#round)"><rect width="%[1]d" height="20" fill="#2b3240"/><rect x="%[4]d" width="%[5]d" height="20" fill="%[6]s"/></g>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
<text x="%[7]d" y="14" textLength="%[8]d" lengthAdjust="spacingAndGlyphs">%[2]s</text>
<text x="%[9]d" y="14" textLength="%[10]d" lengthAdjust="spacingAndGlyphs">%[3]s</text>
</g>
</svg>
`, left+right, label, html.EscapeString(text), left, right, colour, margin, left-2*margin, left+margin, right-2*margin)
}
