openapi: 3.0.3
info:
  title: Tidemark task API
  version: "1"
  description: |
    Tasklist's REST API v1, over live and archived tasks, and the UI's additional endpoints under /v1/internal.
    Keys are strings. A variable's value is a string that contains JSON. The maximum body size is 8 MiB.
    An unknown field in a request is an error.
servers:
  - url: /
  - url: /tasklist
security: [{bearer: []}, {basic: []}, {session: []}]
paths:
  /v1/tasks/search:
    post:
      operationId: searchTasks
      summary: Return one page of the tasks that match every filter
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Search"}}}
      responses:
        "200":
          description: The page. It has fewer than pageSize tasks only if no more tasks match.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/SearchItem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tasks/{taskId}:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    get:
      operationId: getTask
      summary: Return a task
      responses:
        "200": {$ref: "#/components/responses/Task"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tasks/{taskId}/assign:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    patch:
      operationId: assignTask
      summary: Claim a task or, as an API user, assign it to any user
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                assignee: {type: string, maxLength: 256, description: Defaults to the caller. Required for API users.}
                allowOverrideAssignment: {type: boolean, default: true, description: Only for API users.}
      responses:
        "200": {$ref: "#/components/responses/Task"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tasks/{taskId}/unassign:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    patch:
      operationId: unassignTask
      summary: Remove the assignee of a task
      responses:
        "200": {$ref: "#/components/responses/Task"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tasks/{taskId}/complete:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    patch:
      operationId: completeTask
      summary: Complete a task, and store a snapshot of its variables
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Values"}}}
      responses:
        "200": {$ref: "#/components/responses/Task"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tasks/{taskId}/variables:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    post:
      operationId: saveDrafts
      summary: Replace all drafts of a task. They are never sent to Zeebe.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Values"}}}
      responses:
        "204": {description: Saved.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tasks/{taskId}/variables/search:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    post:
      operationId: searchVariables
      summary: Return an open task's variables and drafts, or a completed task's snapshot
      requestBody:
        content:
          application/json:
            schema:
              type: object
              description: At most one list may have entries. With none, every variable is returned.
              properties:
                variableNames: {type: array, items: {type: string}}
                includeVariables: {$ref: "#/components/schemas/Inclusions"}
      responses:
        "200":
          description: Sorted by name.
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                    - $ref: "#/components/schemas/Variable"
                    - type: object
                      required: [draft]
                      properties:
                        draft: {nullable: true, allOf: [{$ref: "#/components/schemas/ShownValue"}]}
        default: {$ref: "#/components/responses/Problem"}
  /v1/variables/{variableId}:
    get:
      operationId: getVariable
      summary: Return a variable with its full value
      parameters: [{name: variableId, in: path, required: true, schema: {type: string}}]
      responses:
        "200":
          description: >-
            The variable. Its value is null if it is only a draft. A draft belongs to one task, so it is null while
            several open tasks that the caller may access share the variable: search the variables of the task instead.
          content:
            application/json:
              schema:
                type: object
                required: [id, name, value, draft, tenantId]
                properties:
                  id: {type: string}
                  name: {type: string}
                  value: {type: string, nullable: true}
                  draft: {type: object, nullable: true, required: [value], properties: {value: {type: string}}}
                  tenantId: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/forms/{formId}:
    get:
      operationId: getForm
      summary: Return a form that a process uses
      parameters:
        - name: formId
          in: path
          required: true
          description: A deployed form's id or key, or the part of an embedded form's key after the last colon.
          schema: {type: string}
        - {name: processDefinitionKey, in: query, required: true, schema: {type: string}}
        - {name: version, in: query, description: By default the embedded form or the newest deployed one., schema: {type: integer}}
      responses:
        "200":
          description: The form.
          content:
            application/json:
              schema:
                type: object
                required: [id, processDefinitionKey, schema, version, tenantId, isDeleted]
                properties:
                  id: {type: string}
                  processDefinitionKey: {type: string}
                  schema: {type: string, description: The form's JSON.}
                  version: {type: integer, nullable: true}
                  tenantId: {type: string}
                  isDeleted: {type: boolean}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/users/current:
    get:
      operationId: currentUser
      summary: Return the caller
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema:
                type: object
                required: [userId, displayName, permissions, roles, groups, tenants, apiUser, signedIn]
                properties:
                  userId: {type: string, description: The caller's name as an assignee.}
                  displayName: {type: string}
                  permissions: {type: array, items: {type: string, enum: [read, write]}}
                  roles: {type: array, items: {type: string}}
                  groups: {type: array, items: {type: string}}
                  tenants: {type: array, nullable: true, items: {type: string}, description: Null for all tenants.}
                  apiUser: {type: boolean}
                  signedIn: {type: boolean, description: False when no sign-in is configured.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/users:
    get:
      operationId: listUsers
      summary: Return the configured users of the caller's tenants, and the assignees and candidate users of tasks that it may access
      parameters: [{name: prefix, in: query, description: The start of userId in any case., schema: {type: string, maxLength: 256}}]
      responses:
        "200":
          description: The first 50 users, sorted by userId.
          content:
            application/json:
              schema:
                type: array
                items: {type: object, required: [userId, displayName], properties: {userId: {type: string}, displayName: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/tasks/{taskId}/drafts:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    patch:
      operationId: patchDrafts
      summary: Change only the named drafts of a task. A value that equals the task's variable removes the draft.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                set:
                  type: array
                  items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string, description: JSON text.}}}
                remove: {type: array, items: {type: string}}
                expected:
                  description: The values that drafts must have to be changed, or an empty string for no draft. Another value gives status 409.
                  type: array
                  items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}
      responses:
        "204": {description: Saved.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/processes:
    get:
      operationId: listProcesses
      summary: List the latest version of each process in the caller's tenants, sorted by name
      parameters:
        - {name: query, in: query, description: "A part of the name or of the BPMN process id in any case, or the key.", schema: {type: string}}
        - {name: tenantId, in: query, schema: {type: string}}
        - {name: isStartedByForm, in: query, description: Whether the process has a start form., schema: {type: boolean}}
      responses:
        "200":
          description: The processes.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Process"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/processes/{processDefinitionKey}:
    parameters: [{name: processDefinitionKey, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getProcess
      summary: Return a version of a process with its BPMN file
      responses:
        "200":
          description: The process.
          content: {application/json: {schema: {$ref: "#/components/schemas/Process"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/processes/{bpmnProcessId}/start:
    parameters: [{name: bpmnProcessId, in: path, required: true, schema: {type: string}}]
    patch:
      operationId: startProcess
      summary: Start an instance of the latest version. After status 504 the instance may exist.
      parameters:
        - {name: tenantId, in: query, schema: {type: string, default: <default>}}
        - {name: requestId, in: query, schema: {type: string}, description: "A request that repeats the id starts nothing, and returns the result of the first."}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                variables:
                  type: array
                  items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string, description: JSON text.}}}
      responses:
        "200":
          description: The instance was started.
          content:
            application/json:
              schema: {type: object, required: [id], properties: {id: {type: string, description: The key of the process instance.}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/tasks/find:
    post:
      operationId: findTasks
      summary: Return one page of the tasks that match a search and the terms of the web app's search box
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                search: {$ref: "#/components/schemas/Search"}
                key: {type: string, description: "The key of the task, of its instance, or of an instance above that in the call tree."}
                words: {type: array, maxItems: 50, items: {type: string}, description: "Each must occur in the name of the task or its process, in any case."}
                name: {type: string, description: "The task's name, or its element id if it has none."}
                bpmnProcessId: {type: string}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [name, operator, values]
                    properties:
                      name: {type: string, description: "A variable's name, optionally followed by a dotted path."}
                      operator: {type: string, enum: [$eq, $neq, $in, $notIn, $like, $gt, $gte, $lt, $lte, $exists]}
                      values: {type: array, items: {type: string}, description: "JSON text, or the pattern of $like."}
      responses:
        "200":
          description: The page. Without a state, it includes cancelled tasks.
          content:
            application/json:
              schema:
                type: object
                required: [tasks, partiallySearchedVariables]
                properties:
                  tasks: {type: array, items: {$ref: "#/components/schemas/SearchItem"}}
                  partiallySearchedVariables: {type: array, items: {type: string}, description: The conditions that may have missed a match.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/task-names:
    get:
      operationId: listTaskNames
      summary: List the distinct names of the tasks that the caller may access, with their processes
      parameters: [{name: state, in: query, schema: {type: string, enum: [CREATED, COMPLETED, CANCELED, FAILED]}}]
      responses:
        "200":
          description: The names.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [bpmnProcessId, processName, name]
                  properties: {bpmnProcessId: {type: string}, processName: {type: string}, name: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/queues:
    get:
      operationId: queueCounts
      summary: Count the tasks that the caller may access
      responses:
        "200":
          description: The size of each queue.
          content:
            application/json:
              schema:
                type: object
                required: [open, mine, unassigned, completed]
                properties:
                  open: {type: integer}
                  mine: {type: integer}
                  unassigned: {type: integer}
                  completed: {type: integer, description: A task is counted twice while it is being archived.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/tasks/{taskId}/hand-over:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    patch:
      operationId: handOver
      summary: Reassign a task to another user, as its assignee or as an operator
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [assignee], properties: {assignee: {type: string, maxLength: 256}}}
      responses:
        "200": {$ref: "#/components/responses/Task"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/tasks/{taskId}/take-back:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    patch:
      operationId: takeBack
      summary: Assign a task to the caller, within 10 minutes after the caller handed it over
      responses:
        "200": {$ref: "#/components/responses/Task"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/tasks/{taskId}/history:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    get:
      operationId: taskHistory
      summary: Return a task's creation, the operations on it, and its end
      responses:
        "200":
          description: Oldest first. The task's creation and end have only a type and a date.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [type, date, user, assignee, state, outcome, detail]
                  properties:
                    type: {type: string, enum: [CREATED, ASSIGN, UNASSIGN, UPDATE, COMPLETE, COMPLETED, CANCELED]}
                    date: {$ref: "#/components/schemas/Date"}
                    user: {type: string, nullable: true}
                    assignee: {type: string, nullable: true}
                    state: {type: string, nullable: true, enum: [PENDING, COMPLETED, FAILED, null]}
                    outcome: {nullable: true, allOf: [{$ref: "#/components/schemas/Outcome"}]}
                    detail: {type: string, nullable: true}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/tasks/{taskId}/diagram:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    get:
      operationId: taskDiagram
      summary: Return the BPMN XML of a task's process definition
      responses:
        "200":
          description: The BPMN XML and the id of the task's element.
          content:
            application/json:
              schema:
                type: object
                required: [bpmnXml, taskDefinitionId, bpmnProcessId, version]
                properties:
                  bpmnXml: {type: string}
                  taskDefinitionId: {type: string}
                  bpmnProcessId: {type: string}
                  version: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
  /v1/internal/tasks/{taskId}/last-variables:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    get:
      operationId: lastVariables
      summary: Return a task's variables and, if it ended outside Tidemark or has failed, the instance's last known values
      responses:
        "200":
          description: Sorted by name.
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf:
                    - $ref: "#/components/schemas/Variable"
                    - type: object
                      required: [lastKnown]
                      properties:
                        lastKnown: {type: boolean, description: The value is the instance's. A finished task omits the variables that were written after it ended.}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, bearerFormat: JWT}
    basic: {type: http, scheme: basic}
    session: {type: apiKey, in: cookie, name: TASKLIST-SESSION}
  parameters:
    taskId: {name: taskId, in: path, required: true, schema: {type: string}}
  responses:
    Task:
      description: The current state of the task.
      content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}
    Problem:
      description: |
        400: invalid input, or the task's state forbids the change. 401: not signed in. 403: not allowed.
        404: not found, or in another tenant. 413: too large. 415: not JSON. 500: the search cluster failed.
        502: Tidemark's Zeebe account is not authorized. 503: nothing was changed, try again. 504: the outcome is not known yet.
      content:
        application/problem+json:
          schema:
            type: object
            required: [status, message]
            properties:
              status: {type: integer}
              message: {type: string}
              instance: {type: string, description: Identifies the log line of a server error.}
              outcome: {$ref: "#/components/schemas/Outcome"}
  schemas:
    Date:
      type: string
      pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\+0000$'
      example: "2025-03-12T09:15:00.000+0000"
    OptionalDate: {nullable: true, allOf: [{$ref: "#/components/schemas/Date"}]}
    State: {type: string, enum: [CREATED, COMPLETED, CANCELED, FAILED]}
    Implementation: {type: string, enum: [JOB_WORKER, ZEEBE_USER_TASK]}
    Process:
      type: object
      required: [id, name, bpmnProcessId, version, startEventFormId, tenantId, sortValues]
      properties:
        id: {type: string, description: The process definition key.}
        name: {type: string, nullable: true}
        bpmnProcessId: {type: string}
        version: {type: integer}
        startEventFormId: {type: string, nullable: true, description: "The id of the start form, for /v1/forms/{formId}."}
        tenantId: {type: string}
        sortValues: {type: array, items: {type: string}}
        bpmnXml: {type: string, description: Returned only for a single process.}
    Outcome:
      type: string
      enum: [APPLIED, TASK_IS_NOT_ACTIVE, TASK_NOT_ASSIGNED, TASK_ALREADY_ASSIGNED, TASK_NOT_ASSIGNED_TO_CURRENT_USER,
        NOT_FOUND, INVALID_STATE, REFUSED, DENIED_BY_LISTENER, GATEWAY_FORBIDDEN, NOT_SENT, UNKNOWN]
    Task:
      type: object
      required: [id, name, taskDefinitionId, processName, creationDate, completionDate, dueDate, followUpDate, assignee,
        taskState, formKey, formId, formVersion, isFormEmbedded, processDefinitionKey, processInstanceKey, tenantId,
        candidateGroups, candidateUsers, implementation, priority]
      properties:
        id: {type: string}
        name: {type: string, description: The element's name or else its id.}
        taskDefinitionId: {type: string}
        processName: {type: string, description: The process's name or else its id.}
        creationDate: {$ref: "#/components/schemas/OptionalDate"}
        completionDate: {$ref: "#/components/schemas/OptionalDate"}
        dueDate: {$ref: "#/components/schemas/OptionalDate"}
        followUpDate: {$ref: "#/components/schemas/OptionalDate"}
        assignee: {type: string, nullable: true}
        taskState: {$ref: "#/components/schemas/State"}
        formKey: {type: string, nullable: true, description: A form's key or an external form reference.}
        formId: {type: string, nullable: true}
        formVersion: {type: integer, nullable: true}
        isFormEmbedded: {type: boolean, nullable: true}
        processDefinitionKey: {type: string}
        processInstanceKey: {type: string}
        tenantId: {type: string}
        candidateGroups: {type: array, nullable: true, items: {type: string}}
        candidateUsers: {type: array, nullable: true, items: {type: string}}
        implementation: {$ref: "#/components/schemas/Implementation"}
        priority: {type: integer}
    SearchItem:
      allOf:
        - $ref: "#/components/schemas/Task"
        - type: object
          required: [sortValues, isFirst, variables, context]
          properties:
            sortValues: {$ref: "#/components/schemas/Cursor"}
            isFirst: {type: boolean, description: True for the first of all tasks that match.}
            variables: {type: array, items: {$ref: "#/components/schemas/Variable"}}
            context: {type: string, nullable: true, description: The variable taskContextDisplayName.}
    ShownValue:
      type: object
      required: [value, isValueTruncated, previewValue]
      properties:
        value: {type: string, nullable: true, description: Null for a long value unless alwaysReturnFullValue was set.}
        isValueTruncated: {type: boolean}
        previewValue: {type: string, nullable: true}
    Variable:
      allOf:
        - {type: object, required: [id, name], properties: {id: {type: string}, name: {type: string}}}
        - $ref: "#/components/schemas/ShownValue"
    Values:
      type: object
      properties:
        variables:
          type: array
          maxItems: 10000
          items:
            type: object
            required: [name, value]
            properties:
              name: {type: string}
              value: {description: JSON text in a string. A value of any other type is used as it is.}
    Inclusions:
      type: array
      items:
        type: object
        required: [name]
        properties: {name: {type: string}, alwaysReturnFullValue: {type: boolean, default: false}}
    Names: {type: array, maxItems: 1000, items: {type: string}, description: Matches any of the values.}
    Cursor: {type: array, items: {type: string}, description: A task's sortValues.}
    Period:
      type: object
      description: Both bounds are inclusive. The offset may be written Z, +00:00 or +0000.
      properties: {from: {type: string}, to: {type: string}}
    Search:
      type: object
      description: Without a state, every state but CANCELED matches. At most one of the four cursors may be given.
      properties:
        state: {$ref: "#/components/schemas/State"}
        assigned: {type: boolean}
        assignee: {type: string}
        assignees: {$ref: "#/components/schemas/Names"}
        candidateGroup: {type: string}
        candidateGroups: {$ref: "#/components/schemas/Names"}
        candidateUser: {type: string}
        candidateUsers: {$ref: "#/components/schemas/Names"}
        taskDefinitionId: {type: string}
        processDefinitionKey: {type: string}
        processInstanceKey: {type: string}
        implementation: {$ref: "#/components/schemas/Implementation"}
        tenantIds: {$ref: "#/components/schemas/Names"}
        dueDate: {$ref: "#/components/schemas/Period"}
        followUpDate: {$ref: "#/components/schemas/Period"}
        priority:
          type: object
          description: If eq is set, the other bounds are ignored.
          properties: {eq: {type: integer}, gt: {type: integer}, gte: {type: integer}, lt: {type: integer}, lte: {type: integer}}
        taskVariables:
          type: array
          maxItems: 20
          description: Compares JSON text with the variables in an open task's scopes, or in a completed task's snapshot.
          items:
            type: object
            required: [name, value]
            properties: {name: {type: string}, value: {type: string}, operator: {type: string, enum: [eq]}}
        includeVariables: {$ref: "#/components/schemas/Inclusions"}
        pageSize: {type: integer, minimum: 1, maximum: 1000, default: 50}
        sort:
          type: array
          description: By default the newest completionTime first for finished states, and else the newest creationTime.
          items:
            type: object
            required: [field]
            properties:
              field: {type: string, enum: [creationTime, completionTime, dueDate, followUpDate, priority]}
              order: {type: string, enum: [ASC, DESC], default: ASC}
        searchAfter: {$ref: "#/components/schemas/Cursor"}
        searchAfterOrEqual: {$ref: "#/components/schemas/Cursor"}
        searchBefore: {$ref: "#/components/schemas/Cursor"}
        searchBeforeOrEqual: {$ref: "#/components/schemas/Cursor"}
