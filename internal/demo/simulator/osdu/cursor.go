package osdu

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"time"
)

const (
	contextTTL       = 90 * time.Second
	maxScrollCursors = 500
)

// cursor is the server-side state of a cursor. The token is only a handle: the position is stored here, and advances
// before the response is sent.
type cursor struct {
	// firstCall opened the cursor. Its parameters apply to every page of a scroll.
	firstCall *searchCall
	// remaining is the unread part of the snapshot.
	remaining []*Record
	total     int
	pageCount int
	lastUsed  time.Time
	closed    bool
}

func (s *Server) readCursorPage(c *searchCall) (searchResult, *errorResponse) {
	state, failure := s.findCursor(c)
	if failure != nil {
		return searchResult{}, failure
	}
	settings := state.firstCall
	if s.options.SearchAfter {
		settings = c
	}
	var hits []*Record
	for !state.closed && len(state.remaining) > 0 && len(hits) < s.clampLimit(settings) {
		if settings.matches(state.remaining[0]) {
			hits = append(hits, state.remaining[0])
		}
		state.remaining = state.remaining[1:]
	}
	result := searchResult{hits: c.applyShortPageFault(hits), fields: settings.ReturnedFields, total: state.total}
	state.pageCount++
	state.lastUsed = s.now()
	// The real service compares with the requested limit, not the clamped one.
	state.closed = s.options.SearchAfter && len(result.hits) < cmp.Or(c.Limit, defaultLimit)
	if len(result.hits) == 0 {
		if s.options.SearchAfter {
			delete(s.cursors, c.Cursor)
		}
		return result, nil
	}
	result.cursor = c.Cursor
	if c.Cursor == "" || s.options.ChangingCursors {
		delete(s.cursors, c.Cursor)
		s.cursorCount++
		result.cursor = fmt.Sprintf("%032X", s.cursorCount)
	}
	s.cursors[result.cursor] = state
	return result, nil
}

func (s *Server) findCursor(c *searchCall) (*cursor, *errorResponse) {
	maps.DeleteFunc(s.cursors, func(_ string, state *cursor) bool { return s.now().Sub(state.lastUsed) > s.options.CursorTTL })
	if c.Cursor == "" {
		if !s.options.SearchAfter && len(s.cursors) >= maxScrollCursors {
			return nil, errTooManyCursors
		}
		snapshot := s.takeSnapshot(c)
		_, total := selectPage(snapshot, c.matches, 0, 0)
		return &cursor{firstCall: c, remaining: snapshot, total: total}, nil
	}
	state := s.cursors[c.Cursor]
	if state == nil || c.fault == CursorExpired {
		delete(s.cursors, c.Cursor)
		return nil, errNoCursor
	}
	if c.fault == ContextExpired || s.now().Sub(state.lastUsed) > contextTTL {
		state.lastUsed = state.lastUsed.Add(-contextTTL)
		return nil, errSearch
	}
	return state, nil
}

// deleteCursor frees a search_after cursor and does nothing for a scroll.
func (s *Server) deleteCursor(_ http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.options.SearchAfter {
		delete(s.cursors, r.PathValue("cursor"))
	}
}
