package store

import (
	"bytes"
	"encoding/json/jsontext"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	zeebesim "github.com/tidemark-project/tidemark/internal/demo/simulator/zeebe"
	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

var shouldRecord = flag.Bool("record", false, "regenerate the dump of the current format; never use it for a released format")

const prefixPlaceholder = "PREFIX"

// indexDumps holds an installation's indices by name.
type indexDumps map[string]*indexDump

type indexDump struct {
	Aliases   jsontext.Value            `json:"aliases"`
	Mappings  jsontext.Value            `json:"mappings"`
	Documents map[string]jsontext.Value `json:"documents,omitempty"`
}

func TestStoredFormats_ReadWithoutLoss(t *testing.T) {
	t.Parallel()
	getDumpPath := func(version int) string { return filepath.Join("testdata", fmt.Sprintf("format-%d.json", version)) }
	if *shouldRecord {
		t.Run("record", func(t *testing.T) { newSerialFixture(t).recordDump(getDumpPath(len(migrationSteps))) })
	}
	for version := 1; version <= len(migrationSteps); version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			f := newSerialFixture(t)
			stored := f.restoreDump(getDumpPath(version))
			assert.Empty(t, must(f.AcknowledgeMissingData(t.Context())))
			plan, err := f.Schema.Plan(t.Context())
			require.NoError(t, err)
			assert.Equal(t, version, plan.StoredVersion, "an acknowledgement without a loss does not migrate")
			assert.Empty(t, f.findMissing())
			assert.Len(t, f.scanInstallation(), 4, "a rebuild reads the live, dated, definitions and rejected indices before any migration")
			require.NoError(t, f.Schema.Migrate(t.Context()))

			assert.True(t, must(f.Schema.Plan(t.Context())).IsCurrent(), "every index has the current fields and aliases")
			for _, kind := range slices.Concat(projection.InstanceKinds, projection.DefinitionKinds) {
				isStored := slices.ContainsFunc(slices.Collect(maps.Keys(stored)), func(id string) bool { return strings.HasPrefix(id, projection.StoredID(kind, "")) })
				assert.Equal(t, isStored, len(f.readSources(f.Aliases.ForKind(kind))) > 0, kind)
			}
			for _, alias := range []string{f.Aliases.Live(), f.Aliases.Archive(), f.Aliases.Definitions()} {
				for id, source := range f.readSources(alias) {
					document, err := projection.Decode([]byte(source))
					require.NoError(t, err)
					reencoded, err := projection.Encode(document)
					require.NoError(t, err)
					assertFieldsPreserved(t, stored[id], reencoded)
					if process, isProcess := document.(*projection.Process); isProcess && version == 1 {
						assert.Greater(t, len(process.Elements), len(process.FlowNodes), "the names of all elements are parsed from bpmnXml")
					}
					delete(stored, id)
				}
			}
			cursors, err := f.Cursors.Load(t.Context(), 5)
			require.NoError(t, err)
			for _, cursor := range cursors.Streams {
				if cursor.Type == record.Incident && stored[cursor.ID()] == nil {
					assert.Zero(t, cursor.Position, "a stream that the format lacks starts at its first record")
					continue
				}
				var fields map[string]jsontext.Value
				require.NoError(t, jsoncodec.Unmarshal(stored[cursor.ID()], &fields))
				delete(fields, "spans") // Format 1 counted recent positions only. The import replaces that by re-reading the stream.
				assertFieldsPreserved(t, must(jsoncodec.Marshal(fields)), must(jsoncodec.Marshal(cursorDocument{cursor.ID(), cursor})))
				delete(stored, cursor.ID())
			}
			require.NoError(t, f.Writer.Read(t.Context(), f.Aliases.Rejected(), []string{"job:5-9"}, func(_ int, hits []elastic.Hit) error {
				assertFieldsPreserved(t, stored[hits[0].ID], must(jsoncodec.Marshal(must(DecodeRejections(hits))[0])))
				delete(stored, hits[0].ID)
				return nil
			}))
			delete(stored, schemaStateID)
			delete(stored, inventoryStateID)
			assert.ElementsMatch(t, slices.Collect(maps.Keys(must(f.Indices.listOwned(t.Context())))), slices.Collect(maps.Keys(must(f.Indices.loadInventory(t.Context())).Indices)))
			assert.Empty(t, slices.Collect(maps.Keys(stored)), "documents that were not read")
		})
	}
}

// scanInstallation returns the names of the indices in which a Scanner finds documents.
func (f *fixture) scanInstallation() (names []string) {
	scanner := f.NewScanner(f.Prefix)
	indices, _, err := scanner.ListIndices(f.t.Context())
	require.NoError(f.t, err)
	for _, index := range indices {
		if len(must(scanner.ReadPage(f.t.Context(), index.Name, "")).Hits) > 0 {
			names = append(names, index.Name)
		}
	}
	return names
}

func must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

// assertFieldsPreserved asserts that reencoded has every field of stored with the same JSON text, so that no number is rounded.
func assertFieldsPreserved(t *testing.T, stored, reencoded []byte) {
	t.Helper()
	decodeFields := func(source []byte) (fields map[string]jsontext.Value) {
		require.NoError(t, jsoncodec.Unmarshal(source, &fields))
		for name, value := range fields {
			require.NoError(t, value.Format(jsontext.ReorderRawObjects(true)))
			// Format 1 stored the variables of an operation's command as an object.
			fields[name] = bytes.Replace(value, []byte(`"variables":{"note":"1"}`), []byte(`"variables":[{"name":"note","value":"1"}]`), 1)
		}
		return fields
	}
	assert.Subset(t, decodeFields(reencoded), decodeFields(stored))
}

// restoreDump creates the indices of the dump at path, and returns their documents by _id.
func (f *fixture) restoreDump(path string) map[string][]byte {
	var indices indexDumps
	require.NoError(f.t, jsoncodec.Unmarshal(bytes.ReplaceAll(must(os.ReadFile(path)), []byte(prefixPlaceholder), []byte(f.Prefix)), &indices))
	documents := map[string][]byte{}
	var operations []elastic.Operation
	for name, index := range indices {
		f.sendRequest(esapi.IndicesCreateRequest{Index: name, Body: elastic.EncodeBody(indexDump{Aliases: index.Aliases, Mappings: index.Mappings})})
		for id, source := range index.Documents {
			documents[id] = elastic.RemoveNewlines(source)
			operations = append(operations, elastic.Operation{Action: elastic.Create, Index: name, ID: id, Document: documents[id]})
		}
	}
	for _, result := range must(f.client.Bulk(f.t.Context(), elastic.BulkOptions{}, operations)) {
		require.NoError(f.t, result.Err())
	}
	return documents
}

// generateSampleDocuments returns the first simulated document of each shape, and those that only task operations create.
func generateSampleDocuments(t *testing.T) (samples projection.DocumentSet) {
	var all projection.DocumentSet
	projector := projection.Projector{PreviewLength: 20}
	for _, exported := range must(zeebesim.NewBroker(zeebesim.Options{Seed: 1, Partitions: []int{5}, Incidents: true})).RunInstances(40) {
		valueType := record.ValueType(strings.ReplaceAll(strings.ToLower(exported.ValueType), "_", "-"))
		require.NoError(t, projector.Project(valueType, must(jsoncodec.Marshal(exported)), all.Add))
	}
	shapes := map[string]bool{}
	var task *projection.Task
	for _, entry := range all.Entries {
		shape := string(entry.Head().Kind)
		switch document := entry.Document.(type) {
		case *projection.Task:
			task, shape = document, document.Implementation
		case *projection.Variable:
			shape += fmt.Sprint(document.IsPreview)
		case *projection.Form:
			shape += fmt.Sprint(document.Embedded)
		}
		if !shapes[shape] {
			shapes[shape] = true
			samples.Add(entry.Document, true)
		}
	}
	version, header := task.FieldVersions.NextLocalVersion(), task.Header
	header.Kind, header.ID, header.Key = projection.KindOperation, "first", 0
	samples.Add(projector.NewTaskVariable(projection.KindDraftVariable, task, "note", `"draft"`, version), true)
	samples.Add(projection.NewDraftTombstone(projector.NewTaskVariable(projection.KindDraftVariable, task, "deleted", "1", version), version), true)
	samples.Add(&projection.Operation{
		Header: header, TaskID: task.ID, Type: projection.OperationComplete, User: "demo", StartDate: *task.CreationTime, State: projection.StatePending,
		Command: &projection.OperationCommand{RequireAssignee: true, Variables: map[string]string{"note": "1"}, FieldVersion: version},
	}, true)
	return samples
}

func (f *fixture) recordDump(path string) {
	ctx := f.t.Context()
	require.NoError(f.t, f.Schema.Migrate(ctx))
	require.NoError(f.t, f.Indices.Ensure(ctx, f.Indices.DefineArchive(archiveDays[0])))
	set := generateSampleDocuments(f.t)
	documents := must(EncodeDocuments(&set))
	require.NoError(f.t, f.Documents.assignAliases(ctx, documents))
	for i, header := range documents.Headers {
		if header.Kind == projection.KindProcessInstance {
			documents.writes[i].Alias = f.Aliases.ForArchiveDay(archiveDays[0])
		}
	}
	f.overwrite(documents.writes...)
	cursors := must(f.Cursors.Load(ctx, 5))
	next := slices.Clone(cursors.Streams)
	for i := range next {
		offset, now := zeebe.Offset{Position: 900, Sequence: 5<<51 + 41}, archiveDays[0].UnixMilli()
		next[i] = zeebe.Cursor{
			Stream: next[i].Stream, Offset: offset, IndexName: "zeebe-record_" + string(next[i].Type) + "_8.7.0_2024-03-28", NewestTimestamp: now, ImportedThrough: 800,
			Consumption: zeebe.Consumption{
				Indices:      []zeebe.IndexCount{{Name: "index", Spans: []zeebe.Span{{Through: 900, Count: 40}}, Consumed: 40}},
				Fingerprints: []zeebe.Fingerprint{{Position: 900, Key: 7, Timestamp: now}}, ReadAt: now,
			},
			Gaps: []zeebe.Gap{{After: zeebe.Offset{Position: 700, Sequence: offset.Sequence - 2}, Before: offset, Missing: 1, FoundAt: now}},
		}
	}
	must(f.Cursors.Save(ctx, cursors, next))
	require.NoError(f.t, f.Rejections.Add(ctx, []Rejection{{Job: model.JobImport, Partition: 5, Type: record.Job, SourceID: "5-9", Reason: "the record has no key", Record: "{}"}}))

	var indices indexDumps
	require.NoError(f.t, f.client.Do(ctx, esapi.IndicesGetRequest{Index: []string{f.Prefix + "-*"}}, &indices))
	for name, index := range indices {
		index.Documents = map[string]jsontext.Value{}
		for id, source := range f.readSources(name) {
			index.Documents[id] = jsontext.Value(source)
		}
	}
	text := bytes.ReplaceAll(must(jsoncodec.Marshal(indices, jsontext.WithIndent(" "))), []byte(f.Prefix), []byte(prefixPlaceholder))
	require.NoError(f.t, os.WriteFile(path, append(text, '\n'), 0o600))
}
