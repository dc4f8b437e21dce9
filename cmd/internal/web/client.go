package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"proofcell/internal/fault"
)

const maxReply = 512 << 20

// An Operator calls a running site with the operator's token. What the site refuses is an input fault.
type Operator struct{ URL, Token string }

// entry is what the operator reads of a [server].
type entry struct{ Current summary }

// SetDelisted delists or relists a server, and returns its name in the catalogue.
func (o Operator) SetDelisted(ctx context.Context, name string, delisted bool) (string, error) {
	v, err := ask[entry](ctx, o, http.MethodPatch, apiRoot+serverPath(name), fmt.Sprintf(`{"delisted":%t}`, delisted))
	if err != nil {
		return "", err
	}
	return v.Current.Server, nil
}

// Release makes one result's evidence public, and says which that is.
// A result is given by its id, or by the server or the release that it stands for.
func (o Operator) Release(ctx context.Context, result string) (string, error) {
	id, err := o.resultID(ctx, result)
	if err != nil {
		return "", err
	}
	return o.setReleased(ctx, id, true)
}

// Withhold makes evidence private, and says whose that is: one result's, given by its id, or all of a server's or a release's.
func (o Operator) Withhold(ctx context.Context, subject string) (string, error) {
	if id, err := strconv.ParseInt(subject, 10, 64); err == nil {
		return o.setReleased(ctx, id, false)
	}
	_, err := ask[entry](ctx, o, http.MethodPatch, apiRoot+serverPath(subject), `{"released":false}`)
	return "every result on " + subject, err
}

func (o Operator) setReleased(ctx context.Context, id int64, released bool) (string, error) {
	v, err := ask[summary](ctx, o, http.MethodPatch, resultPath(id), fmt.Sprintf(`{"released":%t}`, released))
	return fmt.Sprintf("result %d, on %s,", id, cmp.Or(v.Subject, v.Server)), err
}

// Report returns a result's whole report in a format.
func (o Operator) Report(ctx context.Context, result, format string) ([]byte, error) {
	id, err := o.resultID(ctx, result)
	if err != nil {
		return nil, err
	}
	return o.call(ctx, http.MethodGet, resultPath(id)+"/report?format="+url.QueryEscape(format), "")
}

func (o Operator) resultID(ctx context.Context, result string) (int64, error) {
	if id, err := strconv.ParseInt(result, 10, 64); err == nil {
		return id, nil
	}
	v, err := ask[entry](ctx, o, http.MethodGet, apiRoot+serverPath(result), "")
	if err != nil {
		return 0, err
	}
	return v.Current.ID, nil
}

func ask[T any](ctx context.Context, o Operator, method, path, body string) (value T, err error) {
	data, err := o.call(ctx, method, path, body)
	if err == nil && json.Unmarshal(data, &value) != nil {
		err = fault.Input("%s is not a proofcell site", o.URL)
	}
	return value, err
}

func (o Operator) call(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(o.URL, "/")+path, strings.NewReader(body))
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, fault.Input("%q is not a site's address: write one such as http://127.0.0.1:8080", o.URL)
	}
	request.Header.Set("Authorization", "Bearer "+o.Token)
	request.Header.Set("Content-Type", jsonType)
	// A redirect would turn a change into a GET, which succeeds.
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reach the site: %w; start `proofcell serve`, or give its address with --url", err)
	}
	defer func() { _ = response.Body.Close() }()
	data, err := readReply(response.Body, maxReply)
	if err != nil || response.StatusCode == http.StatusOK {
		return data, err
	}
	why := errorBody{response.Status}
	if json.Unmarshal(data, &why) == nil && response.StatusCode == http.StatusNotFound { // a proxy's answer has only its status
		return nil, fault.Input("the catalogue at %s has no such result, server or version: "+
			"give a result's number, or a name such as npm:NAME or npm:NAME@1.2.3", o.URL)
	}
	if response.StatusCode >= http.StatusInternalServerError {
		return nil, fmt.Errorf("the site answered: %s", why.Error)
	}
	return nil, fault.Input("the site answered: %s", why.Error)
}

func readReply(body io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("the site's answer is over the limit of %d bytes", limit)
	}
	return data, err
}
