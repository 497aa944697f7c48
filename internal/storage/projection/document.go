// Package projection converts Zeebe records to documents and merges documents. It performs no I/O, and the merged
// result depends neither on the order of the records nor on how often each is applied.
//
// A document consists of groups of fields, each with a FieldVersion. A record sets only the groups that it has data for.
package projection

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// Kind is the type of a document, and the suffix of the alias that selects documents of that type.
type Kind string

// Document kinds.
const (
	KindTask            Kind = "task"
	KindProcessInstance Kind = "process-instance"
	KindVariable        Kind = "variable"
	KindFlowNode        Kind = "flownode-instance"
	KindIncident        Kind = "incident"
	KindTaskVariable    Kind = "task-variable"
	KindDraftVariable   Kind = "draft-variable"
	KindOperation       Kind = "operation"
	KindProcess         Kind = "process"
	KindForm            Kind = "form"
)

var (
	// InstanceKinds belong to one process instance, and are archived with it.
	InstanceKinds = []Kind{KindTask, KindProcessInstance, KindVariable, KindFlowNode, KindIncident, KindTaskVariable, KindDraftVariable, KindOperation}
	// DefinitionKinds are never archived.
	DefinitionKinds = []Kind{KindProcess, KindForm}
)

func newDocument(kind Kind) Document {
	switch kind {
	case KindTask:
		return &Task{}
	case KindProcessInstance:
		return &ProcessInstance{}
	case KindVariable, KindTaskVariable, KindDraftVariable:
		return &Variable{}
	case KindFlowNode:
		return &FlowNode{}
	case KindIncident:
		return &Incident{}
	case KindOperation:
		return &Operation{}
	case KindProcess:
		return &Process{}
	case KindForm:
		return &Form{}
	}
	return nil
}

// DefaultTenant is the tenant of records without a tenantId.
const DefaultTenant = "<default>"

// Header contains the fields that are equal in all records of a document.
type Header struct {
	Kind     Kind   `json:"kind"`
	ID       string `json:"id"`
	Key      int64  `json:"key,omitzero"`
	TenantID string `json:"tenantId"`
	// PartitionID and ProcessInstanceID are unset on definitions, which belong to every partition.
	PartitionID       int    `json:"partitionId,omitzero"`
	ProcessInstanceID string `json:"processInstanceId,omitempty"`
}

// Head returns the document's header.
func (h *Header) Head() *Header { return h }

// StoredID returns the document's _id.
func (h *Header) StoredID() string { return StoredID(h.Kind, h.ID) }

// maxUnhashedIDBytes is well below the cluster's _id limit of 512 bytes, which a variable name alone can exceed.
const maxUnhashedIDBytes = 200

// StoredID returns the _id of a document: its kind, then its id or, for a long id, a hash.
func StoredID(kind Kind, id string) string {
	if len(id) <= maxUnhashedIDBytes {
		return string(kind) + ":" + id
	}
	sum := sha256.Sum256([]byte(id))
	return string(kind) + "#" + base64.RawURLEncoding.EncodeToString(sum[:])
}

// Document is a pointer to one of this package's document types.
type Document interface {
	Head() *Header
	// mergeFrom copies the field groups that are newer in stored, which must have the receiver's type.
	mergeFrom(stored Document)
}

// Merge merges stored into incoming. Both must be versions of the same document.
func Merge(stored, incoming Document) { incoming.mergeFrom(stored) }

// Encode returns the stored form of document. Equal documents have equal encodings.
func Encode(document Document) ([]byte, error) { return jsoncodec.EncodeDocument(document) }

// Decode decodes a stored document of any kind.
func Decode(source []byte) (Document, error) {
	var header struct {
		Kind Kind `json:"kind"`
	}
	if err := jsoncodec.DecodeDocument(source, &header); err != nil {
		return nil, errors.New("the document is invalid JSON or its kind is not a string")
	}
	document := newDocument(header.Kind)
	if document == nil {
		return nil, fmt.Errorf("unknown document kind %.40q", header.Kind)
	}
	if err := jsoncodec.DecodeDocument(source, document); err != nil {
		// err is omitted because it may quote the document.
		return nil, fmt.Errorf("a %s document is not in the stored format", header.Kind)
	}
	return document, nil
}

// MergeSources is Merge for encoded documents. It returns stored if incoming changes nothing, and incoming if stored
// cannot be decoded.
func MergeSources(stored, incoming []byte) ([]byte, error) {
	if bytes.Equal(stored, incoming) {
		return stored, nil
	}
	document, err := Decode(incoming)
	if err != nil {
		return nil, err
	}
	previous := newDocument(document.Head().Kind)
	if jsoncodec.DecodeDocument(stored, previous) != nil {
		return incoming, nil //nolint:nilerr // The corrupt document is repaired by replacing it.
	}
	Merge(previous, document)
	merged, err := Encode(document)
	if err != nil {
		return nil, err
	}
	if reencoded, _ := Encode(previous); bytes.Equal(reencoded, merged) {
		return stored, nil
	}
	return merged, nil
}
