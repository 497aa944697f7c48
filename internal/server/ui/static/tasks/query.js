// Builds a task search from the URL's query string.
import { user } from '../shell/settings.js';
import { buildEquality, parseSearch } from '../search/parse.js';

export const queues = [
  { name: 'open', title: 'Open', search: { state: 'CREATED' }, emptyTitle: 'No task is open' },
  { name: 'mine', title: 'Mine', search: { state: 'CREATED', assignee: user.name }, emptyTitle: 'Nothing is assigned to you' },
  { name: 'unassigned', title: 'Unassigned', search: { state: 'CREATED', assigned: false }, emptyTitle: 'Every task has an assignee' },
  { name: 'completed', title: 'Completed', search: { state: 'COMPLETED' }, emptyTitle: 'No task has been completed yet' },
];

export const getQueue = (query) => queues.find((queue) => queue.name === query.get('queue')) ?? queues[0];

// Without sort, the API returns the newest tasks first, by creation or completion time.
export const sortOrders = [
  { name: '', title: 'Newest first' },
  { name: 'oldest', title: 'Oldest first', sort: [{ field: 'creationTime', order: 'ASC' }] },
  { name: 'due', title: 'Due soonest', sort: [{ field: 'dueDate', order: 'ASC' }] },
  { name: 'follow-up', title: 'Follow-up soonest', sort: [{ field: 'followUpDate', order: 'ASC' }] },
  { name: 'priority', title: 'Highest priority', sort: [{ field: 'priority', order: 'DESC' }, { field: 'creationTime', order: 'ASC' }] },
];

const splitList = (text) => text.split(',').map((part) => part.trim()).filter(Boolean);

function buildDateRange(choice) {
  const date = new Date();
  if (choice === 'week') date.setDate(date.getDate() + 7);
  if (choice !== 'past') date.setHours(23, 59, 59, 999);
  return { to: date.toISOString() };
}

const dateRanges = { past: 'In the past', today: 'By tonight', week: 'Within 7 days' };

// A filter with listChoices offers the names that the server lists. One with search changes the task search.
export const filters = [
  { name: 'process', title: 'Process', listChoices: (taskNames) => taskNames.map((task) => [task.bpmnProcessId, task.processName]) },
  {
    name: 'name', title: 'Task',
    listChoices: (taskNames, process) => taskNames.filter((task) => !process || task.bpmnProcessId === process).map(({ name }) => [name, name]),
  },
  { name: 'assignee', title: 'Assignee', search: (text) => ({ assignees: splitList(text) }) },
  { name: 'group', title: 'Candidate group', search: (text) => ({ candidateGroups: splitList(text) }) },
  { name: 'due', title: 'Due', choices: dateRanges, search: (choice) => ({ dueDate: buildDateRange(choice) }) },
  { name: 'follow-up', title: 'Follow-up', choices: dateRanges, search: (choice) => ({ followUpDate: buildDateRange(choice) }) },
  { name: 'priority', title: 'Priority', choices: { 51: 'High or critical', 76: 'Critical' }, search: (text) => ({ priority: { gte: Number(text) } }) },
  { name: 'element', title: 'Task’s id in the model', search: (text) => ({ taskDefinitionId: text }) },
  { name: 'instance', title: 'Process instance', search: (text) => ({ processInstanceKey: text }) },
  { name: 'tenant', title: 'Tenant', search: (text) => ({ tenantIds: splitList(text) }) },
];

export const getActiveFilters = (query) => filters.filter((filter) => query.get(filter.name));

export const getSearch = (query) => parseSearch(query.get('q') ?? '');

// parseVariableFilter parses the parameter variable, in which the value is everything after the first "=".
function parseVariableFilter(text) {
  const [name, ...rest] = text.split('=');
  return buildEquality(name.trim(), rest.join('=').trim());
}

// listVariableNames returns each name that a dotted path can start with, because a name may contain dots itself.
const listVariableNames = (path) => path.split('.').map((_, index, parts) => parts.slice(0, index + 1).join('.'));

// buildFindRequest throws if the search text is invalid.
export function buildFindRequest(query, pageSize) {
  const { key, words, conditions, error } = getSearch(query);
  if (error) throw new Error(error);
  conditions.push(...query.getAll('variable').map(parseVariableFilter));
  const includedNames = new Set([...splitList(query.get('show') ?? ''), ...conditions.flatMap(({ name }) => listVariableNames(name))]);
  return {
    key, words,
    conditions: conditions.map(({ name, operator, values }) => ({ name, operator, values })),
    bpmnProcessId: query.get('process') ?? '',
    name: query.get('name') ?? '',
    search: Object.assign({
      ...(!key && getQueue(query).search),
      pageSize,
      sort: sortOrders.find((order) => order.name === query.get('sort'))?.sort,
      includeVariables: [...includedNames].filter(Boolean).map((name) => ({ name })),
    }, ...getActiveFilters(query).map((filter) => filter.search?.(query.get(filter.name)))),
  };
}
