package adminapi

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/internal/testutil"
)

func TestListRejections_RedactsReasonWithoutReadAccess(t *testing.T) {
	target := store.New(testutil.NewClient(t), store.Options{Prefix: testutil.NewIndexPrefix(t)})
	operator := Operator{Kinds: []config.Kind{{Layer: "wells"}}, Rejections: target.Rejections}
	require.NoError(t, target.Schema.Migrate(t.Context()))
	require.NoError(t, target.Rejections.Add(t.Context(), []store.Rejection{
		{Type: record.Job, SourceID: "1", Reason: "job"}, {Layer: "retired", SourceID: "2", Reason: "retired"}, {Layer: "wells", SourceID: "3", Reason: "well"},
	}))
	listReasons := func(principal access.Principal) (reasons []string) {
		recorder := httptest.NewRecorder()
		handleWithTimeout(operator.listRejections).ServeHTTP(recorder, httptest.NewRequestWithContext(access.ContextWithPrincipal(t.Context(), principal), http.MethodGet, "/", nil))
		var page rejectionsResponse
		require.NoError(t, jsoncodec.Unmarshal(recorder.Body.Bytes(), &page))
		for _, rejection := range page.Rejections {
			reasons = append(reasons, rejection.Reason)
		}
		return reasons
	}
	assert.Equal(t, []string{"job", "retired", "well"}, listReasons(access.LocalPrincipal()))
	assert.Equal(t, []string{"job", redactedReason, redactedReason}, listReasons(access.Principal{AllTenants: true}))
	assert.Equal(t, []string{redactedReason, redactedReason, "well"}, listReasons(access.Principal{Tenants: []string{"north"}, Roles: []string{"layer-wells"}}))
}
