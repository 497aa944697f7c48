// One process instance.
import { html } from '../shell/view.js';
import { AsyncContent, ErrorNotice, PropertyList } from '../shell/components.js';
import { formatCount } from '../shell/format.js';
import { useAsyncValue } from '../shell/hooks.js';
import { defaultTenant } from '../shell/settings.js';
import { countInstanceElements, getInstance, getSequenceFlows } from './api.js';
import { AuditTrail } from './audit-trail.js';
import { CallTree } from './call-tree.js';
import { CancelButton, CommandStatus, useCommands } from './commands.js';
import { Breadcrumbs, StateBadge, Tabs, ViewLink, getOption, refreshIntervalMs } from './components.js';
import { formatElapsedTime, formatProcessName, formatTimestamp } from './format.js';
import { Incidents } from './incidents.js';
import { ModelDiagram, buildCountLabels, useModel } from './model.js';
import { Tasks } from './tasks.js';
import { Timeline } from './timeline.js';
import { Variables } from './variables.js';

const tabs = [
  { name: '', title: 'Timeline', Content: Timeline }, { name: 'variables', title: 'Variables', Content: Variables }, { name: 'tasks', title: 'Tasks', Content: Tasks },
  { name: 'calls', title: 'Call tree', Content: CallTree }, { name: 'audit', title: 'Audit trail', Content: AuditTrail },
];

function annotateElement(statistics) {
  const { elementId, active, incidents, completed } = statistics;
  const labels = buildCountLabels(statistics);
  if (completed > 1) labels.push({ text: `✓ ${formatCount(completed)}`, title: 'Completed', variant: 'completed' });
  return { elementId, labels, marker: (incidents && 'failed') || (active && 'current') || (completed && 'taken') || 'cancelled' };
}

async function loadAnnotations(key, signal) {
  const [elements, flows] = await Promise.all([countInstanceElements(key, signal), getSequenceFlows(key, signal)]);
  return [...elements.items.map(annotateElement), ...flows.items.map(({ elementId }) => ({ elementId, marker: 'taken' }))];
}

function InstanceDetails({ router, instance, commands }) {
  const { processInstanceKey: key, processDefinitionKey, parentProcessInstanceKey: parentKey } = instance;
  const model = useModel(processDefinitionKey);
  const annotations = useAsyncValue((signal) => loadAnnotations(key, signal), [key], refreshIntervalMs);
  const { Content, title } = getOption(router, 'tab', tabs);
  return html`<header>
      <div>
        <${Breadcrumbs} router=${router}>
          <${ViewLink} router=${router} parameters=${{ process: processDefinitionKey }}>Version ${instance.processDefinitionVersion} of ${instance.processDefinitionId}<//>
        <//>
        <h1>${formatProcessName(instance)} <${StateBadge} item=${instance} /></h1>
      </div>
      <${PropertyList} entries=${[
        ['Instance', key], ['Business id', instance.businessId], ['Tenant', instance.tenantId !== defaultTenant && instance.tenantId],
        ['Called by', parentKey && html`<${ViewLink} router=${router} parameters=${{ instance: parentKey }}>${parentKey}<//>`],
        ['Started', formatTimestamp(instance.startDate)], ['Ended', formatTimestamp(instance.endDate)], ['Duration', formatElapsedTime(instance)],
      ]} />
      <${CancelButton} instance=${instance} commands=${commands} />
    </header>
    <${CommandStatus} commands=${commands} />
    ${instance.hasIncident && html`<${Incidents} router=${router} instance=${instance} model=${model} commands=${commands} />`}
    <${ErrorNotice} error=${annotations.error} onRetry=${annotations.reload} />
    <${ModelDiagram} router=${router} model=${model} annotations=${annotations.value ?? []}>
      <span class="legend"><i class="taken">Path taken</i><i class="current">Active</i><i class="failed">Incident</i></span>
    <//>
    <section class="card" aria-label=${title}>
      <${Tabs} router=${router} tabs=${tabs} />
      <${Content} router=${router} instance=${instance} model=${model} />
    </section>`;
}

export function InstanceView({ router, id }) {
  const result = useAsyncValue((signal) => getInstance(id, signal), [id], refreshIntervalMs);
  const commands = useCommands();
  return html`${!result.value && html`<${Breadcrumbs} router=${router} />`}
    <${AsyncContent} result=${result}>${(instance) => html`<${InstanceDetails} router=${router} instance=${instance} commands=${commands} />`}<//>`;
}
