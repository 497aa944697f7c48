// The commands that were sent through Tidemark for a process instance and its tasks.
import { html } from '../shell/view.js';
import { Badge } from '../shell/components.js';
import { useAsyncValue } from '../shell/hooks.js';
import { getAuditTrail, selectPage } from './api.js';
import { PagedContent, StateBadge, Table, getPaging, refreshIntervalMs } from './components.js';
import { formatConstant, formatTimestamp } from './format.js';

function describeOperation({ type, taskKey, targetKey, assignee, variableNames, retries }) {
  const task = html`<a href="./?${new URLSearchParams({ task: taskKey })}">task ${taskKey}</a>`;
  switch (type) {
    case 'ASSIGN': return html`Assign ${task}${assignee && ` to ${assignee}`}`;
    case 'UNASSIGN': case 'UPDATE': case 'COMPLETE': return html`${formatConstant(type)} ${task}`;
    case 'SET_VARIABLES': return `Set ${variableNames.join(', ')}`;
    case 'UPDATE_JOB_RETRIES': return `Set the retries of job ${targetKey} to ${retries}`;
    case 'RESOLVE_INCIDENT': return `Resolve incident ${targetKey}${retries ? `, after setting its job's retries to ${retries}` : ''}`;
    default: return formatConstant(type);
  }
}

export function AuditTrail({ router, instance: { processInstanceKey } }) {
  const paging = getPaging(router);
  const result = useAsyncValue((signal) => getAuditTrail(processInstanceKey, selectPage(paging.pageNumber), signal), [paging.pageNumber], refreshIntervalMs);
  return html`<${PagedContent} result=${result} paging=${paging} emptyTitle="No command was sent through Tidemark">${({ items }) => html`
    <${Table} headings=${['Command', 'User', 'Result', 'Time']}>
      ${items.map((operation) => html`<tr>
        <td class="wrap">${describeOperation(operation)}${operation.bulkActionId && html` <${Badge}>Bulk action<//>`}${operation.detail && html`<p class="hint">${operation.detail}</p>`}</td>
        <td class="wrap">${operation.user}</td>
        <td>${operation.outcome === 'UNKNOWN' ? html`<${Badge} variant="warning">Outcome unknown<//>` : html`<${StateBadge} item=${operation} />`}</td>
        <td>${formatTimestamp(operation.date)}</td>
      </tr>`)}
    <//>`}<//>`;
}
