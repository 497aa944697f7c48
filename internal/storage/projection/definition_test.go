package projection_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

func TestParseElements_ReadsVersionTagOfOwnProcess(t *testing.T) {
	const file = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:zeebe="http://camunda.org/schema/zeebe/1.0">
		<process id="untagged"/>
		<process id="tagged"><extensionElements><zeebe:versionTag value="2.1"/></extensionElements></process>
	</definitions>`
	for processID, expected := range map[string]string{"untagged": "", "tagged": "2.1"} {
		content := projection.ProcessContent{BpmnProcessID: processID, BpmnXML: file}
		content.ParseElements()
		assert.Equal(t, expected, content.VersionTag, processID)
	}
}
