// The jobs that a Temporal schedule starts: archive, sync and verify.
import { html } from '../shell/view.js';
import { capitalize, formatCount, formatQuantity } from '../shell/format.js';
import { PropertyList, RelativeTime } from '../shell/components.js';
import { Job, LastError, TemporalLink, usePauseControl } from './job.js';
import { describeLastRun } from './runs.js';
import { formatIfKnown, unknown } from './unknown.js';

function describeNextRun({ state, schedule }) {
  if (schedule?.nextRun) return html`<${RelativeTime} date=${schedule.nextRun} />`;
  return state === 'unknown' ? unknown : 'Not scheduled';
}

function ScheduledJob({ job, title, report, onReport, entries = [], children }) {
  const status = report[job];
  const link = html`<${TemporalLink} query="WorkflowId STARTS_WITH '${report.indexPrefix}-${job}'" />`;
  return html`<${Job} title=${title} status=${status} control=${usePauseControl(job, report, onReport)} link=${link}>
    <${PropertyList} entries=${[
      ...entries,
      ['Last run', describeLastRun(report, job)],
      ['Next run', describeNextRun(status)],
      ['Note', status.schedule?.paused && status.schedule.note],
    ]} />
    ${children}
  <//>`;
}

export function Archive(props) {
  const { backlog, holds: locks } = props.report.archive;
  const entries = [['Backlog', formatIfKnown(backlog, () => formatQuantity(backlog.instances, 'instance'))], ['Locked by', locks?.join(', ')]];
  return html`<${ScheduledJob} job="archive" title="Archive" entries=${entries} ...${props} />`;
}

export function Verify(props) {
  const entries = [['Unresolved differences', formatIfKnown(props.report.verify.unresolvedDifferences, formatCount)]];
  return html`<${ScheduledJob} job="verify" title="Verify" entries=${entries} ...${props} />`;
}

const LayerRow = ({ layer }) => html`<tr>
  <th scope="row" title=${layer.kind}>${layer.layer}</th>
  <td class="number">${formatCount(layer.features)}</td>
  <td>
    ${layer.lastSuccess ? html`<${RelativeTime} date=${layer.lastSuccess} />` : 'Not yet'}
    ${layer.unfinished && html`<p class="hint">A sync has read ${formatCount(layer.read ?? 0)} of about ${formatQuantity(layer.expected ?? 0, 'record')}.</p>`}
    ${layer.warning && html`<p class="hint">${capitalize(layer.warning)}</p>`}
    <${LastError} status=${layer} />
  </td>
</tr>`;

export const Sync = (props) => html`<${ScheduledJob} job="sync" title="Layers" ...${props}>
  <div class="table-scroll"><table>
    <thead><tr><th>Layer</th><th class="number">Features</th><th>Synced</th></tr></thead>
    <tbody>${props.report.sync.layers?.map((layer) => html`<${LayerRow} layer=${layer} />`)
      ?? html`<tr><td>${unknown}</td><td class="number">${unknown}</td><td>${unknown}</td></tr>`}</tbody>
  </table></div>
<//>`;
