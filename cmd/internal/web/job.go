package web

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"proofcell/internal/catalogue"
)

type job struct {
	ID        int64             `json:"id"`
	URL       string            `json:"url"`
	Target    string            `json:"target"`
	State     catalogue.State   `json:"state"`
	Attempts  int               `json:"attempts"`
	Error     string            `json:"error,omitempty"`
	Submitted time.Time         `json:"submitted"`
	Finished  time.Time         `json:"finished,omitzero"`
	Outcome   catalogue.Outcome `json:"outcome,omitempty"`
	Result    *summary          `json:"result,omitempty"`
}

func jobPath(id int64) string { return fmt.Sprintf("%s/jobs/%d", apiRoot, id) }

func (s *Site) getJob(r *request) (*reply, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return s.describeJob(r, id)
}

// describeJob shows a submitter only a job that a submitter could have made, and so none that had the operator's logins.
func (s *Site) describeJob(r *request, id int64) (*reply, error) {
	j, err := s.db.Job(r.Context(), id)
	if err != nil {
		return nil, err
	}
	v := job{j.ID, jobPath(j.ID), j.Spec.Target, j.State, j.Attempts, j.Error, j.Submitted, j.Finished, j.Outcome, nil}
	if r.caller.role != operator {
		if !j.Spec.Untrusted || s.config.Rules.Check(j.Spec.Target) != nil {
			return nil, catalogue.ErrNotFound
		}
		v.Error = submittersError(j)
	}
	if j.State == catalogue.Done {
		result, err := r.listed(s.db.Result(r.Context(), j.ResultID))
		if err == nil {
			v.Result, err = s.summarise(r.Context(), result)
		}
		if err != nil && !errors.Is(err, catalogue.ErrNotFound) {
			return nil, err
		}
	}
	return asJSON(v)
}

// submittersError leaves out the workers' files and hosts.
func submittersError(j *catalogue.Job) string {
	switch {
	case j.Error == "":
		return ""
	case j.State != catalogue.Rejected:
		return "a host or a registry failed; the operator can see how"
	}
	line, _, _ := strings.Cut(j.Error, `\n`) // a log may follow
	words := strings.Fields(line)
	for i, word := range words {
		isPlace := strings.Contains(word, "/") || i > 0 && words[i-1] == "at"
		if isPlace && !strings.Contains(j.Spec.Target, strings.Trim(word, `"'():,;.`)) {
			words[i] = "…"
		}
	}
	return strings.Join(words, " ")
}
