// Open and overdue tasks by candidate group and by assignee.
import { html } from '../shell/view.js';
import { AsyncContent } from '../shell/components.js';
import { formatCount } from '../shell/format.js';
import { useAsyncValue } from '../shell/hooks.js';
import { request } from '../shell/request.js';
import { BulkActionList } from '../bulk/actions.js';
import { slicePage } from '../processes/api.js';
import { PagedContent, Table, ViewLink, getPaging, refreshIntervalMs } from '../processes/components.js';

function Totals({ router, workload: { total, unassigned } }) {
  const renderTotal = (count, label, parameters, className = '') => html`<${ViewLink} class="card" router=${router} parameters=${parameters}>
    <b class=${className}>${formatCount(count)}</b> <span class="muted">${label}</span><//>`;
  return html`<div class="totals">
    ${renderTotal(total.openCount, 'Open', { tasks: 'open' })}
    ${renderTotal(total.overdueCount, 'Overdue', { tasks: 'overdue' }, total.overdueCount > 0 ? 'error-text' : '')}
    ${renderTotal(unassigned.openCount, 'Unassigned', { tasks: 'open', without: 'assignee' })}
  </div>`;
}

// CountTable has a row for each of named, and one for the tasks that have no value of dimension.
function CountTable({ router, dimension, heading, named, unnamed, unnamedLabel }) {
  const paging = getPaging(router, `${dimension}Page`);
  const rows = unnamed.openCount > 0 ? [unnamed, ...named] : named;
  const maxCount = Math.max(unnamed.openCount, named[0]?.openCount ?? 1);
  const result = { value: slicePage(rows, paging.pageNumber) };
  function renderRow(row) {
    const { name, openCount, overdueCount } = row;
    const filter = row === unnamed ? { without: dimension } : { [dimension]: name };
    return html`<tr>
      <td class="wrap"><${ViewLink} router=${router} parameters=${{ tasks: 'open', ...filter }}>${row === unnamed ? html`<em>${unnamedLabel}</em>` : name}<//></td>
      <td class="optional bar-cell"><div class="bar">
        <i class="incident" style=${{ width: `${100 * overdueCount / maxCount}%` }} /><i style=${{ width: `${100 * (openCount - overdueCount) / maxCount}%` }} />
      </div></td>
      <td class="number">${formatCount(openCount)}</td>
      <td class="number">${overdueCount > 0
        ? html`<${ViewLink} class="error-text" router=${router} parameters=${{ tasks: 'overdue', ...filter }}>${formatCount(overdueCount)}<//>`
        : html`<span class="muted">0</span>`}</td>
    </tr>`;
  }
  return html`<section class="card" aria-label="Tasks by ${dimension}"><h2>Tasks by ${dimension}</h2>
    <${PagedContent} result=${result} paging=${paging} emptyTitle="No task is open">${({ items }) => html`
      <${Table} headings=${[heading, '~Share', '#Open', '#Overdue']}>${items.map(renderRow)}<//>`}<//>
  </section>`;
}

export function Workload({ router }) {
  const result = useAsyncValue((signal) => request('GET', 'api/supervisor/workload', { signal }), [], refreshIntervalMs);
  return html`<h1>Team</h1>
    <${AsyncContent} result=${result}>${(workload) => html`
      <${Totals} router=${router} workload=${workload} />
      ${workload.isTruncated && html`<p class="notice warning">Only the groups and assignees with the most open tasks are listed.</p>`}
      <div class="columns">
        <${CountTable} router=${router} dimension="group" heading="Candidate group" named=${workload.groups} unnamed=${workload.withoutGroup} unnamedLabel="No group" />
        <${CountTable} router=${router} dimension="assignee" heading="Assignee" named=${workload.assignees} unnamed=${workload.unassigned} unnamedLabel="Unassigned" />
      </div>
      <${BulkActionList} router=${router} role="supervisor" />`}<//>`;
}
