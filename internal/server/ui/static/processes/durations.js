// The durations of a process's elements, as a heat map and a table.
import { html } from '../shell/view.js';
import { AsyncContent, Badge, EmptyState } from '../shell/components.js';
import { formatCount } from '../shell/format.js';
import { useAsyncValue } from '../shell/hooks.js';
import { getDurations } from './api.js';
import { ParameterSelect, Table, getOption } from './components.js';
import { formatMilliseconds } from './format.js';
import { ModelDiagram, getElementName } from './model.js';

const dayMs = 86_400_000;
const heatLevelCount = 5;
const periods = [
  { name: '', title: 'Last 7 days', dayCount: 7 }, { name: 'day', title: 'Last 24 hours', dayCount: 1 },
  { name: 'month', title: 'Last 30 days', dayCount: 30 }, { name: 'quarter', title: 'Last 90 days', dayCount: 90 }, { name: 'all', title: 'All time' },
];
const measures = [{ name: '', title: 'Median', field: 'medianMs' }, { name: 'p95', title: '95th percentile', field: 'p95Ms' }];

// rankElements sorts items by field, slowest first. A subprocess is no step, because its duration is that of its content.
function rankElements(items, field, model) {
  const rows = items.toSorted((a, b) => b[field] - a[field]).map((item) => ({ ...item, isStep: !model.value?.elements.get(item.elementId)?.isSubprocess }));
  const slowest = rows.find((row) => row.isStep && row[field] > 0);
  return rows.map((row) => ({ ...row, isSlowest: row === slowest, share: slowest && row.isStep ? row[field] / slowest[field] : 0 }));
}

export function Durations({ router, id, model }) {
  const { dayCount } = getOption(router, 'period', periods);
  const { field, title } = getOption(router, 'measure', measures);
  const result = useAsyncValue((signal) => getDurations(id, dayCount ? new Date(Date.now() - dayCount * dayMs) : null, signal), [id, dayCount]);
  const rows = rankElements(result.value?.items ?? [], field, model);
  const annotations = rows.filter((row) => row.share > 0).map((row) => ({
    elementId: row.elementId, marker: `heat-${Math.ceil(row.share * heatLevelCount)}`, labels: [{ text: formatMilliseconds(row[field]), title, variant: 'duration' }],
  }));
  return html`<${ModelDiagram} router=${router} model=${model} annotations=${annotations}>Faster <i class="heat-scale" /> Slower<//>
    <section class="card" aria-label="Durations">
      <div class="filters">
        <${ParameterSelect} router=${router} parameter="period" label="Completed in" options=${periods} />
        <${ParameterSelect} router=${router} parameter="measure" label="Rank by" options=${measures} />
      </div>
      <${AsyncContent} result=${result}>${() => (rows.length === 0 ? html`<${EmptyState} title="No element was completed in this period" />` : html`
        <${Table} headings=${['Element', '~Relative duration', '#Count', '#Median', '#p95']}>
          ${rows.map((row) => html`<tr key=${row.elementId} aria-current=${row.elementId === router.query.get('element')}>
            <td class="wrap">${getElementName(model, row.elementId)} ${row.isSlowest && html`<${Badge} variant="warning">Slowest step<//>`}
              ${!row.isStep && html`<${Badge}>Subprocess<//>`}</td>
            <td class="optional bar-cell"><div class="bar"><i class="duration" style=${{ width: `${100 * row.share}%` }} /></div></td>
            <td class="number">${formatCount(row.count)}</td>
            <td class="number">${formatMilliseconds(row.medianMs)}</td>
            <td class="number">${formatMilliseconds(row.p95Ms)}</td>
          </tr>`)}
        <//>`)}<//>
    </section>`;
}
