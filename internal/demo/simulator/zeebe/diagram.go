package zeebe

import (
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
)

const definitionsTag = `<?xml version="1.0" encoding="UTF-8"?>
<bpmn:definitions xmlns:bpmn="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:bpmndi="http://www.omg.org/spec/BPMN/20100524/DI"` +
	` xmlns:dc="http://www.omg.org/spec/DD/20100524/DC" xmlns:di="http://www.omg.org/spec/DD/20100524/DI"` +
	` xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:zeebe="http://camunda.org/schema/zeebe/1.0"` +
	` id="definitions" targetNamespace="http://bpmn.io/schema/bpmn">`

// The diagram is one row of shapes centred on centerY. All values are in pixels.
const (
	centerY      = 200
	defaultFlowY = 110
	shapeSpacing = 50
)

var xmlTagByType = map[string]string{
	typeProcess: "process", typeSubProcess: "subProcess", typeCallActivity: "callActivity", typeUserTask: "userTask",
	typeServiceTask: "serviceTask", typeGateway: "exclusiveGateway", typeStartEvent: "startEvent", typeEndEvent: "endEvent",
	typeManualTask: "manualTask",
}

// xmlBuilder builds XML a line at a time, escaping every string argument.
type xmlBuilder struct{ strings.Builder }

func (xml *xmlBuilder) writeLine(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = html.EscapeString(text)
		}
	}
	fmt.Fprintf(xml, format+"\n", args...)
}

// formatAttribute returns an attribute with its leading space, or nothing for an empty value.
func formatAttribute(name, value string) escapedAttributes {
	if value == "" {
		return ""
	}
	return escapedAttributes(" " + name + `="` + html.EscapeString(value) + `"`)
}

// escapedAttributes is XML that writeLine does not escape again.
type escapedAttributes string

// buildBPMN returns the process as a BPMN file with its diagram.
func buildBPMN(process *node) []byte {
	var xml xmlBuilder
	xml.writeLine(definitionsTag)
	xml.writeElement(process, nil)
	xml.writeLine(`<bpmndi:BPMNDiagram id="diagram"><bpmndi:BPMNPlane id="plane" bpmnElement="%s">`, process.id)
	xml.writeLayout(process, 100)
	xml.writeLine(`</bpmndi:BPMNPlane></bpmndi:BPMNDiagram></bpmn:definitions>`)
	return []byte(xml.String())
}

func (xml *xmlBuilder) writeElement(n, parent *node) {
	attributes := formatAttribute("name", n.name)
	if parent == nil {
		attributes += formatAttribute("isExecutable", "true")
	} else if n.defaultTargetID != "" {
		attributes += formatAttribute("default", formatFlowID(n, parent.listSuccessors(n)[1]))
	}
	xml.writeLine(`<bpmn:%s id="%s"%s>`, xmlTagByType[n.kind], n.id, attributes)
	if extensions := buildExtensions(n); extensions != "" {
		xml.WriteString("<bpmn:extensionElements>\n" + extensions + "</bpmn:extensionElements>\n")
	}
	if parent != nil {
		xml.writeFlowReferences(n, parent)
	}
	if n.multiInstanceAssignees != nil {
		xml.writeLine(`<bpmn:multiInstanceLoopCharacteristics><bpmn:extensionElements>`)
		xml.writeLine(`<zeebe:loopCharacteristics inputCollection="=%s" inputElement="reviewer"/>`, formatJSON(n.multiInstanceAssignees))
		xml.writeLine(`</bpmn:extensionElements></bpmn:multiInstanceLoopCharacteristics>`)
	}
	for _, child := range n.children {
		xml.writeElement(child, n)
		for i, target := range n.listSuccessors(child) {
			xml.writeLine(`<bpmn:sequenceFlow id="%s" sourceRef="%s" targetRef="%s">`, formatFlowID(child, target), child.id, target.id)
			if child.defaultTargetID != "" && i == 0 {
				xml.writeLine(`<bpmn:conditionExpression xsi:type="bpmn:tFormalExpression">=amount &gt; %d</bpmn:conditionExpression>`, largeAmount)
			}
			xml.writeLine(`</bpmn:sequenceFlow>`)
		}
	}
	xml.writeLine(`</bpmn:%s>`, xmlTagByType[n.kind])
}

func (xml *xmlBuilder) writeFlowReferences(n, parent *node) {
	for _, source := range parent.children {
		if slices.Contains(parent.listSuccessors(source), n) {
			xml.writeLine(`<bpmn:incoming>%s</bpmn:incoming>`, formatFlowID(source, n))
		}
	}
	for _, target := range parent.listSuccessors(n) {
		xml.writeLine(`<bpmn:outgoing>%s</bpmn:outgoing>`, formatFlowID(n, target))
	}
}

func buildExtensions(n *node) string {
	var xml xmlBuilder
	switch n.kind {
	case typeProcess:
		for _, task := range n.listNodes() {
			if task.embedsForm() {
				xml.writeLine(`<zeebe:userTaskForm id="%s">%s</zeebe:userTaskForm>`, task.form.id, task.form.buildSchema())
			}
		}
	case typeServiceTask:
		xml.writeLine(`<zeebe:taskDefinition type="%s"/>`, n.id)
	case typeCallActivity:
		xml.writeLine(`<zeebe:calledElement processId="%s" propagateAllChildVariables="false"/>`, n.calledProcessID)
	case typeSubProcess:
		xml.writeLine(`<zeebe:ioMapping>`)
		for _, name := range slices.Sorted(maps.Keys(n.inputs)) {
			xml.writeLine(`<zeebe:input source="=%s" target="%s"/>`, string(n.inputs[name]), name)
		}
		xml.writeLine(`</zeebe:ioMapping>`)
	case typeStartEvent:
		xml.writeFormDefinition(n)
	case typeUserTask:
		xml.writeUserTaskExtensions(n)
	}
	return xml.String()
}

func (xml *xmlBuilder) writeUserTaskExtensions(n *node) {
	if n.native {
		xml.writeLine(`<zeebe:userTask/>`)
	}
	assignee := n.assignee
	if n.multiInstanceAssignees != nil {
		assignee = "=reviewer"
	}
	xml.writeLine(`<zeebe:assignmentDefinition%s/>`, formatAttribute("assignee", assignee)+
		formatAttribute("candidateGroups", strings.Join(n.groups, ","))+formatAttribute("candidateUsers", strings.Join(n.users, ",")))
	xml.writeFormDefinition(n)
	if n.dueDays > 0 {
		xml.writeLine(`<zeebe:taskSchedule dueDate="%s" followUpDate="%s"/>`,
			fmt.Sprintf(`=now() + duration("P%dD")`, n.dueDays), fmt.Sprintf(`=now() + duration("PT%dH")`, followUpHours))
	}
	if n.priority > 0 {
		xml.writeLine(`<zeebe:priorityDefinition priority="%d"/>`, n.priority)
	}
}

func (xml *xmlBuilder) writeFormDefinition(n *node) {
	if n.embedsForm() {
		xml.writeLine(`<zeebe:formDefinition formKey="%s"/>`, n.embeddedFormKey())
	} else if n.form != nil {
		xml.writeLine(`<zeebe:formDefinition formId="%s"/>`, n.form.id)
	}
}

func (n *node) computeSize() (width, height int) {
	switch n.kind {
	case typeStartEvent, typeEndEvent:
		return 36, 36
	case typeGateway:
		return 50, 50
	case typeSubProcess:
		width = shapeSpacing
		for _, child := range n.children {
			childWidth, _ := child.computeSize()
			width += childWidth + shapeSpacing
		}
		return width, 160
	default:
		return 100, 80
	}
}

// writeLayout draws parent's children from left to right, starting at x. A gateway's default flow is routed above them.
func (xml *xmlBuilder) writeLayout(parent *node, x int) {
	leftEdges := map[*node]int{}
	for _, n := range parent.children {
		width, height := n.computeSize()
		var attributes escapedAttributes
		switch n.kind {
		case typeSubProcess:
			attributes = formatAttribute("isExpanded", "true")
		case typeGateway:
			attributes = formatAttribute("isMarkerVisible", "true")
		}
		xml.writeLine(`<bpmndi:BPMNShape id="%s_di" bpmnElement="%[1]s"%s><dc:Bounds x="%d" y="%d" width="%d" height="%d"/></bpmndi:BPMNShape>`,
			n.id, attributes, x, centerY-height/2, width, height)
		xml.writeLayout(n, x+shapeSpacing)
		leftEdges[n] = x
		x += width + shapeSpacing
	}
	for _, n := range parent.children {
		width, height := n.computeSize()
		for i, target := range parent.listSuccessors(n) {
			points := [][2]int{{leftEdges[n] + width, centerY}, {leftEdges[target], centerY}}
			if i > 0 {
				from, to, top := leftEdges[n]+width/2, leftEdges[target]+width/2, centerY-height/2
				points = [][2]int{{from, top}, {from, defaultFlowY}, {to, defaultFlowY}, {to, top}}
			}
			xml.writeLine(`<bpmndi:BPMNEdge id="%s_di" bpmnElement="%[1]s">`, formatFlowID(n, target))
			for _, point := range points {
				xml.writeLine(`<di:waypoint x="%d" y="%d"/>`, point[0], point[1])
			}
			xml.writeLine(`</bpmndi:BPMNEdge>`)
		}
	}
}
