// Describes failures for task workers. The server's message can name internal addresses, so it is shown only
// where it carries the process's own reason.
import { capitalize } from '../shell/format.js';

const outcomeMessages = {
  TASK_IS_NOT_ACTIVE: 'This task has already been completed or cancelled.',
  TASK_NOT_ASSIGNED: 'This task has no assignee any more.',
  TASK_ALREADY_ASSIGNED: 'Somebody else has already claimed this task.',
  TASK_NOT_ASSIGNED_TO_CURRENT_USER: 'This task is no longer assigned to you.',
  NOT_SENT: 'The process engine is not available, and nothing was changed. Try again in a moment.',
  UNKNOWN: 'The process engine has not confirmed this yet. The task’s history will show the result.',
  GATEWAY_FORBIDDEN: 'The process engine does not permit this action, and nothing was changed. Tell your administrator.',
};

/**
 * @param {string | null | undefined} outcome an operation's outcome, as in model/operation.go
 * @param {string} detail the server's message
 */
export function describeOutcome(outcome, detail) {
  if (outcome === 'REFUSED') return `The process engine rejected this: ${detail.replace(/^Zeebe rejected the command with \w+: /, '')}`;
  return outcomeMessages[outcome] ?? capitalize(detail);
}

/** @param {import('../shell/request.js').RequestError} error */
export function describeError({ status = 0, outcome, instance, message }) {
  if (outcome || status < 500) return describeOutcome(outcome, message);
  return `Tidemark could not handle the request. Try again in a moment.${instance ? ` If it keeps failing, give your administrator the reference ${instance}.` : ''}`;
}
