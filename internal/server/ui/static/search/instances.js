// The process instances that match a search. Only operators may read them.
import { html } from '../shell/view.js';
import { formatCount, markLowerBound } from '../shell/format.js';
import { RelativeTime } from '../shell/components.js';
import { allItems, listNewestInstances, search } from '../processes/api.js';
import { PagedContent, StateBadge } from '../processes/components.js';
import { formatProcessName } from '../processes/format.js';
import { PartialSearchNotice } from './box.js';

export const buildInstanceURL = (key) => `processes?${new URLSearchParams({ instance: key })}`;

// resolveInstanceKey returns the key of the instance of the task key, or else key itself.
async function resolveInstanceKey(key, signal) {
  const { items } = await search('user-tasks', { filter: { userTaskKey: key } }, signal);
  return items[0]?.processInstanceKey ?? key;
}

// findDefinitionKeys filters in the browser, because $like is case-sensitive.
async function findDefinitionKeys(words, signal) {
  const keys = [];
  let after;
  do {
    const { items, page } = await search('process-definitions', { page: { ...allItems, after } }, signal);
    for (const { name, processDefinitionId, processDefinitionKey } of items) {
      const text = `${name ?? ''}\n${processDefinitionId}`.toLowerCase();
      if (words.every((word) => text.includes(word.toLowerCase()))) keys.push(processDefinitionKey);
    }
    after = items.length === allItems.limit ? page.endCursor : undefined;
  } while (after);
  return keys;
}

/**
 * @param {import('./parse.js').Search} terms
 * @param {number} pageNumber
 * @param {AbortSignal} signal
 */
export async function searchInstances({ key, words, conditions }, pageNumber, signal) {
  const definitionKeys = words.length > 0 ? await findDefinitionKeys(words, signal) : undefined;
  if (definitionKeys?.length === 0) return { items: [], page: { totalItems: 0 } };
  const filter = {
    processInstanceKey: key && await resolveInstanceKey(key, signal),
    processDefinitionKey: definitionKeys && { $in: definitionKeys },
    variables: conditions.map(({ name, operator, values }) => ({ name, value: { [operator]: ['$in', '$notIn'].includes(operator) ? values : values[0] } })),
  };
  return listNewestInstances(filter, pageNumber, signal);
}

function Row({ instance }) {
  return html`<li><a href=${buildInstanceURL(instance.processInstanceKey)}>
    <span class="line"><strong>${formatProcessName(instance)}</strong><${StateBadge} item=${instance} /></span>
    <span class="line muted">
      <span>${instance.processInstanceKey}</span>
      ${instance.startDate && html`<span>Started <${RelativeTime} date=${instance.startDate} /></span>`}
    </span>
  </a></li>`;
}

export const InstanceList = ({ result, paging }) => html`<div class="list instances">
  <${PartialSearchNotice} names=${result.value?.partiallySearchedVariables} />
  <${PagedContent} result=${result} paging=${paging} emptyTitle="No running or finished process instance matches">
    ${({ items }) => html`<ul>${items.map((instance) => html`<${Row} key=${instance.processInstanceKey} instance=${instance} />`)}</ul>`}
  <//>
</div>`;

// ResultTabs takes the field page of the instance search's response, once that has loaded.
export function ResultTabs({ router, page }) {
  const renderTab = (results, label) => html`
    <button aria-pressed=${router.query.get('results') === results} onClick=${() => router.navigate({ results })}>${label}</button>`;
  return html`<nav class="tabs result-tabs" aria-label="Search results">
    ${renderTab(null, 'Tasks')}
    ${renderTab('instances', `Process instances${page ? ` (${markLowerBound(formatCount(page.totalItems), page.hasMoreTotalItems)})` : ''}`)}
  </nav>`;
}
