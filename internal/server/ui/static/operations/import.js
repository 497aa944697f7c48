// Import status by partition and value type.
import { html, useState } from '../shell/view.js';
import { formatCount, formatDuration, markLowerBound } from '../shell/format.js';
import { Badge, EmptyState, RelativeTime } from '../shell/components.js';
import { LagChart, getPartitionColor } from './chart.js';
import { Job, LastError, StateBadge, TemporalLink, usePauseControl } from './job.js';
import { formatIfKnown } from './unknown.js';

const Backlog = ({ status: { recordsBehind, secondsBehind, atLeast } }) => html`
  <td class="number">${formatIfKnown(recordsBehind, () => markLowerBound(formatCount(recordsBehind), atLeast))}</td>
  <td class="number">${formatIfKnown(secondsBehind, () => (recordsBehind ? `${atLeast ? 'at least ' : ''}${formatDuration(secondsBehind)}` : '–'))}</td>`;

function Partition({ partition, prefix, control }) {
  const [expanded, setExpanded] = useState(false);
  const id = partition.partitionId;
  return html`<tbody>
    <tr>
      <th scope="row"><button class="borderless expander" aria-expanded=${expanded} onClick=${() => setExpanded(!expanded)}>
        <i class="swatch" style="background: ${getPartitionColor(id)}" />Partition ${id}
      </button></th>
      <td><${StateBadge} status=${partition} /><${LastError} status=${partition} /></td>
      <${Backlog} status=${partition} />
      <td class="muted">${formatIfKnown(partition.workers, (workers) => workers.join(', ') || 'None')}</td>
      <td><span class="buttons"><${TemporalLink} workflow="${prefix}-import-${id}" />${control.renderButton(partition)}</span></td>
    </tr>
    ${expanded && partition.streams?.map((stream) => html`<tr class="stream">
      <th scope="row" colspan="2">${stream.valueType}</th>
      <${Backlog} status=${stream} />
      <td colspan="2">Read by ${stream.queryMode}, up to position ${stream.position} and sequence ${stream.sequence}</td>
    </tr>`)}
  </tbody>`;
}

export function Import({ report, onReport }) {
  const control = usePauseControl('import', report, onReport);
  const partitions = report.import.partitions ?? [];
  return html`<${Job} title="Import" status=${report.import} control=${control} link=${html`<${TemporalLink} workflow="${report.indexPrefix}-import" />`}>
    ${!report.import.partitions && html`<${EmptyState} title="The partitions are unknown">A cluster cannot be read.<//>`}
    ${report.import.partitions?.length === 0 && html`<${EmptyState} title="No partition has been found">They appear once Zeebe has exported a record.<//>`}
    ${partitions.length > 0 && html`
      <${LagChart} at=${report.at} partitions=${partitions} />
      <div class="table-scroll"><table>
        <thead><tr><th>Partition</th><th>State</th><th class="number">Records behind</th><th class="number">Lag</th><th>Workers</th><td /></tr></thead>
        ${partitions.map((partition) => html`<${Partition} key=${partition.partitionId} partition=${partition} prefix=${report.indexPrefix} control=${control} />`)}
      </table></div>`}
  <//>`;
}

export function Gaps({ partitions }) {
  const gaps = partitions.flatMap(({ partitionId, streams }) => (streams ?? [])
    .flatMap(({ valueType, gaps: streamGaps }) => (streamGaps ?? []).map((gap) => ({ ...gap, partitionId, valueType }))));
  return gaps.length > 0 && html`<section class="card job" aria-label="Gaps">
    <header><h2>Gaps</h2></header>
    <p class="hint">These records are missing from the source. They may still appear and be imported until the gap is marked as lost.</p>
    <div class="table-scroll"><table>
      <thead><tr><th>Partition</th><th>Value type</th><th>Sequences</th><th class="number">Missing</th><th>Found</th><th>State</th></tr></thead>
      <tbody>${gaps.map((gap) => html`<tr>
        <td>${gap.partitionId}</td><td>${gap.valueType}</td><td>${gap.firstSequence}${gap.missing > 1 && ` to ${gap.lastSequence}`}</td>
        <td class="number">${formatCount(gap.missing)}</td><td><${RelativeTime} date=${gap.foundAt} /></td>
        <td><${Badge} variant=${gap.lost ? 'error' : 'warning'}>${gap.lost ? 'Lost' : 'Pending'}<//></td>
      </tr>`)}</tbody>
    </table></div>
  </section>`;
}
