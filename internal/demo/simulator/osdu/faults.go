package osdu

import (
	"net/http"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// Request describes a search that the simulator received.
type Request struct {
	// Number counts the server's searches from 1.
	Number int
	// Page counts a cursor's requests from 1. It is 0 for the plain query.
	Page   int
	Kind   string
	Query  string
	Limit  int
	Offset int
}

// Fault is a failure that is injected into one search.
type Fault int

// The faults.
const (
	NoFault Fault = iota
	// CursorExpired deletes the cursor's token, which yields a 400.
	CursorExpired
	// ContextExpired deletes only the cursor's search context, which yields a generic 500.
	ContextExpired
	// DroppedResponse advances the cursor, and then closes the connection.
	DroppedResponse
	// ShortPage omits every second hit from a 200 response with a correct count.
	ShortPage
	// LostShard hides a third of the records from hits and count, and from all pages of a cursor that it opens.
	LostShard
	// NoAccess hides every record, as the loss of a group membership does.
	NoAccess
	Unauthorized
	TooLarge
	TooManyRequests
	Unavailable
	// BadGateway is a 502 in HTML.
	BadGateway
)

// errorResponse is Search's error body.
type errorResponse struct {
	Code    int      `json:"code"`
	Reason  string   `json:"reason"`
	Message string   `json:"message"`
	Errors  []string `json:"errors,omitempty"`
}

var (
	errAccessDenied   = &errorResponse{Code: 401, Reason: "Access denied", Message: "The user is not authorized to perform this action"}
	errNoCursor       = &errorResponse{Code: 400, Reason: "Can't find the given cursor", Message: "The given cursor is invalid or expired"}
	errSearch         = &errorResponse{Code: 500, Reason: "Search error", Message: "Error processing search request"}
	errTooManyCursors = &errorResponse{Code: 429, Reason: "Too many requests", Message: "Too many cursor requests, please re-try after some time."}

	faultResponses = map[Fault]*errorResponse{
		Unauthorized:    errAccessDenied,
		TooLarge:        {Code: 413, Reason: "Response is too long", Message: "Elasticsearch response is too long, max is 100Mb"},
		TooManyRequests: {Code: 429, Reason: "Too many requests", Message: "Too many requests, please re-try after some time"},
		Unavailable:     {Code: 503, Reason: "Search error", Message: "Please re-try search after some time."},
	}
)

func newBadRequest(problem string) *errorResponse {
	return &errorResponse{Code: 400, Reason: "Bad Request", Message: "Invalid parameters were given on search request", Errors: []string{problem}}
}

func (r *errorResponse) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.Code)
	_ = jsoncodec.WriteLine(w, r) // The client may have disconnected.
}
