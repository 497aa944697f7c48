// Calls every endpoint with Camunda's client. internal/testutil/apiv2test sets the environment variables.
const assert = require('node:assert/strict');
const { setTimeout: sleep } = require('node:timers/promises');
const { createCamundaClient } = require('@camunda8/orchestration-cluster-api');

const createClient = (userName) => createCamundaClient({
  config: {
    CAMUNDA_REST_ADDRESS: process.env.API_URL,
    CAMUNDA_AUTH_STRATEGY: 'BASIC',
    CAMUNDA_BASIC_AUTH_USERNAME: userName,
    CAMUNDA_BASIC_AUTH_PASSWORD: process.env.API_PASSWORD,
    // "fanatical" is strict validation that also rejects additional fields.
    CAMUNDA_SDK_VALIDATION: 'req:none,res:fanatical',
  },
});
const client = createClient(process.env.API_USER);
const supervisor = createClient('supervisor');

const IMPORT_TIMEOUT_MS = 90_000;
const getExpected = (name) => process.env[`EXPECTED_${name}`];
const getExpectedNumber = (name) => Number(getExpected(name));
const read = (method, input = {}) => client[method](input, { consistency: { waitUpToMs: 0 } });
const listItems = async (method, input) => (await read(method, input)).items;
const listField = async (method, input, field) => (await listItems(method, input)).map((item) => item[field]);
const assertIncludes = assert.partialDeepStrictEqual;

/** Repeats check until its assertions pass, and returns its result. */
async function waitUntil(check) {
  for (const deadline = Date.now() + IMPORT_TIMEOUT_MS; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof assert.AssertionError) || Date.now() > deadline) throw error;
    }
  }
}

const waitForOne = (method, filter) => waitUntil(async () => {
  const items = await listItems(method, { filter });
  assert.equal(items.length, 1, `${method} ${JSON.stringify(filter)}`);
  return items[0];
});

async function checkTopology() {
  assertIncludes(await client.getTopology(), {
    clusterSize: 1, partitionsCount: 1, replicationFactor: 1, gatewayVersion: '8.8.0', clusterId: null,
    brokers: [{ nodeId: 0, port: 26501, version: '8.8.0', partitions: [{ partitionId: 1, role: 'leader', health: 'healthy' }] }],
  });
}

/** Reads all pages forwards and backwards, which validates every imported item. */
async function checkPaging() {
  for (const [method, keyField, countName, sortField, filter] of [
    ['searchProcessDefinitions', 'processDefinitionKey', 'DEFINITION_COUNT', 'name'],
    ['searchProcessInstances', 'processInstanceKey', 'INSTANCE_COUNT', 'endDate'],
    ['searchElementInstances', 'elementInstanceKey', 'TASK_ELEMENT_COUNT', 'elementId', { type: 'USER_TASK' }],
    ['searchUserTasks', 'userTaskKey', 'TASK_COUNT', 'dueDate'],
    ['searchVariables', 'variableKey', 'VARIABLE_COUNT', 'name'],
    ['searchIncidents', 'incidentKey', 'INCIDENT_COUNT', 'creationTime'],
  ]) {
    const count = getExpectedNumber(countName);
    const limit = Math.ceil(count / 3);
    const readPage = (page) => read(method, { filter, sort: [{ field: sortField, order: 'DESC' }], page: { limit, ...page } });
    const pages = [await readPage({})];
    while (pages.at(-1).items.length > 0) pages.push(await readPage({ after: pages.at(-1).page.endCursor }));
    assertIncludes(pages[0].page, { totalItems: count, hasMoreTotalItems: false }, method);
    const keys = pages.flatMap((page) => page.items.map((item) => item[keyField]));
    assert.deepEqual([keys.length, new Set(keys).size], [count, count], method);
    assert.deepEqual((await readPage({ before: pages[1].page.startCursor })).items, pages[0].items, method);
    assert.deepEqual((await readPage({ from: limit })).items, pages[1].items, method);
  }
  assert.ok((await listItems('searchElementInstances', { page: { limit: 1000 } })).length > getExpectedNumber('TASK_ELEMENT_COUNT'));
}

async function checkIncidentInCalledInstance() {
  const [incidentKey, jobKey, elementInstanceKey, processInstanceKey, rootKey, processDefinitionKey] =
    ['INCIDENT', 'JOB', 'ELEMENT', 'INSTANCE', 'ROOT_INSTANCE', 'DEFINITION'].map((name) => getExpected(`${name}_KEY`));
  const errorMessage = getExpected('ERROR_MESSAGE');
  const incident = await read('getIncident', { incidentKey });
  assertIncludes(incident, {
    incidentKey, jobKey, elementInstanceKey, processInstanceKey, processDefinitionKey, errorMessage, errorType: 'JOB_NO_RETRIES', state: 'ACTIVE',
    elementId: 'verify', processDefinitionId: 'identity-check', creationTime: new Date(getExpectedNumber('INCIDENT_TIME')).toISOString(),
  });
  assertIncludes(await read('getProcessInstance', { processInstanceKey }), {
    state: 'ACTIVE', hasIncident: true, processDefinitionName: 'Identity check', endDate: null,
    parentProcessInstanceKey: rootKey, parentElementInstanceKey: getExpected('CALL_ACTIVITY_KEY'),
  });
  assertIncludes(await read('getProcessInstance', { processInstanceKey: rootKey }), { hasIncident: true, parentProcessInstanceKey: null });
  assertIncludes(await read('getElementInstance', { elementInstanceKey }), {
    elementName: 'Verify the passport', type: 'SERVICE_TASK', state: 'ACTIVE', hasIncident: true, incidentKey,
  });
  assert.deepEqual(await listItems('searchProcessInstanceIncidents', { processInstanceKey: rootKey }), [incident]);
  assert.deepEqual(await listItems('searchElementInstanceIncidents', { elementInstanceKey: getExpected('CALL_ACTIVITY_KEY') }), [incident]);
  assertIncludes(await read('getProcessInstanceCallHierarchy', { processInstanceKey }), [
    { processInstanceKey: rootKey, processDefinitionName: 'Account opening' }, { processInstanceKey, processDefinitionKey },
  ]);

  const errorInstanceCount = getExpectedNumber('ERROR_INSTANCE_COUNT');
  const { errorHashCode } = (await listItems('getProcessInstanceStatisticsByError')).find((item) => item.errorMessage === errorMessage);
  assertIncludes(await listItems('getProcessInstanceStatisticsByDefinition', { filter: { errorHashCode } }), [
    { processDefinitionKey, processDefinitionName: 'Identity check', activeInstancesWithErrorCount: errorInstanceCount },
  ]);
  // An instance of this process is active only while it or the instance that it called has an incident.
  const counts = { activeInstancesWithIncidentCount: getExpectedNumber('ACTIVE_INSTANCE_COUNT'), activeInstancesWithoutIncidentCount: 0 };
  assertIncludes(await listItems('getProcessDefinitionInstanceStatistics'), [
    { processDefinitionId: 'identity-check', latestProcessDefinitionName: 'Identity check', hasMultipleVersions: false, ...counts },
  ]);
  assertIncludes(await listItems('getProcessDefinitionInstanceVersionStatistics', { filter: { processDefinitionId: 'identity-check' } }), [
    { processDefinitionKey, processDefinitionVersion: 1, ...counts },
  ]);

  await assert.rejects(client.cancelProcessInstance({ processInstanceKey }), { status: 409 });
  await assert.rejects(client.resolveIncident({ incidentKey }), { status: 409 });
  await client.updateJob({ jobKey, changeset: { retries: 1 } });
  await client.resolveIncident({ incidentKey });
  await waitForOne('searchIncidents', { incidentKey, state: 'RESOLVED' });
}

async function checkDefinition() {
  const definition = await waitForOne('searchProcessDefinitions', { processDefinitionId: { $like: 'loan-*' }, isLatestVersion: true });
  const { processDefinitionKey } = definition;
  assertIncludes(definition, { name: 'Loan application', version: 1, hasStartForm: true, state: 'ACTIVE', tenantId: '<default>' });
  assert.deepEqual(await read('getProcessDefinition', { processDefinitionKey }), definition);
  assert.match(await read('getProcessDefinitionXml', { processDefinitionKey }), /id="loan-application"/);
  const form = await read('getStartProcessForm', { processDefinitionKey });
  assert.deepEqual([form.formId, JSON.parse(form.schema).components[1].key], ['loan-form', 'amount']);
  return processDefinitionKey;
}

/** Starts an instance with an invalid variable, repairs it, and completes the task of the instance that it calls. */
async function checkLoanApplication() {
  const processDefinitionKey = await checkDefinition();
  const created = await client.createProcessInstance({ processDefinitionKey, variables: { amount: 'unknown', order: { id: 4711 } } });
  const { processInstanceKey } = created;
  assertIncludes(created, { processDefinitionKey, processDefinitionId: 'loan-application', processDefinitionVersion: 1, tenantId: '<default>' });
  const { incidentKey } = await waitForOne('searchIncidents', { processInstanceKey, errorType: 'EXTRACT_VALUE_ERROR', jobKey: { $exists: false } });
  await client.createElementInstanceVariables({ elementInstanceKey: processInstanceKey, variables: { amount: 123456.5 } });
  await client.resolveIncident({ incidentKey });
  const filter = { parentProcessInstanceKey: { $exists: false }, variables: [{ name: 'order.id', value: '4711' }, { name: 'amount', value: { $gt: '123456' } }] };
  assertIncludes(await waitForOne('searchProcessInstances', filter), { processInstanceKey });
  const { variableKey } = await waitForOne('searchVariables', { processInstanceKey, name: 'order' });
  assertIncludes(await read('getVariable', { variableKey }), { value: '{"id":4711}', scopeKey: processInstanceKey });

  const called = await waitForOne('searchProcessInstances', { parentProcessInstanceKey: processInstanceKey });
  await checkNativeTask(called.processInstanceKey);
  await waitForOne('searchElementInstances', { processInstanceKey, elementId: 'sign', state: 'ACTIVE' });
  await waitForOne('searchVariables', { processInstanceKey: called.processInstanceKey, name: 'score', value: '700' });
  assert.deepEqual((await listField('getProcessInstanceSequenceFlows', { processInstanceKey }, 'elementId')).toSorted(),
    ['check_checked', 'checked_sign', 'large_check', 'loan-application-start_large']);
  const signing = { elementId: 'sign', active: 1, canceled: 0, incidents: 0, completed: 0 };
  assertIncludes(await listItems('getProcessInstanceStatistics', { processInstanceKey }), [signing]);
  assertIncludes(await listItems('getProcessDefinitionStatistics', { processDefinitionKey, filter }), [signing]);

  await client.cancelProcessInstance({ processInstanceKey });
  assert.ok((await waitForOne('searchProcessInstances', { processInstanceKey, state: 'TERMINATED' })).endDate);
}

async function checkNativeTask(processInstanceKey) {
  const task = await waitForOne('searchUserTasks', { processInstanceKey, assignee: { $exists: false }, candidateGroup: 'risk' });
  const { userTaskKey } = task;
  assertIncludes(task, { name: 'Score the applicant', processName: 'Credit check', state: 'CREATED', priority: 90, completionDate: null });
  assert.deepEqual(await read('getUserTask', { userTaskKey }), task);
  assertIncludes(await read('getUserTaskForm', { userTaskKey }), { formId: 'credit-form', formKey: task.formKey, version: 1 });

  await client.createElementInstanceVariables({ elementInstanceKey: task.elementInstanceKey, variables: { amount: 1 }, local: true });
  await waitForOne('searchUserTasks', { userTaskKey, localVariables: [{ name: 'amount', value: '1' }] });
  const amounts = { userTaskKey, filter: { name: 'amount' }, sort: [{ field: 'scopeKey' }] };
  assert.deepEqual(await listField('searchUserTaskVariables', amounts, 'value'), ['123456.5', '1']);
  assert.deepEqual(await listField('searchUserTaskEffectiveVariables', amounts, 'value'), ['1']);

  await client.assignUserTask({ userTaskKey, assignee: 'ann' });
  await assert.rejects(client.assignUserTask({ userTaskKey, assignee: 'bob', allowOverride: false }), { status: 409 });
  assertIncludes(await read('getUserTask', { userTaskKey }), { assignee: 'ann' });
  await client.unassignUserTask({ userTaskKey });
  const changeset = { priority: 10, dueDate: '2031-02-03T04:05:06.000Z', candidateUsers: ['bob'] };
  await client.updateUserTask({ userTaskKey, changeset });
  await waitUntil(async () => assertIncludes(await read('getUserTask', { userTaskKey }), { ...changeset, assignee: null, candidateGroups: ['risk'] }));
  await client.completeUserTask({ userTaskKey, variables: { score: 700 } });
  assertIncludes(await read('getUserTask', { userTaskKey }), { state: 'COMPLETED' });
}

async function checkJobBasedTask() {
  const { processInstanceKey } = await client.createProcessInstance({ processDefinitionId: 'expense-claim', processDefinitionVersion: 1 });
  const { userTaskKey, formKey, elementId } = await waitForOne('searchUserTasks', { processInstanceKey });
  assert.deepEqual([elementId, formKey], ['review', null]);
  await client.assignUserTask({ userTaskKey, assignee: 'ann' });
  await supervisor.assignUserTask({ userTaskKey, assignee: 'bob' });
  await client.completeUserTask({ userTaskKey, variables: { approved: true } });
  assertIncludes(await read('getUserTask', { userTaskKey }), { state: 'COMPLETED', assignee: 'bob' });
  await assert.rejects(client.completeUserTask({ userTaskKey }), { status: 409 });
}

async function checkErrors() {
  await assert.rejects(read('getProcessInstance', { processInstanceKey: '1' }), { status: 404 });
  await assert.rejects(read('searchProcessInstances', { filter: { batchOperationId: 'a' } }), { status: 400, detail: /batchOperationId/ });
  await assert.rejects(read('searchJobs'), { status: 404 });
  await assert.rejects(supervisor.getTopology(), { status: 403, title: 'FORBIDDEN' });
  await assert.rejects(createClient('unknown').getTopology(), { status: 401, title: 'Unauthorized' });
}

async function main() {
  await checkTopology();
  await checkPaging();
  await checkErrors();
  await checkIncidentInCalledInstance();
  await Promise.all([checkLoanApplication(), checkJobBasedTask()]);
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
