// The list of rejected records, and the button that retries them.
import { html, useState } from '../shell/view.js';
import { formatQuantity } from '../shell/format.js';
import { useAsyncValue } from '../shell/hooks.js';
import { ActionButton, AsyncContent, ErrorNotice, RelativeTime } from '../shell/components.js';
import { request } from '../shell/request.js';
import { user } from '../shell/settings.js';
import { useExpiringAction } from './job.js';

const RejectionTable = ({ rejections }) => html`<div class="table-scroll"><table>
  <thead><tr><th>Record</th><th>From</th><th>Reason</th><th>Rejected</th></tr></thead>
  <tbody>${rejections.map((rejection) => html`<tr>
    <td class="wrap"><code>${rejection.sourceId}</code></td>
    <td>${rejection.layer ? `Layer ${rejection.layer}` : `${rejection.aliasName}, partition ${rejection.partitionId}`}</td>
    <td class="wrap">${rejection.reason}</td>
    <td><${RelativeTime} date=${rejection.rejectedAt} /></td>
  </tr>`)}</tbody>
</table></div>`;

const describeRetry = ({ finished, stored, rejected }) => (finished
  ? `The retry stored ${formatQuantity(stored, 'record')}, and rejected ${formatQuantity(rejected, 'record')} again.`
  : 'The retry continues in the background.');

export function Rejections({ report, onRetried }) {
  const total = report.rejected;
  // The cursors of all pages up to the current one.
  const [cursors, setCursors] = useState(['']);
  const [retryMessage, setRetryMessage] = useState('');
  const action = useExpiringAction(report);
  const after = cursors.at(-1) ?? '';
  const page = useAsyncValue(async (signal) => (total
    ? request('GET', `api/operator/rejections?${new URLSearchParams({ after })}`, { signal })
    : { rejections: [] }), [after, total]);

  const retry = () => action.run('retry', async () => {
    setRetryMessage(describeRetry(await request('POST', 'api/operator/rejections/retry')));
    setCursors(['']);
    page.reload();
    onRetried();
  });

  return (total > 0 || retryMessage) && html`<section class="card job" aria-label="Rejected records">
    <header>
      <h2>Rejected records</h2>
      <span class="buttons">
        ${total > 0 && user.canWrite && html`<${ActionButton} action=${action} name="retry" onClick=${retry}>Retry all<//>`}
      </span>
    </header>
    <${ErrorNotice} error=${action.error} />
    ${retryMessage && html`<p class="notice" role="status">${retryMessage}</p>`}
    <${AsyncContent} result=${page}>${({ rejections, next }) => html`
      ${rejections.length > 0 && html`<${RejectionTable} rejections=${rejections} />`}
      ${(after || next) && html`<div class="buttons">
        <button disabled=${!after} onClick=${() => setCursors(cursors.slice(0, -1))}>Previous</button>
        <button disabled=${!next} onClick=${() => setCursors([...cursors, next])}>Next</button>
      </div>`}`}
    <//>
  </section>`;
}
