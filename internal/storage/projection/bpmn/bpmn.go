// Package bpmn reads names and forms from the BPMN file of a deployed process.
package bpmn

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
)

const (
	// MaxBytes is the maximum file size. Zeebe's default limit for a deployment is 4 MB.
	MaxBytes = 32 << 20
	// MaxDepth is the maximum nesting depth of XML elements. Real models have fewer than 20 levels.
	MaxDepth = 256

	modelNamespace = "http://www.omg.org/spec/BPMN/20100524/MODEL"
	zeebeNamespace = "http://camunda.org/schema/zeebe/1.0"
)

// ErrProcessNotFound means that the file is valid but has no process with the requested id.
var ErrProcessNotFound = errors.New("process is not in the BPMN file")

// The namespace matters: <zeebe:userTask/> is a child of <bpmn:userTask> and is not a task.
var (
	processTag        = xml.Name{Space: modelNamespace, Local: "process"}
	userTaskTag       = xml.Name{Space: modelNamespace, Local: "userTask"}
	startEventTag     = xml.Name{Space: modelNamespace, Local: "startEvent"}
	userTaskFormTag   = xml.Name{Space: zeebeNamespace, Local: "userTaskForm"}
	formDefinitionTag = xml.Name{Space: zeebeNamespace, Local: "formDefinition"}
	propertyTag       = xml.Name{Space: zeebeNamespace, Local: "property"}
	versionTagTag     = xml.Name{Space: zeebeNamespace, Local: "versionTag"}
)

// flowNodeSuffixes end the tags of BPMN's activities, events and gateways, in lower case.
var flowNodeSuffixes = []string{"task", "subprocess", "callactivity", "transaction", "event", "gateway"}

func isFlowNode(tag xml.Name) bool {
	local := strings.ToLower(tag.Local)
	return tag.Space == modelNamespace && slices.ContainsFunc(flowNodeSuffixes, func(suffix string) bool { return strings.HasSuffix(local, suffix) })
}

// Process contains the names and forms of one process of a BPMN file.
type Process struct {
	Name, VersionTag string
	// UserTasks are the user tasks that have a name, at any depth, in file order.
	UserTasks []Element
	// Elements are the flow nodes of any type that have a name, at any depth, in file order.
	Elements []Element
	// Forms are the forms embedded in the process.
	Forms []Form
	// StartFormKey identifies an embedded or custom start form, and StartFormID a linked one.
	StartFormKey, StartFormID string
	// IsPublic reports publicAccess=true on a start event of the process itself, not of a sub-process.
	IsPublic bool
}

// Element is a flow node's id and name.
type Element struct{ ID, Name string }

// Form is an embedded form. Schema is its text as written, which need not be valid JSON.
type Form struct{ ID, Schema string }

// Parse reads the process with the given id and ignores the file's other processes.
// It rejects entity declarations and files that exceed MaxBytes or MaxDepth, and runs in linear time.
func Parse(file []byte, processID string) (Process, error) {
	if len(file) > MaxBytes {
		return Process{}, fmt.Errorf("BPMN file has %d bytes; the limit is %d", len(file), MaxBytes)
	}
	p := parser{decoder: xml.NewDecoder(bytes.NewReader(file))}
	p.decoder.CharsetReader = charset.NewReaderLabel
	for {
		token, err := p.readToken()
		if errors.Is(err, io.EOF) {
			return Process{}, fmt.Errorf("%q: %w", processID, ErrProcessNotFound)
		}
		if err != nil {
			return Process{}, fmt.Errorf("read BPMN: %w", err)
		}
		if start, ok := token.(xml.StartElement); ok && start.Name == processTag && getAttribute(start, "id") == processID {
			p.process.Name = getAttribute(start, "name")
			if err := p.readProcess(); err != nil {
				return Process{}, fmt.Errorf("read BPMN: %w", err)
			}
			return p.process, nil
		}
	}
}

type parser struct {
	decoder *xml.Decoder
	depth   int
	process Process
}

// readToken enforces the limits. All tokens must be read through it.
func (p *parser) readToken() (xml.Token, error) {
	token, err := p.decoder.Token()
	switch token := token.(type) {
	case xml.StartElement:
		p.depth++
		if p.depth > MaxDepth {
			return nil, fmt.Errorf("elements are nested deeper than %d", MaxDepth)
		}
	case xml.EndElement:
		p.depth--
	case xml.Directive:
		if bytes.Contains(token, []byte("<!ENTITY")) {
			return nil, errors.New("DTD entities are not allowed")
		}
	}
	return token, err
}

// walkElement consumes the element whose start tag was just read, and calls visit with each token inside it.
func (p *parser) walkElement(visit func(xml.Token) error) error {
	depth := p.depth
	for {
		token, err := p.readToken()
		if err != nil || p.depth < depth {
			return err
		}
		if err := visit(token); err != nil {
			return err
		}
	}
}

func (p *parser) readProcess() error {
	childDepth := p.depth + 1
	return p.walkElement(func(token xml.Token) error {
		start, _ := token.(xml.StartElement)
		if element := (Element{getAttribute(start, "id"), getAttribute(start, "name")}); element.Name != "" && isFlowNode(start.Name) {
			p.process.Elements = append(p.process.Elements, element)
			if start.Name == userTaskTag {
				p.process.UserTasks = append(p.process.UserTasks, element)
			}
		}
		switch {
		case start.Name == versionTagTag && p.depth == childDepth+1:
			p.process.VersionTag = getAttribute(start, "value")
		case start.Name == userTaskFormTag:
			return p.readForm(getAttribute(start, "id"))
		case start.Name == startEventTag && p.depth == childDepth:
			return p.readStartEvent()
		}
		return nil
	})
}

func (p *parser) readForm(id string) error {
	var schema strings.Builder
	err := p.walkElement(func(token xml.Token) error {
		text, _ := token.(xml.CharData)
		schema.Write(text)
		return nil
	})
	p.process.Forms = append(p.process.Forms, Form{id, schema.String()})
	return err
}

// readStartEvent keeps the first start form of the process.
func (p *parser) readStartEvent() error {
	return p.walkElement(func(token xml.Token) error {
		start, _ := token.(xml.StartElement)
		switch {
		case start.Name == formDefinitionTag && p.process.StartFormKey == "" && p.process.StartFormID == "":
			p.process.StartFormKey, p.process.StartFormID = getAttribute(start, "formKey"), getAttribute(start, "formId")
		case start.Name == propertyTag && getAttribute(start, "name") == "publicAccess" && getAttribute(start, "value") == "true":
			p.process.IsPublic = true
		}
		return nil
	})
}

// getAttribute ignores attributes with a namespace prefix, so that a vendor's x:name does not match name.
func getAttribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name == (xml.Name{Local: name}) {
			return attr.Value
		}
	}
	return ""
}
