package adminapi

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheckBackupAccess(t *testing.T) {
	for name, test := range map[string]struct {
		peer, host, header                         string
		expectedByDefault, expectedWithAllowRemote error
	}{
		"curl":         {peer: "127.0.0.1:1", host: "localhost:9600"},
		"IPv6":         {peer: "[::1]:1", host: "[::1]:9600"},
		"remote peer":  {peer: "192.0.2.1:1", host: "localhost:9600", expectedByDefault: errRemote},
		"service mesh": {peer: "127.0.0.6:1", host: "localhost:9600", expectedByDefault: errRemote},
		"remote Host":  {peer: "127.0.0.1:1", host: "tasks.example.com", expectedByDefault: errRemote},
		"proxy":        {peer: "127.0.0.1:1", host: "127.0.0.1:8080", header: "X-Forwarded-For", expectedByDefault: errRemote},
		"browser":      {peer: "127.0.0.1:1", host: "localhost:9600", header: "Origin", expectedByDefault: errCrossOrigin, expectedWithAllowRemote: errCrossOrigin},
	} {
		request := httptest.NewRequest(http.MethodPost, "/actuator/backups", nil)
		request.RemoteAddr, request.Host = test.peer, test.host
		request.Header.Set(test.header, "set")
		assert.Equal(t, test.expectedByDefault, checkBackupAccess(request, false), name)
		assert.Equal(t, test.expectedWithAllowRemote, checkBackupAccess(request, true), name)
	}
}
