package testutil

import (
	"bytes"
	"context"
	"fmt"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// ExportNDJSON exports each line of ndjson unchanged, including commands and rejections.
func ExportNDJSON(ctx context.Context, exporter *zeebesim.Exporter, ndjson []byte) error {
	var records []zeebesim.Record
	var documents [][]byte
	for i, line := range bytes.Split(ndjson, []byte("\n")) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		var record zeebesim.Record
		if err := jsoncodec.Unmarshal(line, &record); err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
		if record.ValueType == "" || record.BrokerVersion == "" {
			return fmt.Errorf("line %d: valueType and brokerVersion are required", i+1)
		}
		records, documents = append(records, record), append(documents, line)
	}
	return exporter.ExportEncoded(ctx, records, documents)
}
