// The BPMN model of a process definition, and its diagram.
import { html } from '../shell/view.js';
import { AsyncContent, EmptyState } from '../shell/components.js';
import { DiagramViewer, loadDiagramLibrary } from '../shell/diagram.js';
import { formatCount } from '../shell/format.js';
import { useAsyncValue } from '../shell/hooks.js';
import { getDefinitionXML } from './api.js';

const bpmnNamespace = 'http://www.omg.org/spec/BPMN/20100524/MODEL';
const flowNodePattern = /^(task|transaction|subProcess|callActivity)$|(Task|Event|Gateway|SubProcess)$/;

// parseElements returns the flow nodes by id.
function parseElements(xml) {
  const nodes = new DOMParser().parseFromString(xml, 'text/xml').getElementsByTagNameNS(bpmnNamespace, '*');
  return new Map([...nodes].filter((node) => flowNodePattern.test(node.localName)).map((node) => [
    node.id, { name: node.getAttribute('name') || node.id, isSubprocess: /subProcess|transaction/i.test(node.localName) },
  ]));
}

async function loadModel(key, signal) {
  const loadXML = getDefinitionXML(key, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
  const [xml] = await Promise.all([loadXML, loadDiagramLibrary()]);
  return { xml, elements: xml ? parseElements(xml) : new Map() };
}

// useModel loads the model of the process definition key. Its xml is null if the definition is not stored.
export const useModel = (key) => useAsyncValue((signal) => loadModel(key, signal), [key]);

export const getElementName = (model, elementId) => model.value?.elements.get(elementId)?.name ?? elementId;

// listElementOptions returns the options of a ParameterSelect for the parameter "element".
export function listElementOptions(router, model) {
  const ids = new Set(['', ...model.value?.elements.keys() ?? [], router.query.get('element') ?? '']);
  return [...ids].map((id) => ({ name: id, title: id ? getElementName(model, id) : 'All elements' }));
}

// buildCountLabels returns the diagram labels for the statistics of one element.
export const buildCountLabels = ({ active, incidents }) => [
  { count: active, title: 'Active', variant: 'active' }, { count: incidents, title: 'With an incident', variant: 'incident' },
].filter(({ count }) => count > 0).map(({ count, title, variant }) => ({ title, variant, text: `${variant === 'incident' ? '! ' : ''}${formatCount(count)}` }));

// ModelDiagram keeps the selected element in the parameter "element". A second click deselects it.
export function ModelDiagram({ router, model, annotations, children }) {
  const selectedId = router.query.get('element');
  function selectElement(elementId) {
    if (elementId || selectedId) router.navigate({ element: elementId === selectedId ? null : elementId, page: null });
  }
  return html`<div class="diagram-area"><${AsyncContent} result=${model}>${({ xml }) => (xml
    ? html`<${DiagramViewer} xml=${xml} focusId=${selectedId} onSelect=${selectElement}
        annotations=${selectedId ? [...annotations, { elementId: selectedId, marker: 'chosen' }] : annotations}>${children}<//>`
    : html`<${EmptyState} title="There is no diagram">The BPMN file of this process has not been imported.<//>`)}<//></div>`;
}
