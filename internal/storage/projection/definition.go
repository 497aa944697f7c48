package projection

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection/bpmn"
)

// Process is a process definition. Every partition exports it, and positions of different partitions are not comparable,
// so the merge relies on its content being immutable and its deletion being permanent.
type Process struct {
	Header
	ProcessContent
	IsDeleted    bool         `json:"isDeleted"`
	FieldVersion FieldVersion `json:"stamp"`
}

// ProcessContent is the field group that the deployment of a process sets.
type ProcessContent struct {
	BpmnProcessID string `json:"bpmnProcessId"`
	Version       int32  `json:"version"`
	Name          string `json:"name,omitempty"`
	// FlowNodes are the user tasks that have a name.
	FlowNodes []NamedElement `json:"flowNodes,omitempty"`
	// Elements are the flow nodes of any type that have a name.
	Elements     []NamedElement `json:"elements,omitempty"`
	VersionTag   string         `json:"versionTag,omitempty"`
	ResourceName string         `json:"resourceName,omitempty"`
	// FormKey, FormID and IsFormEmbedded describe the start form.
	FormKey        string `json:"formKey,omitempty"`
	FormID         string `json:"formId,omitempty"`
	IsFormEmbedded *bool  `json:"isFormEmbedded,omitzero"`
	StartedByForm  bool   `json:"startedByForm"`
	BpmnXML        string `json:"bpmnXml,omitempty"`
}

// NamedElement is a BPMN element's id and name.
type NamedElement struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func toNamedElements(elements []bpmn.Element) (named []NamedElement) {
	for _, element := range elements {
		named = append(named, NamedElement(element))
	}
	return named
}

// ParseElements sets Elements and VersionTag from BpmnXML, for a process whose record may no longer exist. It changes
// nothing if BpmnXML is absent or invalid.
func (c *ProcessContent) ParseElements() {
	if parsed, err := bpmn.Parse([]byte(c.BpmnXML), c.BpmnProcessID); err == nil {
		c.Elements, c.VersionTag = toNamedElements(parsed.Elements), cmp.Or(c.VersionTag, parsed.VersionTag)
	}
}

func (p *Process) mergeFrom(document Document) {
	stored := document.(*Process)
	if p.FieldVersion == stored.FieldVersion {
		// A process of format 1, or one that was copied from Tasklist, lacks these fields.
		p.VersionTag, p.ResourceName = cmp.Or(p.VersionTag, stored.VersionTag), cmp.Or(p.ResourceName, stored.ResourceName)
		if p.Elements == nil {
			p.Elements = stored.Elements
		}
	}
	keepNewer(&p.ProcessContent, &p.FieldVersion, stored.ProcessContent, stored.FieldVersion)
	p.IsDeleted = p.IsDeleted || stored.IsDeleted
}

// Form is a deployed form, or one embedded in a process. It is merged like a Process.
type Form struct {
	Header
	FormContent
	IsDeleted    bool         `json:"isDeleted"`
	FieldVersion FieldVersion `json:"stamp"`
}

// FormContent is the field group that the deployment of a form sets.
type FormContent struct {
	BpmnID   string `json:"bpmnId"`
	Embedded bool   `json:"embedded"`
	// ProcessDefinitionID is set on an embedded form, and Version on a deployed one.
	ProcessDefinitionID string `json:"processDefinitionId,omitempty"`
	Version             int32  `json:"version,omitzero"`
	Schema              string `json:"schema"`
}

func (f *Form) mergeFrom(document Document) {
	stored := document.(*Form)
	keepNewer(&f.FormContent, &f.FieldVersion, stored.FormContent, stored.FieldVersion)
	f.IsDeleted = f.IsDeleted || stored.IsDeleted
}

// EmbeddedFormID returns the document ID of a form that is embedded in a process's BPMN file.
func EmbeddedFormID(processDefinitionID, formID string) string {
	return processDefinitionID + "_" + formID
}

// resourceValue is the value of a PROCESS or FORM record.
type resourceValue struct {
	BpmnProcessID        string `json:"bpmnProcessId"`
	ProcessDefinitionKey int64  `json:"processDefinitionKey"`
	FormID               string `json:"formId"`
	FormKey              int64  `json:"formKey"`
	Version              int32  `json:"version"`
	TenantID             string `json:"tenantId"`
	ResourceName         string `json:"resourceName"`
	VersionTag           string `json:"versionTag"`
	Resource             []byte `json:"resource"`
}

// newDefinitionHeader also returns the content's version, which is lower for a deletion because that may omit the resource.
func newDefinitionHeader(kind Kind, key int64, envelope *record.Envelope, value *resourceValue) (Header, FieldVersion, error) {
	key = cmp.Or(key, envelope.Key)
	if key <= 0 {
		return Header{}, FieldVersion{}, errors.New("the record has no key")
	}
	header := Header{Kind: kind, ID: formatKey(key), Key: key, TenantID: cmp.Or(value.TenantID, DefaultTenant)}
	if envelope.Intent == "DELETED" {
		return header, impliedVersion, nil
	}
	return header, initialVersion, nil
}

func (p Projector) projectProcess(envelope *record.Envelope, value *resourceValue, emit emitFunc) error {
	header, version, err := newDefinitionHeader(KindProcess, value.ProcessDefinitionKey, envelope, value)
	if err != nil {
		return err
	}
	process := &Process{Header: header, IsDeleted: envelope.Intent == "DELETED", FieldVersion: version}
	process.BpmnProcessID, process.Version = value.BpmnProcessID, value.Version
	process.VersionTag, process.ResourceName = value.VersionTag, value.ResourceName
	if process.IsDeleted {
		emit(process, false)
		return nil
	}
	parsed, err := bpmn.Parse(value.Resource, value.BpmnProcessID)
	if err != nil {
		return fmt.Errorf("BPMN: %w", err)
	}
	process.Name, process.StartedByForm, process.BpmnXML = parsed.Name, parsed.IsPublic, string(value.Resource)
	process.VersionTag = cmp.Or(process.VersionTag, parsed.VersionTag)
	process.FormKey, process.FormID = parsed.StartFormKey, parsed.StartFormID
	if process.FormKey != "" || process.FormID != "" {
		process.IsFormEmbedded = new(isEmbeddedFormKey(process.FormKey))
	}
	process.FlowNodes, process.Elements = toNamedElements(parsed.UserTasks), toNamedElements(parsed.Elements)
	emit(process, true)
	for _, form := range parsed.Forms {
		emit(&Form{
			Header:       Header{Kind: KindForm, ID: EmbeddedFormID(header.ID, form.ID), TenantID: header.TenantID},
			FormContent:  FormContent{BpmnID: form.ID, Embedded: true, ProcessDefinitionID: header.ID, Schema: form.Schema},
			FieldVersion: version,
		}, true)
	}
	return nil
}

func (p Projector) projectForm(envelope *record.Envelope, value *resourceValue, emit emitFunc) error {
	header, version, err := newDefinitionHeader(KindForm, value.FormKey, envelope, value)
	if err != nil {
		return err
	}
	isDeleted := envelope.Intent == "DELETED"
	emit(&Form{
		Header:       header,
		FormContent:  FormContent{BpmnID: value.FormID, Version: value.Version, Schema: string(value.Resource)},
		IsDeleted:    isDeleted,
		FieldVersion: version,
	}, !isDeleted)
	return nil
}
