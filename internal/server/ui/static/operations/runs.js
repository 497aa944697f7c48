// The last run of every job.
import { html } from '../shell/view.js';
import { capitalize, formatCount } from '../shell/format.js';
import { Badge, RelativeTime } from '../shell/components.js';
import { formatIfKnown, hasOutage, unknown } from './unknown.js';

const resultVariants = { completed: 'success', cancelled: 'warning', failed: 'error', terminated: 'error' };

const formatName = (name) => capitalize(name.replace(/[A-Z]|-/g, (boundary) => ` ${boundary.toLowerCase().replace('-', '')}`));
const formatCounts = (counts) => Object.entries(counts).map(([name, count]) => `${formatName(name)}: ${formatCount(count)}`).join(' · ');
const renderTime = (date) => html`<${RelativeTime} date=${date} />`;

function renderResult({ result, counts }) {
  const hasUnrepairedDifferences = counts?.differences > counts?.repaired;
  return formatIfKnown(result, () => html`<${Badge} variant=${hasUnrepairedDifferences ? 'warning' : resultVariants[result]}>${capitalize(result)}<//>`);
}

export function describeLastRun(report, job) {
  const run = report.runs?.find((candidate) => candidate.job === job);
  if (!run) return report.runs && !hasOutage(report) ? 'None' : unknown;
  return html`${renderResult(run)} ${run.endedAt && renderTime(run.endedAt)}`;
}

export const Runs = ({ runs }) => runs?.length !== 0 && html`<section class="card job" aria-label="Last runs">
  <header><h2>Last runs</h2></header>
  ${formatIfKnown(runs, () => html`<div class="table-scroll"><table>
    <thead><tr><th>Job</th><th>Result</th><th>Started</th><th>Ended</th><th>Counts</th></tr></thead>
    <tbody>${runs.map((run) => html`<tr>
      <th scope="row">${formatName(run.job)}</th>
      <td>${renderResult(run)}</td>
      <td>${renderTime(run.startedAt)}</td>
      <td>${formatIfKnown(run.endedAt, renderTime)}</td>
      <td class="wrap">${formatIfKnown(run.counts, formatCounts)}</td>
    </tr>`)}</tbody>
  </table></div>`)}
</section>`;
