// Task badges, used in the list and in the task's header.
import { html } from '../shell/view.js';
import { parseDate } from '../shell/format.js';
import { Badge } from '../shell/components.js';
import { user } from '../shell/settings.js';
import { isOpen } from './api.js';

export const isMine = (task) => task.assignee === user.name;
export const isOverdue = (task) => isOpen(task) && task.dueDate !== null && parseDate(task.dueDate).getTime() < Date.now();

const priorities = [{ max: 25, name: 'Low' }, { max: 50, name: 'Medium' }, { max: 75, name: 'High', variant: 'warning' }, { max: Infinity, name: 'Critical', variant: 'error' }];
export const getPriority = (task) => priorities.find((priority) => task.priority <= priority.max) ?? priorities[0];

export function PriorityBadge({ task }) {
  const { name, variant } = getPriority(task);
  return isOpen(task) && variant && html`<${Badge} variant=${variant}>${name}<//>`;
}

const endStates = { COMPLETED: ['success', 'Completed'], CANCELED: ['', 'Cancelled'], FAILED: ['error', 'Failed'] };

export function EndStateBadge({ task }) {
  const [variant, name] = endStates[task.taskState] ?? [];
  return name && html`<${Badge} variant=${variant}>${name}<//>`;
}

export function AssigneeBadge({ task }) {
  if (isMine(task)) return html`<${Badge} variant="accent">You<//>`;
  return task.assignee ? html`<${Badge}>${task.assignee}<//>` : isOpen(task) && html`<${Badge} variant="outline">Unassigned<//>`;
}
