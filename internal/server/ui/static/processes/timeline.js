// The element instances of a process instance, in the order of their activation.
import { html } from '../shell/view.js';
import { useAsyncValue } from '../shell/hooks.js';
import { buildSort, search, selectPage } from './api.js';
import { PagedContent, ParameterSelect, StateBadge, Table, getPaging, refreshIntervalMs } from './components.js';
import { formatConstant, formatElapsedTime, formatTimestamp, getInterval } from './format.js';
import { listElementOptions } from './model.js';

// IntervalBar positions element within range.
function IntervalBar({ element, range }) {
  const interval = getInterval(element);
  const toPercentage = (milliseconds) => `${Math.min(100, 100 * milliseconds / Math.max(1, range.end - range.start))}%`;
  return interval && html`<div class="bar interval"><i class=${element.hasIncident ? 'incident' : element.state.toLowerCase()}
    style=${{ left: toPercentage(interval.start - range.start), width: toPercentage(interval.end - interval.start) }} /></div>`;
}

function TimelineTable({ router, elements }) {
  const intervals = elements.map(getInterval).filter((interval) => interval !== null);
  const range = { start: Math.min(...intervals.map(({ start }) => start)), end: Math.max(...intervals.map(({ end }) => end)) };
  return html`<${Table} headings=${['Element', '~Type', 'State', '~Started', '~Interval', '#Duration']}>
    ${elements.map((element) => html`<tr key=${element.elementInstanceKey}>
      <td class="wrap"><a title="Show the local variables" ...${router.getLinkProps({ tab: 'variables', scope: element.elementInstanceKey, page: null })}>${element.elementName || element.elementId}</a></td>
      <td class="optional muted">${formatConstant(element.type)}</td>
      <td><${StateBadge} item=${element} /></td>
      <td class="optional">${formatTimestamp(element.startDate)}</td>
      <td class="optional bar-cell"><${IntervalBar} element=${element} range=${range} /></td>
      <td class="number">${formatElapsedTime(element)}</td>
    </tr>`)}
  <//>`;
}

// Timeline loads one page at a time, so its cost does not depend on the number of elements.
export function Timeline({ router, instance: { processInstanceKey }, model }) {
  const paging = getPaging(router);
  const filter = { processInstanceKey, elementId: router.query.get('element') || undefined };
  const body = { filter, sort: buildSort('startDate', 'elementInstanceKey'), page: selectPage(paging.pageNumber) };
  const result = useAsyncValue((signal) => search('element-instances', body, signal), [body], refreshIntervalMs);
  return html`<div class="filters"><${ParameterSelect} router=${router} parameter="element" label="Element" options=${listElementOptions(router, model)} /></div>
    <${PagedContent} result=${result} paging=${paging} emptyTitle=${filter.elementId ? 'This instance has not reached this element' : 'No element has been imported'}>
      ${({ items }) => html`<${TimelineTable} router=${router} elements=${items} />`}
    <//>`;
}
