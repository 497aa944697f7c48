package operations

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

var errIncidentResolved = &Failure{model.OutcomeNotFound, "The incident is already resolved"}

// planRetries sets the outcome or the workflow of each item.
func (b *bulkBatch) planRetries(ctx context.Context, prefix model.Prefix) error {
	ids, _ := b.listIDs()
	incidents, err := b.repository.reader.GetLiveDocuments[projection.Incident](ctx, projection.KindIncident, ids)
	if err == nil {
		err = b.loadStoredOperations(ctx)
	}
	if err != nil {
		return err
	}
	for _, item := range b.items {
		switch incident := incidents[item.targetID]; {
		case item.stored != nil:
			item.workflowID, item.operation = formatWorkflowID(prefix, item.stored, item.targetID), item.stored
		case incident == nil || !b.canAccess(incident.Header):
			item.setFailure(newNotFound("open incident "+item.targetID), "")
		case incident.State != projection.StateActive:
			item.setFailure(errIncidentResolved, incident.ProcessInstanceID)
		default:
			resolution := b.newOperation(item.operationID, projection.OperationResolveIncident, incident.Header)
			resolution.Parameters.TargetKey, resolution.Command.ExhaustedJobKey = incident.Key, getExhaustedJobKey(incident)
			item.workflowID, item.operation = formatWorkflowID(prefix, resolution, item.targetID), resolution
		}
	}
	return nil
}
