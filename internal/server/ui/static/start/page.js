// The page that starts a process. The query string selects the view:
//   start?q=TEXT                        the processes whose name contains TEXT
//   start?process=ID&tenant=TENANT      the start form or the variable editor
//   start?process=ID&instance=KEY       a started instance, until its first task opens
import { html } from '../shell/view.js';
import { useAsyncValue } from '../shell/hooks.js';
import { AsyncContent, Badge, EmptyState } from '../shell/components.js';
import { useRouter } from '../shell/router.js';
import { defaultTenant, user } from '../shell/settings.js';
import { listProcesses } from '../tasks/api.js';
import { StartEditor } from './editor.js';
import { StartedInstance } from './started.js';

const getName = (process) => process.name ?? process.bpmnProcessId;
const describeVersion = ({ version, tenantId }) => `Version ${version}${tenantId === defaultTenant ? '' : ` · Tenant ${tenantId}`}`;

function ProcessList({ router, processes }) {
  if (processes.length === 0) return html`<${EmptyState} title="No process is deployed">A process appears here once its deployment is imported.<//>`;
  const text = router.query.get('q') ?? '';
  const matches = processes.filter((process) => `${getName(process)}\n${process.bpmnProcessId}`.toLowerCase().includes(text.trim().toLowerCase()));
  return html`
    <input type="search" aria-label="Filter by name" placeholder="Filter by name" value=${text}
      onInput=${(event) => router.navigate({ q: event.target.value }, { replace: true })} />
    ${matches.length === 0 && html`<${EmptyState} title="No process matches">Try a part of its name.<//>`}
    <ul class="process-choices">${matches.map((process) => html`<li key=${process.id}>
      <a class="card" ...${router.getLinkProps({ process: process.bpmnProcessId, tenant: process.tenantId === defaultTenant ? null : process.tenantId })}>
        <strong>${getName(process)}</strong>
        <span class="muted">${describeVersion(process)} ${process.startEventFormId && html`<${Badge} variant="accent">Start form<//>`}</span>
      </a>
    </li>`)}</ul>`;
}

function SelectedProcess({ router, processes }) {
  const [id, tenantId, instanceKey] = [router.query.get('process'), router.query.get('tenant') ?? defaultTenant, router.query.get('instance')];
  const process = processes.find((candidate) => candidate.bpmnProcessId === id && candidate.tenantId === tenantId);
  if (!process) return html`<${EmptyState} title="This process cannot be started">“${id}” is not deployed in your tenants.<//>`;
  // Replacing the history entry keeps the Back button from returning to the submitted form.
  const handleStarted = (key) => router.navigate({ process: id, tenant: tenantId === defaultTenant ? null : tenantId, instance: key }, { replace: true });
  return html`
    <header><h1>${getName(process)}</h1><p class="muted">${describeVersion(process)}</p></header>
    ${instanceKey
      ? html`<${StartedInstance} instanceKey=${instanceKey} />`
      : html`<${StartEditor} key=${process.id} process=${process} onStarted=${handleStarted} />`}`;
}

function Processes() {
  const router = useRouter();
  const result = useAsyncValue(listProcesses, []);
  const isSelected = router.query.has('process');
  return html`
    ${isSelected
      ? html`<a class="parent-link" ...${router.getLinkProps({ process: null, tenant: null, instance: null })}>← All processes</a>`
      : html`<a class="parent-link" href="./">← Tasks</a><h1>Start a process</h1>`}
    <${AsyncContent} result=${result}>${(processes) => html`<${isSelected ? SelectedProcess : ProcessList} router=${router} processes=${processes} />`}<//>`;
}

export const Page = () => html`<main class="start"><div>
  ${user.canWrite ? html`<${Processes} />` : html`<${EmptyState} title="Your account is read-only">Starting a process requires write permission.<//>`}
</div></main>`;
