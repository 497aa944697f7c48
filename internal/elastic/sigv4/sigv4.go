// Package sigv4 signs requests for Amazon OpenSearch Service, with AWS's default credential chain.
package sigv4

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
)

const service = "es"

// New returns a wrapper that signs a transport's requests. It only reads the environment and AWS's configuration files:
// credentials are fetched with the first request, and again when they expire.
func New() (func(http.RoundTripper) http.RoundTripper, error) {
	settings, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if settings.Region == "" {
		return nil, errors.New("requires the domain's region: set AWS_REGION")
	}
	return func(next http.RoundTripper) http.RoundTripper {
		return &transport{next: next, signer: v4.NewSigner(), credentials: settings.Credentials, region: settings.Region}
	}, nil
}

type transport struct {
	next        http.RoundTripper
	signer      *v4.Signer
	credentials aws.CredentialsProvider
	region      string
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	signed := request.Clone(ctx)
	var body []byte
	if request.Body != nil {
		var err error
		body, err = io.ReadAll(request.Body)
		if err := errors.Join(err, request.Body.Close()); err != nil {
			return nil, err
		}
		signed.Body, signed.ContentLength = http.NoBody, int64(len(body))
	}
	if len(body) > 0 {
		signed.Body = io.NopCloser(bytes.NewReader(body))
	}
	credentials, err := t.credentials.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("get AWS credentials: %w", err)
	}
	sum := sha256.Sum256(body)
	hash := hex.EncodeToString(sum[:])
	signed.Header.Set("X-Amz-Content-Sha256", hash)
	if err := t.signer.SignHTTP(ctx, credentials, signed, hash, service, t.region, time.Now()); err != nil {
		return nil, fmt.Errorf("sign the request: %w", err)
	}
	return t.next.RoundTrip(signed)
}
