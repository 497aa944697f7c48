// Calls every endpoint with Camunda's Java client. internal/testutil/apiv2test sets the environment variables.

import io.camunda.client.CamundaClient;
import io.camunda.client.CredentialsProvider;
import io.camunda.client.api.command.FinalCommandStep;
import io.camunda.client.api.command.ProblemException;
import io.camunda.client.api.search.enums.*;
import io.camunda.client.api.search.filter.VariableValueFilter;
import io.camunda.client.api.search.response.*;

static final Duration TIMEOUT = Duration.ofSeconds(90);

CamundaClient client;

void main() throws InterruptedException {
  var url = URI.create(System.getenv("API_URL"));
  var credentials = CredentialsProvider.newBasicAuthCredentialsProviderBuilder()
      .applyEnvironmentOverrides(false).username(System.getenv("API_USER")).password(System.getenv("API_PASSWORD")).build();
  // The client sends no gRPC request, but it requires that address too.
  try (var opened = CamundaClient.newClientBuilder().applyEnvironmentVariableOverrides(false).restAddress(url).grpcAddress(url)
      .preferRestOverGrpc(true).defaultRequestTimeout(TIMEOUT).credentialsProvider(credentials).build()) {
    client = opened;
    checkTopology();
    checkTotalsAndPaging();
    checkIncidentInCalledInstance();
    checkLoanApplication();
    checkJobBasedTask();
  }
}

long getExpected(String name) {
  return Long.parseLong(System.getenv("EXPECTED_" + name));
}

/** Compares the text of values, so that an Integer equals a Long and an enum equals its name. */
void assertValues(List<?> expected, Object... actual) {
  if (!expected.toString().equals(Arrays.toString(actual))) {
    throw new AssertionError("expected " + expected + ", but got " + Arrays.toString(actual));
  }
}

void assertRejected(int expectedStatus, FinalCommandStep<?> request) {
  try {
    request.execute();
  } catch (ProblemException problem) {
    assertValues(List.of(expectedStatus, expectedStatus), problem.code(), problem.details().getStatus());
    return;
  }
  throw new AssertionError("expected status " + expectedStatus + ", but the request succeeded");
}

<T> T findOne(List<T> items, Predicate<T> condition) {
  return items.stream().filter(condition).findFirst().orElseThrow();
}

/** Repeats search until it has exactly one match. */
<T> T waitForOne(FinalCommandStep<SearchResponse<T>> search) throws InterruptedException {
  var deadline = Instant.now().plus(TIMEOUT);
  var items = search.execute().items();
  for (; items.size() != 1 && Instant.now().isBefore(deadline); items = search.execute().items()) {
    Thread.sleep(100);
  }
  assertValues(List.of(1), items.size());
  return items.getFirst();
}

void checkTopology() {
  var topology = client.newTopologyRequest().execute();
  var partition = topology.getBrokers().getFirst().getPartitions().getFirst();
  assertValues(List.of("8.8.0", 1, 1, "LEADER", "HEALTHY"),
      topology.getGatewayVersion(), topology.getPartitionsCount(), partition.getPartitionId(), partition.getRole(), partition.getHealth());
}

void checkTotalsAndPaging() {
  assertValues(Stream.of("DEFINITION", "INSTANCE", "TASK_ELEMENT", "TASK", "VARIABLE", "INCIDENT").map(name -> getExpected(name + "_COUNT")).toList(),
      client.newProcessDefinitionSearchRequest().execute().page().totalItems(),
      client.newProcessInstanceSearchRequest().execute().page().totalItems(),
      client.newElementInstanceSearchRequest().filter(f -> f.type(ElementInstanceType.USER_TASK)).execute().page().totalItems(),
      client.newUserTaskSearchRequest().execute().page().totalItems(),
      client.newVariableSearchRequest().withFullValues().execute().page().totalItems(),
      client.newIncidentSearchRequest().execute().page().totalItems());

  Supplier<io.camunda.client.api.search.request.ProcessInstanceSearchRequest> newSearch =
      () -> client.newProcessInstanceSearchRequest().sort(s -> s.startDate().desc());
  Function<SearchResponse<ProcessInstance>, List<Long>> listKeys = page -> page.items().stream().map(ProcessInstance::getProcessInstanceKey).toList();
  var keys = listKeys.apply(newSearch.get().execute());
  var first = newSearch.get().page(p -> p.limit(5)).execute();
  var second = newSearch.get().page(p -> p.limit(5).after(first.page().endCursor())).execute();
  var previous = newSearch.get().page(p -> p.limit(5).before(second.page().startCursor())).execute();
  assertValues(List.of(keys.subList(0, 5), keys.subList(5, 10), keys.subList(0, 5)), listKeys.apply(first), listKeys.apply(second), listKeys.apply(previous));

  assertRejected(404, client.newProcessInstanceGetRequest(1));
  assertRejected(400, client.newProcessInstanceSearchRequest().filter(f -> f.hasRetriesLeft(true)));
}

void checkIncidentInCalledInstance() throws InterruptedException {
  long incidentKey = getExpected("INCIDENT_KEY"), instanceKey = getExpected("INSTANCE_KEY"), rootKey = getExpected("ROOT_INSTANCE_KEY");
  long definitionKey = getExpected("DEFINITION_KEY"), callActivityKey = getExpected("CALL_ACTIVITY_KEY");
  var errorMessage = System.getenv("EXPECTED_ERROR_MESSAGE");
  var incident = client.newIncidentGetRequest(incidentKey).execute();
  assertValues(List.of("JOB_NO_RETRIES", errorMessage, getExpected("JOB_KEY"), rootKey, getExpected("INCIDENT_TIME")), incident.getErrorType(),
      incident.getErrorMessage(), incident.getJobKey(), incident.getRootProcessInstanceKey(), incident.getCreationTime().toInstant().toEpochMilli());
  var instance = client.newProcessInstanceGetRequest(instanceKey).execute();
  assertValues(List.of("ACTIVE", "Identity check", rootKey, callActivityKey, true), instance.getState(), instance.getProcessDefinitionName(),
      instance.getParentProcessInstanceKey(), instance.getParentElementInstanceKey(), client.newProcessInstanceGetRequest(rootKey).execute().getHasIncident());
  var element = client.newElementInstanceGetRequest(getExpected("ELEMENT_KEY")).execute();
  assertValues(List.of("Verify the passport", "SERVICE_TASK", incidentKey), element.getElementName(), element.getType(), element.getIncidentKey());
  assertValues(List.of(incidentKey, incidentKey), waitForOne(client.newIncidentsByProcessInstanceSearchRequest(rootKey)).getIncidentKey(),
      waitForOne(client.newIncidentsByElementInstanceSearchRequest(callActivityKey)).getIncidentKey());
  assertValues(List.of(rootKey, instanceKey),
      client.newProcessInstanceGetCallHierarchyRequest(instanceKey).execute().stream().map(entry -> entry.getProcessInstanceKey()).toArray());

  var error = findOne(client.newIncidentProcessInstanceStatisticsByErrorRequest().execute().items(), item -> item.getErrorMessage().equals(errorMessage));
  var byDefinition = client.newIncidentProcessInstanceStatisticsByDefinitionRequest(error.getErrorHashCode()).execute().items();
  var byProcess = client.newProcessDefinitionInstanceStatisticsRequest().execute().items();
  var byVersion = waitForOne(client.newProcessDefinitionInstanceVersionStatisticsRequest("identity-check"));
  assertValues(List.of(getExpected("ERROR_INSTANCE_COUNT"), getExpected("ACTIVE_INSTANCE_COUNT"), getExpected("ACTIVE_INSTANCE_COUNT"), definitionKey),
      findOne(byDefinition, item -> item.getProcessDefinitionKey() == definitionKey).getActiveInstancesWithErrorCount(),
      findOne(byProcess, item -> item.getProcessDefinitionId().equals("identity-check")).getActiveInstancesWithIncidentCount(),
      byVersion.getActiveInstancesWithIncidentCount(), byVersion.getProcessDefinitionKey());

  assertRejected(409, client.newResolveIncidentCommand(incidentKey));
  client.newUpdateRetriesCommand(incident.getJobKey()).retries(1).execute();
  client.newResolveIncidentCommand(incidentKey).execute();
  waitForOne(client.newIncidentSearchRequest().filter(f -> f.incidentKey(incidentKey).state(IncidentState.RESOLVED)));
}

long checkDefinition() throws InterruptedException {
  long key = waitForOne(client.newProcessDefinitionSearchRequest().filter(f -> f.processDefinitionId(id -> id.like("loan-*")).isLatestVersion(true)))
      .getProcessDefinitionKey();
  var definition = client.newProcessDefinitionGetRequest(key).execute();
  assertValues(List.of("Loan application", true, true, "loan-form"), definition.getName(), definition.getHasStartForm(),
      client.newProcessDefinitionGetXmlRequest(key).execute().contains("id=\"loan-application\""),
      client.newProcessDefinitionGetFormRequest(key).execute().getFormId());
  return key;
}

/** Starts an instance with an invalid variable, repairs it, and completes the task of the instance that it calls. */
void checkLoanApplication() throws InterruptedException {
  long definitionKey = checkDefinition(), orderId = 9007199254740993L;
  var created = client.newCreateInstanceCommand().processDefinitionKey(definitionKey)
      .variables(Map.of("amount", "unknown", "order", Map.of("id", orderId))).execute();
  assertValues(List.of("loan-application", 1, "<default>"), created.getBpmnProcessId(), created.getVersion(), created.getTenantId());
  long key = created.getProcessInstanceKey();
  var incident = waitForOne(client.newIncidentSearchRequest().filter(f -> f.processInstanceKey(key).errorType(IncidentErrorType.EXTRACT_VALUE_ERROR)));
  client.newSetVariablesCommand(key).variable("amount", 5000).execute();
  client.newResolveIncidentCommand(incident.getIncidentKey()).execute();
  List<Consumer<VariableValueFilter>> byOrder = List.of(variable -> variable.name("order.id").value(Long.toString(orderId)));
  var found = waitForOne(client.newProcessInstanceSearchRequest().filter(f -> f.variables(byOrder).parentProcessInstanceKey(parent -> parent.exists(false))));
  var order = waitForOne(client.newVariableSearchRequest().filter(f -> f.processInstanceKey(key).name("order")));
  assertValues(List.of(key, "{\"id\":" + orderId + "}"), found.getProcessInstanceKey(), client.newVariableGetRequest(order.getVariableKey()).execute().getValue());

  long calledKey = waitForOne(client.newProcessInstanceSearchRequest().filter(f -> f.parentProcessInstanceKey(key))).getProcessInstanceKey();
  checkNativeTask(calledKey);
  waitForOne(client.newElementInstanceSearchRequest().filter(f -> f.processInstanceKey(key).elementId("sign").state(ElementInstanceState.ACTIVE)));
  waitForOne(client.newVariableSearchRequest().filter(f -> f.processInstanceKey(calledKey).name("score").value("700")));
  assertValues(List.of("check_checked", "checked_sign", "large_check", "loan-application-start_large"),
      client.newProcessInstanceSequenceFlowsRequest(key).execute().stream().map(ProcessInstanceSequenceFlow::getElementId).sorted().toArray());
  for (var statistics : List.of(client.newProcessInstanceElementStatisticsRequest(key).execute(),
      client.newProcessDefinitionElementStatisticsRequest(definitionKey).filter(f -> f.processInstanceKey(key)).execute())) {
    var signing = findOne(statistics, item -> item.getElementId().equals("sign"));
    assertValues(List.of(1, 0, 0, 0), signing.getActive(), signing.getCompleted(), signing.getCanceled(), signing.getIncidents());
  }

  client.newCancelInstanceCommand(key).execute();
  waitForOne(client.newProcessInstanceSearchRequest().filter(f -> f.processInstanceKey(key).state(ProcessInstanceState.TERMINATED)));
}

void checkNativeTask(long instanceKey) throws InterruptedException {
  var task = waitForOne(client.newUserTaskSearchRequest().filter(f -> f.processInstanceKey(instanceKey).priority(priority -> priority.gt(80))));
  long key = task.getUserTaskKey();
  assertValues(List.of("Score the applicant", "CREATED", List.of("risk"), "credit-form"),
      task.getName(), task.getState(), task.getCandidateGroups(), client.newUserTaskGetFormRequest(key).execute().getFormId());

  client.newSetVariablesCommand(task.getElementInstanceKey()).variable("amount", 1).local(true).execute();
  waitForOne(client.newUserTaskSearchRequest().filter(f -> f.userTaskKey(key).localVariables(Map.of("amount", 1))));
  assertValues(List.of(5000, 1), client.newUserTaskVariableSearchRequest(key).filter(f -> f.name("amount")).sort(s -> s.scopeKey().asc())
      .execute().items().stream().map(Variable::getValue).toArray());
  assertValues(List.of(1), waitForOne(client.newUserTaskEffectiveVariableSearchRequest(key).filter(f -> f.name("amount"))).getValue());

  client.newAssignUserTaskCommand(key).assignee("ann").execute();
  assertRejected(409, client.newAssignUserTaskCommand(key).assignee("bob").allowOverride(false));
  assertValues(List.of("ann"), client.newUserTaskGetRequest(key).execute().getAssignee());
  client.newUnassignUserTaskCommand(key).execute();
  client.newUpdateUserTaskCommand(key).priority(10).dueDate(OffsetDateTime.parse("2031-02-03T06:05:06+02:00")).clearCandidateGroups().execute();
  var updated = waitForOne(client.newUserTaskSearchRequest().filter(f -> f.userTaskKey(key).priority(10).assignee(assignee -> assignee.exists(false))));
  assertValues(List.of("2031-02-03T04:05:06Z", List.of()), updated.getDueDate().toInstant(), updated.getCandidateGroups());
  client.newCompleteUserTaskCommand(key).variable("score", 700).execute();
  assertValues(List.of("COMPLETED"), client.newUserTaskGetRequest(key).execute().getState());
}

void checkJobBasedTask() throws InterruptedException {
  long instanceKey = client.newCreateInstanceCommand().bpmnProcessId("expense-claim").latestVersion().execute().getProcessInstanceKey();
  long key = waitForOne(client.newUserTaskSearchRequest().filter(f -> f.processInstanceKey(instanceKey))).getUserTaskKey();
  client.newAssignUserTaskCommand(key).assignee("ann").execute();
  client.newCompleteUserTaskCommand(key).variable("approved", true).execute();
  var task = client.newUserTaskGetRequest(key).execute();
  assertValues(List.of("audit", "COMPLETED", "ann"), task.getElementId(), task.getState(), task.getAssignee());
}
