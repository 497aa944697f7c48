// The user tasks of a process instance.
import { html } from '../shell/view.js';
import { useAsyncValue } from '../shell/hooks.js';
import { buildSort, search, selectPage } from './api.js';
import { PagedContent, StateBadge, Table, getPaging, refreshIntervalMs } from './components.js';
import { formatTimestamp } from './format.js';

export function Tasks({ router, instance: { processInstanceKey } }) {
  const paging = getPaging(router);
  const body = { filter: { processInstanceKey }, sort: buildSort('creationDate'), page: selectPage(paging.pageNumber) };
  const result = useAsyncValue((signal) => search('user-tasks', body, signal), [body], refreshIntervalMs);
  return html`<${PagedContent} result=${result} paging=${paging} emptyTitle="This instance has no task that you may see">${({ items }) => html`
    <${Table} headings=${['Task', 'State', 'Assignee', '~Candidates', '~Created', '~Due']}>
      ${items.map((task) => html`<tr key=${task.userTaskKey}>
        <td class="wrap"><a href="./?${new URLSearchParams({ task: task.userTaskKey })}">${task.name ?? task.elementId}</a></td>
        <td><${StateBadge} item=${task} /></td>
        <td class="wrap">${task.assignee ?? html`<span class="muted">Unassigned</span>`}</td>
        <td class="wrap optional">${[...task.candidateGroups, ...task.candidateUsers].join(', ')}</td>
        <td class="optional">${formatTimestamp(task.creationDate)}</td>
        <td class="optional">${formatTimestamp(task.dueDate)}</td>
      </tr>`)}
    <//>`}<//>`;
}
