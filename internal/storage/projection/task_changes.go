package projection

import (
	"cmp"
	"slices"
)

// TaskChanges is the changeset of a task update. A nil field keeps its attribute, and an empty value clears it.
type TaskChanges struct {
	// DueDate and FollowUpDate are in RFC 3339 format.
	DueDate         *string   `json:"dueDate,omitzero"`
	FollowUpDate    *string   `json:"followUpDate,omitzero"`
	CandidateUsers  *[]string `json:"candidateUsers,omitzero"`
	CandidateGroups *[]string `json:"candidateGroups,omitzero"`
	Priority        *int32    `json:"priority,omitzero"`
}

// ApplyTo returns attributes with the changes.
func (c *TaskChanges) ApplyTo(attributes TaskAttributes) TaskAttributes {
	if c.DueDate != nil {
		attributes.DueDate = ParseInstant(*c.DueDate)
	}
	if c.FollowUpDate != nil {
		attributes.FollowUpDate = ParseInstant(*c.FollowUpDate)
	}
	attributes.Priority = *cmp.Or(c.Priority, &attributes.Priority)
	attributes.SetCandidates(*cmp.Or(c.CandidateUsers, &attributes.CandidateUsers), *cmp.Or(c.CandidateGroups, &attributes.CandidateGroups))
	return attributes
}

// IsAppliedTo reports whether attributes already has every changed value.
func (c *TaskChanges) IsAppliedTo(attributes TaskAttributes) bool {
	isEqual := func(a, b *Instant) bool { return a == b || a != nil && b != nil && *a == *b }
	changed := c.ApplyTo(attributes)
	return isEqual(changed.DueDate, attributes.DueDate) && isEqual(changed.FollowUpDate, attributes.FollowUpDate) && changed.Priority == attributes.Priority &&
		slices.Equal(changed.CandidateUsers, attributes.CandidateUsers) && slices.Equal(changed.CandidateGroups, attributes.CandidateGroups)
}
