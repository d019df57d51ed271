package kubeapi

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// refusal is a reply other than 200, or the error event of a watch.
type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`

	retryAfter time.Duration
}

func (r *refusal) Error() string {
	text := fmt.Sprint(r.Code, " ", http.StatusText(r.Code))
	if r.Message != "" {
		text += fmt.Sprintf(": %.300q", r.Message)
	}
	return text
}

func refusalOf(resp *http.Response) *refusal {
	const longestWait = 60 // seconds
	r := &refusal{}
	_ = json.UnmarshalRead(&meteredReader{Reader: resp.Body}, r, lenient) // a proxy's reply is no Status, and its code will do
	seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
	r.Code, r.retryAfter = resp.StatusCode, time.Duration(min(max(seconds, 0), longestWait))*time.Second
	return r
}

// StatusOf returns the HTTP status with which a server refused, or 0 if the error is of another kind.
func StatusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.Code
	}
	return 0
}

// retryAfter returns how long the server asked us to stay away.
func retryAfter(err error) time.Duration {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.retryAfter
	}
	return 0
}
