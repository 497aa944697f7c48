package importer

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
)

// AcknowledgeGaps forgets the missing records of every partition, and returns their descriptions.
func (i *Importer) AcknowledgeGaps(ctx context.Context) ([]string, error) {
	// The inventory reveals the losses that a stopped or paused import has not recorded yet.
	inventory, err := i.Source.TakeInventory(ctx, nil)
	if err != nil {
		return nil, err
	}
	return i.updatePartitions(ctx, func(cursors []zeebe.Cursor) (losses []string) {
		for j := range cursors {
			losses = append(losses, cursors[j].AcknowledgeLosses(inventory, i.Source.Now())...)
		}
		return losses
	})
}

// AcknowledgeConflicts lets every partition that a broker conflict has stalled continue, and returns the evidence.
func (i *Importer) AcknowledgeConflicts(ctx context.Context) ([]string, error) {
	return i.updatePartitions(ctx, func(cursors []zeebe.Cursor) []string {
		conflict := zeebe.FindConflict(cursors)
		if conflict == nil {
			return nil
		}
		for j := range cursors {
			cursors[j].AcceptBroker(*conflict, i.Source.Now())
		}
		return []string{conflict.Evidence}
	})
}

// updatePartitions applies change to the cursors of every partition, and collects its descriptions.
func (i *Importer) updatePartitions(ctx context.Context, change func([]zeebe.Cursor) []string) (all []string, err error) {
	partitions, err := i.Store.Cursors.RefreshAndListPartitions(ctx)
	if err != nil {
		return nil, err
	}
	for _, partition := range partitions {
		var descriptions []string
		if err := i.Store.Cursors.Update(ctx, partition, func(cursors []zeebe.Cursor) { descriptions = change(cursors) }); err != nil {
			return all, err
		}
		all = append(all, descriptions...)
	}
	return all, nil
}
