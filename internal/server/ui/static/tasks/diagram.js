// Renders the task's process, and highlights the task.
import { html } from '../shell/view.js';
import { useAsyncValue } from '../shell/hooks.js';
import { AsyncContent } from '../shell/components.js';
import { DiagramViewer, loadDiagramLibrary } from '../shell/diagram.js';
import { getDiagram } from './api.js';

export function Diagram({ task }) {
  const diagram = useAsyncValue(async (signal) => (await Promise.all([getDiagram(task.id, signal), loadDiagramLibrary()]))[0], [task.id]);
  return html`<${AsyncContent} result=${diagram}>${({ bpmnXml, taskDefinitionId, bpmnProcessId, version }) => html`
    <${DiagramViewer} xml=${bpmnXml} focusId=${taskDefinitionId} annotations=${[{ elementId: taskDefinitionId, marker: 'current' }]}>
      ${bpmnProcessId}, version ${version}
    <//>`}<//>`;
}
