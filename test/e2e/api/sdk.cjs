// Calls every method of @camunda8/sdk's Tasklist client. CAMUNDA_TASKLIST_BASE_URL is the service's address.
const assert = require('node:assert/strict')
const { Camunda8 } = require('@camunda8/sdk')

async function testTaskLifecycle(client, implementation) {
  const [task] = await client.searchTasks({ state: 'CREATED', assigned: false, implementation, pageSize: 1 })
  assert.equal((await client.getTask(task.id)).name, task.name)

  assert.equal((await client.assignTask({ taskId: task.id, assignee: 'first' })).assignee, 'first')
  await assert.rejects(client.assignTask({ taskId: task.id, assignee: 'second' }), /Task is already assigned/)
  assert.equal((await client.assignTask({ taskId: task.id, assignee: 'second', allowOverrideAssignment: true })).assignee, 'second')
  assert.equal((await client.unassignTask(task.id)).assignee, null)

  const [amount] = await client.getVariables({ taskId: task.id, variableNames: ['amount'] })
  assert.ok(Number(amount.value) > 0)
  assert.equal((await client.getVariable(amount.id)).value, amount.value)

  const sent = { number: 1.5, flag: true, text: 'grüße', object: { list: [1, 'two'] } }
  assert.equal((await client.completeTask(task.id, sent)).taskState, 'COMPLETED')
  const snapshot = Object.fromEntries((await client.getVariables({ taskId: task.id })).map((v) => [v.name, JSON.parse(v.value)]))
  assert.deepEqual(snapshot, { ...snapshot, ...sent, amount: Number(amount.value) })
}

async function main() {
  const client = new Camunda8().getTasklistApiClient()
  await testTaskLifecycle(client, 'JOB_WORKER')
  await testTaskLifecycle(client, 'ZEEBE_USER_TASK')

  const query = { dueDate: { from: new Date(0), to: new Date() }, sort: [{ field: 'dueDate', order: 'ASC' }], pageSize: 2 }
  const [first, second] = await client.searchTasks(query)
  assert.equal((await client.searchTasks({ ...query, searchAfter: first.sortValues }))[0].id, second.id)
  assert.deepEqual(await client.searchTasks({ assignee: 'nobody' }), [])
  await assert.rejects(client.getTask('1'), (error) => error.statusCode === 404)

  const tasks = await client.searchTasks({ pageSize: 100 })
  const embedded = tasks.find((task) => task.isFormEmbedded)
  const linked = tasks.find((task) => task.formId)
  const embeddedID = embedded.formKey.split(':').pop()
  assert.equal(JSON.parse((await client.getForm(embeddedID, embedded.processDefinitionKey)).schema).id, embeddedID)
  assert.equal(JSON.parse((await client.getForm(linked.formId, linked.processDefinitionKey, linked.formVersion)).schema).id, linked.formId)
  console.log('every method has passed')
}

main().catch((error) => {
  console.error(error)
  process.exit(1)
})
