// The bulk actions that have not ended.
import { html } from '../shell/view.js';
import { formatCount } from '../shell/format.js';
import { settings } from '../shell/settings.js';
import { LastError, StateBadge, TemporalLink } from './job.js';
import { formatIfKnown } from './unknown.js';

const actionTypes = {
  REASSIGN_TASKS: { title: 'Reassign tasks', page: 'team', canOpen: settings.supervisor },
  RETRY_INCIDENTS: { title: 'Retry incidents', page: 'processes', canOpen: settings.operator },
};

function ActionRow({ action, prefix }) {
  const { title, page, canOpen } = actionTypes[action.type];
  return html`<tr>
    <th scope="row">${canOpen ? html`<a href="${page}?${new URLSearchParams({ action: action.id })}">${title}</a>` : title}<p class="hint">${action.id}</p></th>
    <td><${StateBadge} status=${action} /><${LastError} status=${action} /></td>
    ${[action.appliedCount, action.failedCount, action.totalCount].map((count) => html`<td class="number">${formatIfKnown(count, formatCount)}</td>`)}
    <td><${TemporalLink} workflow="${prefix}-bulk-${action.id}" /></td>
  </tr>`;
}

export const BulkActions = ({ report }) => report.bulkActions?.length > 0 && html`<section class="card job" aria-label="Bulk actions">
  <header><h2>Bulk actions</h2></header>
  <div class="table-scroll"><table>
    <thead><tr><th>Action</th><th>State</th><th class="number">Applied</th><th class="number">Failed</th><th class="number">Total</th><td /></tr></thead>
    <tbody>${report.bulkActions.map((action) => html`<${ActionRow} key=${action.id} action=${action} prefix=${report.indexPrefix} />`)}</tbody>
  </table></div>
</section>`;
