package web

import (
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"proofcell/internal/catalogue"
	"proofcell/internal/fault"
	"proofcell/internal/report/render"
)

type catalogueView struct {
	listing
	Search, Verdict   string
	Filters           []filter // the first is for all verdicts
	FirstURL, NextURL string
}

type filter struct {
	Verdict, URL string
	Count        int64
}

func (s *Site) cataloguePage(r *request) (*reply, error) {
	page, err := s.catalogue(r)
	if err != nil {
		return nil, err
	}
	totals, err := s.db.Totals(r.Context())
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	v := catalogueView{listing: page, Search: strings.TrimSpace(query.Get("q")), Verdict: query.Get("verdict")}
	link := func(verdict, after string) string {
		values := url.Values{}
		for name, value := range map[string]string{"q": v.Search, "verdict": verdict, "after": after, "limit": query.Get("limit")} {
			if value != "" {
				values.Set(name, value)
			}
		}
		return (&url.URL{Path: "/", RawQuery: values.Encode()}).String()
	}
	v.Filters = []filter{{URL: link("", "")}}
	for _, verdict := range catalogue.Filters() {
		v.Filters[0].Count += totals[verdict]
		if verdict != catalogue.Lapsed || totals[verdict] > 0 || v.Verdict == string(verdict) {
			v.Filters = append(v.Filters, filter{string(verdict), link(string(verdict), ""), totals[verdict]})
		}
	}
	if query.Get("after") != "" {
		v.FirstURL = link(v.Verdict, "")
	}
	if page.Next != "" {
		v.NextURL = link(v.Verdict, page.Next)
	}
	return renderPage("catalogue", frame[catalogueView]{Title: "Audited MCP servers", Tab: "catalogue", Page: v})
}

type resultView struct {
	server
	Shown           *summary
	Report          template.HTML
	Withheld        bool
	SBOMURL         string
	CertificateOpen bool
	Badge           badgeView
	Paged           bool
	Failure         *summary // the one that supersedes Shown, if any
}

// A badgeView is the badge that a page offers.
type badgeView struct {
	Of       *summary
	URL      string
	Markdown string // for a README
}

func (s *Site) serverPage(r *request) (*reply, error) {
	name := r.PathValue("name")
	address, result, err := s.lookUp(r, name)
	if err != nil {
		return nil, err
	}
	if !address.Pinned() && address.Extras == "" {
		name = ""
	}
	return s.showResult(r, result, name)
}

func (s *Site) resultPage(r *request) (*reply, error) {
	result, err := s.result(r)
	if err != nil {
		return nil, err
	}
	return s.showResult(r, result, "")
}

// showResult offers the badge of the pinned target that led to the result, or, if that is "", the server's.
func (s *Site) showResult(r *request, result *catalogue.Result, pinned string) (_ *reply, err error) {
	v := resultView{Withheld: !seesEvidence(r.caller.role, result), Paged: r.URL.Query().Has("after")}
	current, err := s.db.Current(r.Context(), result.Server)
	if err != nil {
		return nil, err
	}
	if v.server, err = s.describeServer(r, current); err != nil {
		return nil, err
	}
	if v.Shown, err = s.summarise(r.Context(), result); err != nil {
		return nil, err
	}
	if result.Superseded {
		if v.Failure, err = s.standingFor(r, result.Digest, result.Server); err != nil {
			return nil, err
		}
	}
	v.Badge = badgeOf(r.Request, v.Current, result.Server)
	if pinned != "" {
		v.Badge = badgeOf(r.Request, v.Shown, pinned)
	}
	shown, err := s.reportFor(r.Context(), result, r.caller.role)
	if err != nil {
		return nil, err
	}
	var body strings.Builder
	if err := render.WriteHTMLBody(&body, headedAsAudited(shown, result)); err != nil {
		return nil, err
	}
	v.Report = template.HTML(body.String())
	if !v.Withheld && shown.Audit.StaticRules != "" {
		v.SBOMURL = resultPath(result.ID) + "/sbom"
	}
	if result.CertificateID != "" {
		_, _, err := s.certificate(r, result.CertificateID)
		if v.CertificateOpen = err == nil; err != nil && !errors.Is(err, errWithheld) {
			return nil, err
		}
	}
	return renderPage("result", frame[resultView]{Title: cmp.Or(v.Shown.Subject, result.Server) + ": " + v.Shown.Word(), Page: v})
}

// badgeOf takes the site's address from a request whose host has passed the guard.
func badgeOf(r *http.Request, of *summary, name string) badgeView {
	site := "http://" + r.Host
	if r.Header.Get("X-Forwarded-Proto") == "https" {
		site = "https://" + r.Host
	}
	return badgeView{of, badgePath(name), fmt.Sprintf("[![proofcell](%s)](%s)", site+badgePath(name), site+serverPath(name))}
}

type verifyView struct {
	Input  string
	Answer *verification
	Keys   []publishedKey
}

func (s *Site) verifyPage(r *request) (_ *reply, err error) {
	form := r.URL.Query()
	if r.Method == http.MethodPost {
		if form, err = url.ParseQuery(string(r.body)); err != nil {
			return nil, fault.Input("the form is damaged")
		}
	}
	v, input := verifyView{Keys: s.trust.Load().published()}, strings.TrimSpace(form.Get("q"))
	if input != "" {
		if v.Answer, err = s.verify(r, input); err != nil {
			return nil, err
		}
	}
	if len(input) < 200 { // a mistyped digest is worth mending
		v.Input = input
	}
	return renderPage("verify", frame[verifyView]{Title: "Verify", Tab: "verify", Page: v})
}
