// The variables of a process instance, by scope.
import { html, useState } from '../shell/view.js';
import { AsyncContent, Dialog } from '../shell/components.js';
import { indentJSON } from '../shell/exact-json.js';
import { useAsyncValue } from '../shell/hooks.js';
import { buildSort, getFullValue, pageSize, search, selectPage } from './api.js';
import { PagedContent, Table, getPaging, refreshIntervalMs } from './components.js';

const maxPreviewLength = 200;

// loadVariables adds scopeNames, which maps the key of each element instance on the page to its name.
async function loadVariables(body, signal) {
  const response = await search('variables', body, signal);
  const keys = [...new Set(response.items.map((variable) => variable.scopeKey))].filter((key) => key !== body.filter.processInstanceKey);
  const scopes = keys.length > 0 ? await search('element-instances', { filter: { elementInstanceKey: { $in: keys } }, page: { limit: pageSize } }, signal) : { items: [] };
  return { ...response, scopeNames: new Map(scopes.items.map((scope) => [scope.elementInstanceKey, scope.elementName || scope.elementId])) };
}

function ValueDialog({ variable, onClose }) {
  const result = useAsyncValue(async (signal) => indentJSON(await getFullValue(variable, signal)), []);
  return html`<${Dialog} title=${variable.name} onClose=${onClose}>
    <${AsyncContent} result=${result}>${(text) => html`<pre class="full-value" tabindex="0">${text}</pre>`}<//>
  <//>`;
}

function VariableRow({ variable, onOpen }) {
  const isShortened = variable.isTruncated || variable.value.length > maxPreviewLength;
  return html`<tr>
    <td class="wrap">${variable.name}</td>
    <td class="wrap value"><code>${variable.value.slice(0, maxPreviewLength)}${isShortened && '…'}</code> ${isShortened && html`<button onClick=${onOpen}>Show all</button>`}</td>
  </tr>`;
}

export function Variables({ router, instance: { processInstanceKey } }) {
  const paging = getPaging(router);
  const scopeKey = router.query.get('scope') || undefined;
  const body = { filter: { processInstanceKey, scopeKey }, sort: buildSort('scopeKey', 'name'), page: selectPage(paging.pageNumber) };
  const result = useAsyncValue((signal) => loadVariables(body, signal), [body], refreshIntervalMs);
  const [opened, setOpened] = useState(null);
  return html`${scopeKey && html`<p class="hint">Only the scope ${scopeKey} is shown. <a ...${router.getLinkProps({ scope: null, page: null })}>Show all scopes</a></p>`}
    <${PagedContent} result=${result} paging=${paging} emptyTitle=${scopeKey ? 'This element has no local variables' : 'This instance has no variables'}>
      ${({ items, scopeNames }) => html`<${Table} headings=${['Name', 'Value']}>
        ${[...Map.groupBy(items, (variable) => variable.scopeKey)].map(([key, variables]) => html`
          <tr class="scope"><th colspan="2" scope="colgroup">${key === processInstanceKey ? 'Process instance' : scopeNames.get(key) ?? 'Scope'} <span class="muted">${key}</span></th></tr>
          ${variables.map((variable) => html`<${VariableRow} key=${variable.name} variable=${variable} onOpen=${() => setOpened(variable)} />`)}`)}
      <//>`}
    <//>
    ${opened && html`<${ValueDialog} variable=${opened} onClose=${() => setOpened(null)} />`}`;
}
