package adminapi

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCreateBackup_ErrorResponses(t *testing.T) {
	mux := http.NewServeMux()
	new(Backups).Mount(mux)
	for name, test := range map[string]struct {
		peer, body      string
		expectedStatus  int
		expectedMessage string
	}{
		"remote peer":    {"192.0.2.1:1", `{"backupId": 1}`, http.StatusForbidden, "allowRemote"},
		"invalid JSON":   {"127.0.0.1:1", `{`, http.StatusBadRequest, "send a body"},
		"oversized body": {"127.0.0.1:1", strings.Repeat(" ", maxBackupRequestBytes) + `{"backupId": 1}`, http.StatusBadRequest, "send a body"},
		"negative id":    {"127.0.0.1:1", `{"backupId": -7}`, http.StatusBadRequest, "-7"},
		"quoted id":      {"127.0.0.1:1", `{"BackupID": "-7"}`, http.StatusBadRequest, `\"-7\"`},
	} {
		t.Run(name, func(t *testing.T) {
			request := httptest.NewRequest(http.MethodPost, "http://localhost/actuator/backups", strings.NewReader(test.body))
			request.RemoteAddr = test.peer
			recorder := httptest.NewRecorder()
			mux.ServeHTTP(recorder, request)
			assert.Equal(t, test.expectedStatus, recorder.Code)
			assert.Equal(t, http.Header{"Content-Type": {"application/json"}, "Cache-Control": {"no-store"}}, recorder.Header())
			assert.Regexp(t, `^\{"message":".*"\}\n$`, recorder.Body.String())
			assert.Contains(t, recorder.Body.String(), test.expectedMessage)
		})
	}
}
