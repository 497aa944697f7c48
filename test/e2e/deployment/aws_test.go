package deployment

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/testutil/testenv"
)

const awsSecret, awsToken = "a secret for tests", "a-session-token"

var awsAuthorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=TESTKEY/(\d{8}/eu-north-1/es/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`)

// hasValidAWSSignature computes Signature Version 4 from the received request, independently of AWS's library.
func hasValidAWSSignature(r *http.Request, body []byte) bool {
	match := awsAuthorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if match == nil || r.Header.Get("X-Amz-Security-Token") != awsToken {
		return false
	}
	scope, headerNames, signature := match[1], match[2], match[3]
	path := strings.NewReplacer("%2F", "/").Replace(url.QueryEscape(r.URL.EscapedPath()))
	lines := []string{r.Method, path, strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20")}
	headers := r.Header.Clone()
	headers.Set("Host", r.Host)
	for name := range strings.SplitSeq(headerNames, ";") {
		lines = append(lines, name+":"+headers.Get(name))
	}
	canonical := fmt.Sprintf("%s\n\n%s\n%x", strings.Join(lines, "\n"), headerNames, sha256.Sum256(body))
	signed := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))
	key := []byte("AWS4" + awsSecret)
	for _, text := range append(strings.Split(scope, "/"), signed) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	return signature == fmt.Sprintf("%x", key)
}

func TestAWS_SignsTargetAndSourceRequests(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	cluster, err := url.Parse(env.Client.URL())
	require.NoError(t, err)
	reverseProxy := httputil.NewSingleHostReverseProxy(cluster)
	signatureChecker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // A truncated body fails the signature check.
		if !hasValidAWSSignature(request, body) {
			http.Error(w, `{"message":"the signature does not match"}`, http.StatusForbidden)
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		reverseProxy.ServeHTTP(w, request)
	}))
	t.Cleanup(signatureChecker.Close)
	env = env.WithEnv("CAMUNDA_TASKLIST_ELASTICSEARCH_URL", signatureChecker.URL, "CAMUNDA_TASKLIST_ELASTICSEARCH_AWSENABLED", "true",
		"AWS_EC2_METADATA_DISABLED", "true", "AWS_CONFIG_FILE", os.DevNull, "AWS_SHARED_CREDENTIALS_FILE", os.DevNull, "AWS_PROFILE", "", "AWS_DEFAULT_REGION", "",
		"AWS_ACCESS_KEY_ID", "TESTKEY", "AWS_SECRET_ACCESS_KEY", awsSecret, "AWS_SESSION_TOKEN", awsToken, "AWS_REGION", "eu-north-1")
	broker := env.NewBroker(zeebesim.Options{Seed: 1})
	env.ExportRecords(broker.RunInstances(3))

	assert.Contains(t, env.WithEnv("AWS_REGION", "").Run(2, "import").Stderr.String(), "set AWS_REGION")
	assert.Contains(t, env.WithEnv("AWS_SECRET_ACCESS_KEY", "another").Run(1, "import").Stderr.String(), "403")
	env.Run(0, "import")
	assert.Empty(t, env.DiffDocuments(broker))
}
