// The history of a task: each command with its user and outcome.
import { html } from '../shell/view.js';
import { formatDateTime } from '../shell/format.js';
import { useAsyncValue } from '../shell/hooks.js';
import { Badge, AsyncContent } from '../shell/components.js';
import { getHistory } from './api.js';
import { describeOutcome } from './messages.js';

function describeEvent({ type, user, assignee, state }) {
  const describeCommand = (pastTense, infinitive, suffix = '') => `${user} ${state === 'COMPLETED' ? pastTense : `asked to ${infinitive}`} the task${suffix}`;
  switch (type) {
    case 'CREATED': return 'The task was created';
    case 'ASSIGN': return assignee === user ? describeCommand('claimed', 'claim') : describeCommand('handed', 'hand', ` to ${assignee}`);
    case 'UNASSIGN': return describeCommand('unassigned', 'unassign');
    case 'UPDATE': return describeCommand('updated', 'update');
    case 'COMPLETE': return describeCommand('completed', 'complete');
    case 'CANCELED': return 'The task was cancelled';
    default: return 'The task ended';
  }
}

function OutcomeBadge({ event: { state, outcome } }) {
  if (state === 'PENDING') return html`<${Badge} variant="warning">In progress<//>`;
  return state === 'FAILED' && html`<${Badge} variant="error">${outcome === 'UNKNOWN' ? 'Outcome unknown' : 'Failed'}<//>`;
}

export function History({ task }) {
  const events = useAsyncValue((signal) => getHistory(task.id, signal), [task.id, task.assignee, task.taskState], 5000);
  return html`<${AsyncContent} result=${events}>${(list) => html`<ol class="card history">
    ${list.map((event) => html`<li>
      <span>${describeEvent(event)} <${OutcomeBadge} event=${event} /></span>
      <time class="muted">${formatDateTime(event.date)}</time>
      ${event.detail && html`<p class="hint">${describeOutcome(event.outcome, event.detail)}</p>`}
    </li>`)}
  </ol>`}<//>`;
}
