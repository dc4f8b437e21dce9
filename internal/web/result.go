package web

import (
	"context"
	"fmt"
	"time"

	"proofcell/internal/fault"
	"proofcell/internal/fleet"
	"proofcell/internal/report"
)

// A summary is a result as the API and the pages show it. It holds no evidence.
type summary struct {
	ID          int64            `json:"id"`
	Server      string           `json:"server"`
	Target      string           `json:"target"`
	Version     string           `json:"version"`
	Digest      string           `json:"digest"`
	Verdict     report.Verdict   `json:"verdict"`
	Cause       report.Cause     `json:"cause,omitempty"`
	Score       *float64         `json:"score"`
	Risk        string           `json:"risk"`
	Backend     string           `json:"backend"`
	Audited     time.Time        `json:"audited"`
	Expires     time.Time        `json:"expires"`
	Standing    standing         `json:"standing"`
	Released    bool             `json:"released"`
	Delisted    bool             `json:"delisted"`
	Certificate *certificateLink `json:"certificate,omitempty"`
	Links       links            `json:"links"`
}

type certificateLink struct {
	ID    string `json:"id"`
	KeyID string `json:"key_id"`
	URL   string `json:"url"`
}

type links struct {
	Page   string `json:"page"`
	Server string `json:"server"`
	Report string `json:"report"`
	Badge  string `json:"badge"`
}

func resultPath(id int64) string { return fmt.Sprintf("%s/results/%d", apiRoot, id) }

func (s *Site) summarise(ctx context.Context, r *fleet.Result) (*summary, error) {
	standing, err := s.standing(ctx, r)
	name := escaped(r.Server)
	sum := &summary{
		ID: r.ID, Server: r.Server, Target: r.Ref, Version: r.Version, Digest: r.Digest, Verdict: r.Verdict, Cause: r.Cause, Score: r.Score, Risk: r.Risk,
		Backend: r.Backend, Audited: r.Audited, Expires: s.expiry(r), Standing: standing, Released: r.Released, Delisted: r.Delisted,
		Links: links{Page: fmt.Sprintf("/results/%d", r.ID), Server: "/servers/" + name, Report: resultPath(r.ID) + "/report", Badge: "/badges/" + name + ".svg"},
	}
	if r.CertificateID != "" {
		sum.Certificate = &certificateLink{r.CertificateID, r.KeyID, apiRoot + "/certificates/" + r.CertificateID}
	}
	return sum, err
}

func (s *Site) summariseAll(ctx context.Context, results []fleet.Result) ([]*summary, error) {
	list := []*summary{}
	for i := range results {
		sum, err := s.summarise(ctx, &results[i])
		if err != nil {
			return nil, err
		}
		list = append(list, sum)
	}
	return list, nil
}

// Word is the verdict, or else why it no longer holds.
func (s *summary) Word() string {
	if s.Standing != valid {
		return string(s.Standing)
	}
	return string(s.Verdict)
}

// Release is the version, or else the start of the digest.
func (s *summary) Release() string {
	const from, to = len("sha256:"), len("sha256:") + 12
	if s.Version == "" && len(s.Digest) >= to {
		return s.Digest[from:to]
	}
	return s.Version
}

// A listing is a page of results.
type listing struct {
	Results []*summary `json:"results"`
	Next    string     `json:"next,omitempty"`
}

// catalogue returns the page that a request's query asks for.
func (s *Site) catalogue(r *request) (listing, error) {
	const longest = 200
	query := r.URL.Query()
	limit, err := r.number("limit")
	if err != nil {
		return listing{}, err
	}
	if len(query.Get("q")) > longest {
		return listing{}, fault.Input("the search is longer than %d bytes", longest)
	}
	page, err := s.db.Catalogue(r.Context(), fleet.Query{
		Search: query.Get("q"), Verdict: report.Verdict(query.Get("verdict")), After: query.Get("after"), Limit: int(min(limit, fleet.MaxPage)),
	})
	if err != nil {
		return listing{}, err
	}
	results, err := s.summariseAll(r.Context(), page.Results)
	return listing{results, page.Next}, err
}

// history returns the page of a server's results that a request's query asks for.
func (s *Site) history(r *request, server string) (page listing, err error) {
	const size = 20
	after, err := r.number("after")
	if err != nil {
		return page, err
	}
	results, err := s.db.History(r.Context(), server, after, size+1)
	if err != nil {
		return page, err
	}
	if len(results) > size {
		results, page.Next = results[:size], fmt.Sprint(results[size-1].ID)
	}
	page.Results, err = s.summariseAll(r.Context(), results)
	return page, err
}
