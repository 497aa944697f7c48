package faultproxy

import (
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// Action describes the handling of one request. Its fields combine, and take effect
// in the order in which they are listed. The zero Action forwards the request.
type Action struct {
	// Delay postpones the request. If the client disconnects in the meantime, it is never forwarded.
	Delay time.Duration
	// Before runs before the request is forwarded.
	Before func()
	// DropRequest closes the connection instead of forwarding.
	DropRequest bool
	// Response is sent instead of forwarding.
	Response *Response
	// After runs once the target has responded, and may modify the response.
	After func(*Response)
	// DropResponse closes the connection after the target has processed the request.
	DropResponse bool
}

// Pass forwards the request and its response unchanged.
func Pass() Action { return Action{} }

// Delay forwards the request after duration.
func Delay(duration time.Duration) Action { return Action{Delay: duration} }

// Hang neither forwards nor responds, until the client disconnects or the proxy closes.
func Hang() Action { return Delay(math.MaxInt64) }

// DropRequest closes the connection; the target never receives the request.
func DropRequest() Action { return Action{DropRequest: true} }

// DropResponse forwards the request, then closes the connection without responding.
func DropResponse() Action { return Action{DropResponse: true} }

// Respond returns status and a JSON body; the target never receives the request.
func Respond(status int, body string) Action {
	header := http.Header{"Content-Type": {"application/json"}}
	return Action{Response: &Response{Status: status, Header: header, Body: []byte(body)}}
}

// RewriteBody forwards the request and replaces the response's body.
func RewriteBody(rewrite func(body []byte) []byte) Action {
	return Action{After: func(r *Response) { r.Body = rewrite(r.Body) }}
}

// ApplyToFirst applies action to the first count requests whose path contains pathPart,
// and forwards all others.
func ApplyToFirst(count int, pathPart string, action Action) Hook {
	var matchCount atomic.Int64
	return func(r Request) Action {
		if strings.Contains(r.Path, pathPart) && matchCount.Add(1) <= int64(count) {
			return action
		}
		return Pass()
	}
}
