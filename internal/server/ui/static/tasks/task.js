// The selected task: its header, tabs and actions.
import { html, useLayoutEffect, useRef, useState } from '../shell/view.js';
import { formatDateTime } from '../shell/format.js';
import { useAction, useAsyncValue, useShortcuts, useWindowEvent } from '../shell/hooks.js';
import { ActionButton, EmptyState, PropertyList, AsyncContent, ErrorNotice } from '../shell/components.js';
import { readPreference, writePreference } from '../shell/local-store.js';
import { defaultTenant, settings, user } from '../shell/settings.js';
import { buildInstanceURL } from '../search/instances.js';
import * as api from './api.js';
import { AttributesDialog } from './attributes.js';
import { Diagram } from './diagram.js';
import { useDraftSaver } from './drafts.js';
import { findInvalidField } from './form.js';
import { HandOverDialog } from './hand-over.js';
import { History } from './history.js';
import { AssigneeBadge, EndStateBadge, PriorityBadge, isMine, isOverdue, getPriority } from './badges.js';
import { TaskContent } from './content.js';
import { openInvalidRowStore } from './variables.js';

export const refreshIntervalMs = 5000;

const tabs = ['Task', 'Process', 'History'];
const openNextKey = 'tidemark.openNext';

function Details({ task, router, onEdit }) {
  const formatDate = (text) => text && formatDateTime(text);
  return html`<aside class="card details" aria-label="Details"><${PropertyList} entries=${[
    ['Created', formatDate(task.creationDate)],
    ['Due', task.dueDate && html`<span class=${isOverdue(task) ? 'error-text' : ''}>${formatDate(task.dueDate)}${isOverdue(task) && ', overdue'}</span>`],
    ['Follow-up', formatDate(task.followUpDate)],
    ['Ended', formatDate(task.completionDate)],
    ['Priority', `${getPriority(task).name} (${task.priority})`],
    ['Candidate groups', task.candidateGroups?.join(', ')],
    ['Candidate users', task.candidateUsers?.join(', ')],
    ['Tenant', task.tenantId !== defaultTenant && task.tenantId],
    ['Task key', task.id],
    ['Process instance', html`<a ...${router.getLinkProps({ q: task.processInstanceKey, results: null, page: null })} title="List this instance’s tasks">${task.processInstanceKey}</a>
      ${settings.operator && html`<br /><a href=${buildInstanceURL(task.processInstanceKey)}>Open the instance</a>`}`],
  ]} />${onEdit && html`<button onClick=${onEdit}>Edit details…</button>`}</aside>`;
}

function DraftStatus({ state: { saving, saved, error }, hasLocalInput }) {
  if (error) return html`<span class="draft-status error-text" role="alert">The draft is not saved: ${error.message}</span>`;
  if (hasLocalInput && !saving) return html`<span class="draft-status muted">Invalid input is saved only in this browser</span>`;
  return html`<span class="draft-status muted">${saving ? 'Saving…' : saved && 'Draft saved'}</span>`;
}

// buildUndo returns a function that restores the assignee that task had before it was handed over to assignee.
function buildUndo(task, assignee) {
  if (isMine(task)) return () => api.takeBack(task.id);
  return async () => {
    if ((await api.getTask(task.id)).assignee !== assignee) throw new Error('The hand-over cannot be undone, because the assignee has changed since.');
    return task.assignee ? api.reassign(task.id, task.assignee) : api.unassign(task.id);
  };
}

function TaskView({ task, router, onChange }) {
  const tab = tabs.find((name) => name.toLowerCase() === router.query.get('tab')) ?? tabs[0];
  const setTab = (name) => name !== tab && router.navigate({ tab: name === tabs[0] ? null : name.toLowerCase() }, { replace: true });
  const [isEditingAttributes, setEditingAttributes] = useState(false);
  const [reassigning, setReassigning] = useState(false);
  const [saver, draftState] = useDraftSaver(task.id);
  const action = useAction();
  // Form or VariableEditor stores a function here that returns the variables to complete with, or throws if they are invalid.
  const collectValuesRef = useRef(/** @type {(() => Map<string, string> | Promise<Map<string, string>>) | null} */ (null));
  const body = useRef(/** @type {HTMLElement | null} */ (null));
  const [contentVersion, setContentVersion] = useState(0);
  const [hasLocalInput, setHasLocalInput] = useState(false);

  const writable = api.isOpen(task) && user.canWrite;
  const editable = writable && isMine(task);
  const claimable = writable && !task.assignee;
  const reassignable = editable || (writable && settings.canReassign);

  // An error is obsolete once the task or the input has changed, and a network error once a refresh has succeeded.
  useLayoutEffect(action.clearError, [task.taskState, task.assignee]);
  useLayoutEffect(() => {
    if (action.error?.isNetworkError || action.error?.status === 401) action.clearError();
  }, [task]);
  useLayoutEffect(() => {
    if (!api.isOpen(task)) saver.discard();
    checkLocalInput();
  }, [task.taskState]);
  const checkLocalInput = () => setHasLocalInput(openInvalidRowStore(task.id).getEntries().length > 0);
  function handleEdit() {
    action.clearError();
    checkLocalInput();
  }

  async function reloadIfChangedRemotely() {
    const isChanged = await saver.hasRemoteChanges();
    if (isChanged) setContentVersion((version) => version + 1);
    return isChanged;
  }
  // A failure is ignored here, because completion repeats the check.
  useWindowEvent('visibilitychange', () => editable && !document.hidden && reloadIfChangedRemotely().catch(() => {}));

  const runCommand = (name, message, send, undo) => action.run(name, async () => {
    await saver.flush();
    onChange(await send(), { message, undo });
  });
  const claim = () => runCommand('claim', `“${task.name}” is yours`, () => api.claim(task.id));
  const unassign = () => runCommand('unassign', `“${task.name}” is unassigned`, () => api.unassign(task.id));
  const reassign = (assignee) => runCommand('reassign', `“${task.name}” went to ${assignee}`, () => api.reassign(task.id, assignee), buildUndo(task, assignee));

  // The input is inert from when it is read until the response, so that it cannot differ from the submitted values.
  const complete = () => action.run('complete', async () => {
    setTab(tabs[0]);
    const [container, focusedElement] = [body.current, /** @type {HTMLElement | null} */ (document.activeElement)];
    if (!container || !collectValuesRef.current) throw new Error('the task’s variables have not loaded yet');
    try {
      const values = await collectValuesRef.current();
      container.inert = true;
      if (await reloadIfChangedRemotely()) throw new Error('the draft was changed in another tab, and is now shown here. Check it, then complete the task');
      const completed = await api.complete(task.id, values);
      saver.discard();
      onChange(completed, { message: `“${task.name}” is completed`, openNext: readPreference(openNextKey) });
    } catch (error) {
      setTimeout(() => (findInvalidField(container) ?? focusedElement)?.focus());
      throw error;
    } finally {
      container.inert = false;
    }
  });
  useShortcuts({ c: claimable && claim, 'Ctrl+Enter': editable && (({ target }) => !target.closest('.filters') && complete()) });

  const renderButton = (name, label, onClick, className) => html`
    <${ActionButton} key=${name} action=${action} name=${name} class=${className} onClick=${onClick}>${label}<//>`;

  return html`
    <header>
      <div class="title">
        <p class="muted">${task.processName}</p>
        <h1>${task.name} <${EndStateBadge} task=${task} /><${PriorityBadge} task=${task} /><${AssigneeBadge} task=${task} /></h1>
      </div>
      <div class="buttons">
        ${reassignable && renderButton('reassign', 'Hand over', () => setReassigning(true))}
        ${reassignable && task.assignee && renderButton('unassign', 'Unassign', unassign)}
        ${claimable && renderButton('claim', 'Claim', claim, 'primary')}
      </div>
      <nav class="tabs" aria-label="Views of the task">
        ${tabs.map((name) => html`<button aria-pressed=${name === tab} onClick=${() => setTab(name)}>${name}</button>`)}
      </nav>
    </header>
    <div class="body" ref=${body}>
      <div class="columns" hidden=${tab !== 'Task'}>
        <${TaskContent} key="${task.taskState} ${contentVersion}" task=${task} editable=${editable} saver=${saver}
          collectValuesRef=${collectValuesRef} onEdit=${handleEdit} onSubmit=${complete} />
        <${Details} task=${task} router=${router} onEdit=${writable && settings.supervisor && (() => setEditingAttributes(true))} />
      </div>
      ${tab === 'Process' && html`<${Diagram} task=${task} />`}
      ${tab === 'History' && html`<${History} task=${task} />`}
    </div>
    <${ErrorNotice} error=${action.error} onDismiss=${action.clearError} />
    ${writable && html`<footer>
      ${editable ? html`
        <${DraftStatus} state=${draftState} hasLocalInput=${hasLocalInput} />
        <label class="checkbox-label">
          <input type="checkbox" defaultChecked=${readPreference(openNextKey)}
            onChange=${(event) => writePreference(openNextKey, event.target.checked)} />Then open the next
        </label>
        ${renderButton('complete', 'Complete', complete, 'primary')}`
      : html`<span class="draft-status muted">${claimable ? 'Claim this task to work on it.' : `${task.assignee} is working on this task.`}</span>`}
    </footer>`}
    ${isEditingAttributes && html`<${AttributesDialog} taskKey=${task.id} task=${task}
      onSaved=${() => onChange(task, { message: `“${task.name}” is updated` })} onClose=${() => setEditingAttributes(false)} />`}
    ${reassigning && html`<${HandOverDialog} task=${task} hasLocalInput=${hasLocalInput} onSubmit=${reassign} onClose=${() => setReassigning(false)} />`}`;
}

export function Task({ id, router, reloadCount, onChange }) {
  const task = useAsyncValue((signal) => api.getTask(id, signal), [id], refreshIntervalMs);
  const initialReloadCount = useRef(reloadCount);
  useLayoutEffect(() => {
    if (reloadCount !== initialReloadCount.current) task.reload();
  }, [reloadCount]);
  function handleChange(value, change) {
    task.set(value);
    onChange({ ...change, openNext: change.openNext && new URLSearchParams(location.search).get('task') === id });
  }
  return html`<a class="back" ...${router.getLinkProps({ task: null, tab: null })}>← All tasks</a>
    ${task.error?.status === 403
      ? html`<${EmptyState} title="This task is with somebody else">${task.error.message}.<//>`
      : html`<${AsyncContent} result=${task}>${(value) => html`<${TaskView} task=${value} router=${router} onChange=${handleChange} />`}<//>`}`;
}
