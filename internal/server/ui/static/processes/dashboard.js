// The dashboard: running instances by process, and incidents by error message.
import { html } from '../shell/view.js';
import { AsyncContent } from '../shell/components.js';
import { formatCount } from '../shell/format.js';
import { useAsyncValue } from '../shell/hooks.js';
import { BulkActionList } from '../bulk/actions.js';
import { RetryAllButton } from '../bulk/retry.js';
import { allItems, buildSort, getStatistics, search, selectPage, slicePage } from './api.js';
import { Breadcrumbs, PagedContent, Table, ViewLink, getPaging, refreshIntervalMs } from './components.js';
import { formatProcessName } from './format.js';
import { InstanceList } from './instance-list.js';

// loadVersions returns each version with a running instance, and the latest version of every process. Most incidents come first.
async function loadVersions(signal) {
  const [running, latest] = await Promise.all([
    getStatistics('process-definitions', 'process-instances-by-version', { page: allItems }, signal),
    search('process-definitions', { filter: { isLatestVersion: true }, page: allItems }, signal),
  ]);
  const versions = new Map([...latest.items, ...running.items].map((item) => {
    const incidentCount = item.activeInstancesWithIncidentCount ?? 0;
    return [item.processDefinitionKey, {
      key: item.processDefinitionKey, name: formatProcessName(item), version: item.processDefinitionVersion ?? item.version, tenantId: item.tenantId,
      incidentCount, runningCount: incidentCount + (item.activeInstancesWithoutIncidentCount ?? 0),
    }];
  }));
  return [...versions.values()].toSorted((a, b) => b.incidentCount - a.incidentCount || b.runningCount - a.runningCount || a.name.localeCompare(b.name));
}

function Totals({ versions }) {
  const sumField = (field) => versions.reduce((sum, version) => sum + version[field], 0);
  return html`<div class="totals">
    <p class="card"><b>${formatCount(sumField('runningCount'))}</b> <span class="muted">Running instances</span></p>
    <p class="card"><b class=${sumField('incidentCount') > 0 ? 'error-text' : ''}>${formatCount(sumField('incidentCount'))}</b> <span class="muted">With an incident</span></p>
  </div>`;
}

function VersionTable({ router, versions }) {
  const paging = getPaging(router);
  const maxCount = Math.max(1, ...versions.map((version) => version.runningCount));
  const hasTenants = versions.some((version) => version.tenantId !== versions[0].tenantId);
  const result = { value: slicePage(versions, paging.pageNumber) };
  return html`<${PagedContent} result=${result} paging=${paging} emptyTitle="No process has been imported">${({ items }) => html`
    <${Table} headings=${['Process', '~Share', '#Running', '#Incidents']}>
      ${items.map(({ key, name, version, tenantId, runningCount, incidentCount }) => html`<tr key=${key}>
        <td class="wrap"><${ViewLink} router=${router} parameters=${{ process: key }}>${name}<//> <span class="muted">v${version}${hasTenants && ` · ${tenantId}`}</span></td>
        <td class="optional bar-cell"><div class="bar">
          <i class="incident" style=${{ width: `${100 * incidentCount / maxCount}%` }} /><i style=${{ width: `${100 * (runningCount - incidentCount) / maxCount}%` }} />
        </div></td>
        <td class="number">${formatCount(runningCount)}</td>
        <td class="number">${incidentCount > 0
          ? html`<${ViewLink} class="error-text" router=${router} parameters=${{ process: key, state: 'incident' }}>${formatCount(incidentCount)}<//>`
          : html`<span class="muted">0</span>`}</td>
      </tr>`)}
    <//>`}<//>`;
}

const countErrors = (page, signal) => getStatistics('incidents', 'process-instances-by-error', { sort: buildSort('-activeInstancesWithErrorCount'), page }, signal);

function ErrorTable({ router }) {
  const paging = getPaging(router, 'errorPage');
  const result = useAsyncValue((signal) => countErrors(selectPage(paging.pageNumber), signal), [paging.pageNumber], refreshIntervalMs);
  return html`<${PagedContent} result=${result} paging=${paging} emptyTitle="There is no open incident">${({ items }) => html`
    <${Table} headings=${['Error message', '#Instances']}>
      ${items.map((error) => html`<tr key=${error.errorHashCode}>
        <td class="wrap"><${ViewLink} class="clamped" router=${router} parameters=${{ error: String(error.errorHashCode) }}>${error.errorMessage || 'No message'}<//></td>
        <td class="number">${formatCount(error.activeInstancesWithErrorCount)}</td>
      </tr>`)}
    <//>`}<//>`;
}

export function Dashboard({ router }) {
  const versions = useAsyncValue(loadVersions, [], refreshIntervalMs);
  return html`<h1>Processes</h1>
    ${versions.value && html`<${Totals} versions=${versions.value} />`}
    <div class="columns">
      <section class="card" aria-label="Instances by process"><h2>Instances by process</h2>
        <${AsyncContent} result=${versions}>${(value) => html`<${VersionTable} router=${router} versions=${value} />`}<//>
      </section>
      <section class="card" aria-label="Incidents by error message"><h2>Incidents by error message</h2><${ErrorTable} router=${router} /></section>
    </div>
    <${BulkActionList} router=${router} role="operator" />`;
}

// ErrorView lists the instances with an open incident whose message has the hash code id.
export function ErrorView({ router, id }) {
  const errors = useAsyncValue((signal) => countErrors(allItems, signal), []);
  const message = errors.value?.items.find((error) => String(error.errorHashCode) === id)?.errorMessage;
  return html`<header>
      <div><${Breadcrumbs} router=${router} /><h1>Instances with this error</h1></div>
      <${RetryAllButton} router=${router} filter=${{ errorHashCode: id }} />
    </header>
    ${message && html`<pre class="notice error message" tabindex="0">${message}</pre>`}
    <section class="card" aria-label="Instances"><${InstanceList} router=${router} filter=${{ state: 'ACTIVE', incidentErrorHashCode: Number(id) }} /></section>`;
}
