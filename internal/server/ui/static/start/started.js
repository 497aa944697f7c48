// Waits for the first task of a started instance, or of an instance that it calls, and opens it.
import { html, useLayoutEffect, useRef } from '../shell/view.js';
import { useAsyncValue } from '../shell/hooks.js';
import { ErrorNotice } from '../shell/components.js';
import { settings } from '../shell/settings.js';
import { buildInstanceURL } from '../search/instances.js';
import { findTasks } from '../tasks/api.js';

const pollIntervalMs = 1000;

export function StartedInstance({ instanceKey }) {
  const search = { state: 'CREATED', sort: [{ field: 'creationTime', order: 'ASC' }], pageSize: 1 };
  const result = useAsyncValue((signal) => findTasks({ key: instanceKey, search }, signal), [instanceKey], pollIntervalMs);
  const taskId = result.value?.tasks[0]?.id;
  useLayoutEffect(() => {
    if (taskId) location.replace(`./?${new URLSearchParams({ q: instanceKey, task: taskId })}`);
  }, [taskId]);
  const section = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => section.current?.focus(), []);
  return html`<section class="card started" role="status" tabindex="-1" ref=${section}>
    <h2>The process has started</h2>
    <p>Its instance has the key ${settings.operator ? html`<a href=${buildInstanceURL(instanceKey)}>${instanceKey}</a>` : html`<code>${instanceKey}</code>`}.</p>
    <p class="muted">Its first task opens here as soon as there is one that you may see. You can leave this page at any time.</p>
    <${ErrorNotice} error=${result.error} onRetry=${result.reload} />
    <a href="./">Go to the tasks</a>
  </section>`;
}
