package zeebe

import (
	_ "embed"
	"encoding/json/jsontext"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
)

// Element types, as records name them.
const (
	typeProcess       = "PROCESS"
	typeSubProcess    = "SUB_PROCESS"
	typeMultiInstance = "MULTI_INSTANCE_BODY"
	typeCallActivity  = "CALL_ACTIVITY"
	typeUserTask      = "USER_TASK"
	typeServiceTask   = "SERVICE_TASK"
	typeManualTask    = "MANUAL_TASK"
	typeGateway       = "EXCLUSIVE_GATEWAY"
	typeStartEvent    = "START_EVENT"
	typeEndEvent      = "END_EVENT"
	typeSequenceFlow  = "SEQUENCE_FLOW"
)

const (
	// largeAmount is the value of the variable "amount" above which a gateway takes its conditional flow.
	largeAmount = 1000
	// The survey process and its form are deleted by FinishInstances.
	surveyProcessID = "customer-survey"
	surveyFormID    = "survey-form"
)

// node is a BPMN element. The children of a scope are a sequence, each with a flow to the next.
type node struct {
	kind, id, name string
	children       []*node
	// defaultTargetID is the id of the target of a gateway's default flow.
	defaultTargetID string
	// calledProcessID is the process that a call activity starts.
	calledProcessID string
	// inputs are local variables that the element sets when it starts.
	inputs Variables
	// multiInstanceAssignees makes a user task multi-instance, with one task for each assignee.
	multiInstanceAssignees []string

	native            bool
	assignee          string
	groups, users     []string
	dueDays, priority int
	form              *form // of a user task or start event
	linksForm         bool  // the form is deployed separately from the process
}

// form is a form-js form. A simulated completion submits one of each field's sampleValues.
type form struct {
	id, title string
	fields    []formField
}

type formField struct {
	kind, key, label string
	sampleValues     []string
}

var (
	approvedField = formField{"checkbox", "approved", "Approved", []string{"true", "true", "false"}}
	commentField  = formField{"textarea", "comment", "Comment", []string{`"Checked"`, `"Receipts are complete"`, `"Geprüft ✓"`, `""`, "null"}}

	expenseForm  = &form{"expense-form", "Expense claim", []formField{approvedField}}
	leaveForm    = &form{"leave-form", "Leave request", []formField{approvedField, commentField}}
	packingForm  = &form{"packing-form", "Packing", []formField{{"number", "parcels", "Parcels", []string{"1", "2", "3"}}}}
	contractForm = &form{"contract-form", "Contract review", []formField{commentField}}
	creditForm   = &form{"credit-form", "Credit check", []formField{{"number", "score", "Score", []string{"540", "710.5", "820"}}}}
	surveyForm   = &form{surveyFormID, "Survey", []formField{{"number", "rating", "Rating", []string{"3", "4", "5"}}}}
	loanForm     = &form{"loan-form", "Loan application", []formField{{kind: "number", key: "amount", label: "Amount"}}}
	followUpForm = &form{"follow-up-form", "Follow-up", []formField{commentField}}
)

// creditSchema is the form shown in the README. A simulated completion submits only its required field.
//
//go:embed credit.form
var creditSchema string

func (f *form) buildSchema() string {
	if f == creditForm {
		return creditSchema
	}
	type component struct {
		ID    string `json:"id"`
		Type  string `json:"type"`
		Key   string `json:"key,omitempty"`
		Label string `json:"label,omitempty"`
		Text  string `json:"text,omitempty"`
	}
	components := []component{{ID: "title", Type: "text", Text: "# " + f.title}}
	for _, field := range f.fields {
		components = append(components, component{ID: "field-" + field.key, Type: field.kind, Key: field.key, Label: field.label})
	}
	return formatJSON(struct {
		ID            string      `json:"id"`
		Type          string      `json:"type"`
		SchemaVersion int         `json:"schemaVersion"`
		Components    []component `json:"components"`
	}{f.id, "default", 4, components})
}

// model is a process as modelled for one release.
type model struct {
	process *node
	// weight is the model's share of started instances.
	weight int
	// isRevision marks a newer version of the preceding model. It has the same structure and is a migration target.
	isRevision bool
}

// buildCatalogue returns the models, restricted to the features of release r.
// The weights yield about 36 records per instance.
func buildCatalogue(r release) []model {
	// newUserTask clears the features of n that the release lacks.
	newUserTask := func(n node) *node {
		n.kind = typeUserTask
		n.native = valueSince(r, sinceNativeTasks, n.native)
		n.linksForm = valueSince(r, sinceLinkedForms, n.linksForm)
		n.users, n.dueDays = valueSince(r, sinceSchedule, n.users), valueSince(r, sinceSchedule, n.dueDays)
		n.priority = valueSince(r, sincePriority, n.priority)
		return &n
	}
	newServiceTask := func(id, name string) *node { return &node{kind: typeServiceTask, id: id, name: name} }
	newExpenseProcess := func(id, name string) *node {
		return newScope(typeProcess, "expense-claim", "Expense claim",
			newUserTask(node{id: id, name: name, groups: []string{"accounting"}, dueDays: 3, form: expenseForm}),
			newServiceTask("pay", "Pay out"),
			&node{kind: typeManualTask, id: "file", name: "File the receipts"})
	}
	newLeaveProcess := func(id, name string) *node {
		return newScope(typeProcess, "leave-request", "Leave request",
			newUserTask(node{id: id, name: name, native: true, assignee: "demo", users: []string{"demo", "manager-1"},
				dueDays: 2, priority: 70, form: leaveForm, linksForm: true}),
			&node{kind: typeManualTask, id: "inform", name: "Inform the team"})
	}
	shipping := newScope(typeSubProcess, "shipping", "Shipping",
		newUserTask(node{id: "pack", name: "Pack the goods", assignee: "clerk-1", groups: []string{"warehouse"}, form: packingForm, linksForm: true}))
	shipping.inputs = Variables{"carrier": jsontext.Value(`"rail"`), "parcels": jsontext.Value("0")}

	loan := newScope(typeProcess, "loan-application", "Loan application",
		&node{kind: typeGateway, id: "large", name: "Large amount?", defaultTargetID: "checked"},
		&node{kind: typeCallActivity, id: "check", name: "Check credit", calledProcessID: "credit-check"},
		&node{kind: typeGateway, id: "checked"},
		newUserTask(node{id: "sign", native: true, groups: []string{"sales"}}))
	loan.children[0].form, loan.children[0].linksForm = loanForm, r >= sinceLinkedForms

	models := []model{{process: newExpenseProcess("review", "Review the claim"), weight: 5}}
	if r >= sinceMigration {
		models = append(models, model{process: newExpenseProcess("audit", "Audit the claim"), isRevision: true})
	}
	models = append(models, model{process: newLeaveProcess("decide", "Decide on leave"), weight: 4})
	if r >= sinceMigration {
		models = append(models, model{process: newLeaveProcess("approve", "Approve leave"), isRevision: true})
	}
	return append(models,
		model{weight: 2, process: newScope(typeProcess, "order-fulfilment", "Order fulfilment", newServiceTask("reserve", "Reserve stock"), shipping)},
		model{weight: 1, process: newScope(typeProcess, "contract-review", "Contract review",
			newUserTask(node{id: "read", name: "Read the contract", native: true, multiInstanceAssignees: []string{"clerk-1", "clerk-2"},
				groups: []string{"legal", "sales"}, priority: 20, form: contractForm, linksForm: true}))},
		model{process: newScope(typeProcess, "credit-check", "Credit check",
			newUserTask(node{id: "score", name: "Score the applicant", native: true, groups: []string{"risk"}, dueDays: 1,
				priority: 90, form: creditForm, linksForm: true}))},
		model{weight: 2, process: loan},
		model{weight: 1, process: newScope(typeProcess, surveyProcessID, "Customer survey",
			newUserTask(node{id: "ask", name: "Ask for a rating", groups: []string{"support"}, form: surveyForm, linksForm: true}),
			newUserTask(node{id: "follow-up", name: "Follow up", assignee: "demo", form: followUpForm}))},
	)
}

// buildCallTree returns three models, of which each calls the preceding one. Each has an element that can raise an incident.
func buildCallTree() []model {
	return []model{
		{process: newScope(typeProcess, "sanctions-screening", "Sanctions screening",
			&node{kind: typeGateway, id: "high-value", name: "High value?", defaultTargetID: "screened"},
			&node{kind: typeServiceTask, id: "search", name: "Search the sanctions lists"},
			&node{kind: typeGateway, id: "screened"})},
		{process: newScope(typeProcess, "identity-check", "Identity check",
			&node{kind: typeServiceTask, id: "verify", name: "Verify the passport"},
			&node{kind: typeCallActivity, id: "screen", name: "Screen the customer", calledProcessID: "sanctions-screening"})},
		{weight: 2, process: newScope(typeProcess, "account-opening", "Account opening",
			&node{kind: typeCallActivity, id: "identify", name: "Check the identity", calledProcessID: "identity-check"},
			&node{kind: typeServiceTask, id: "open", name: "Open the account"})},
	}
}

// newScope encloses elements in a start event and an end event.
func newScope(kind, id, name string, elements ...*node) *node {
	children := append([]*node{{kind: typeStartEvent, id: id + "-start"}}, elements...)
	return &node{kind: kind, id: id, name: name, children: append(children, &node{kind: typeEndEvent, id: id + "-end"})}
}

// listNodes returns n and its descendants, in an order that depends only on the model's structure.
func (n *node) listNodes() []*node {
	nodes := []*node{n}
	for _, child := range n.children {
		nodes = append(nodes, child.listNodes()...)
	}
	return nodes
}

// listSuccessors returns the targets of child's flows: the next sibling, then a gateway's default target.
func (n *node) listSuccessors(child *node) []*node {
	var targets []*node
	for i, candidate := range n.children[1:] {
		if n.children[i] == child || candidate.id == child.defaultTargetID {
			targets = append(targets, candidate)
		}
	}
	return targets
}

func (n *node) embedsForm() bool { return n.form != nil && !n.linksForm }

func (n *node) embeddedFormKey() string { return "camunda-forms:bpmn:" + n.form.id }

func formatFlowID(from, to *node) string { return from.id + "_" + to.id }

// formatJSON encodes value, which must be of a type that cannot fail to encode.
func formatJSON(value any) string {
	text, err := jsoncodec.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
