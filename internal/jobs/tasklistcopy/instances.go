package tasklistcopy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// Tasklist has no document for a process instance that is active or that its archiver has processed, and stores only the
// end of any other. The copy derives each instance from its stored documents after writing those, so it writes it once.

// A batch scans until it has found instancesPerBatch unfinished instances, but at most maxScannedInstances.
const instancesPerBatch, maxScannedInstances = 5000, 50_000

// keyMaxima has the highest process instance key of each partition.
type keyMaxima map[int]int64

func (m keyMaxima) add(key int64) { m[int(key>>keyBits)] = max(m[int(key>>keyBits)], key) }

func (m keyMaxima) covers(key int64) bool { return key <= m[int(key>>keyBits)] }

// merge returns the maxima of both, and modifies neither.
func (m keyMaxima) merge(other keyMaxima) keyMaxima {
	merged := keyMaxima{}
	for _, maxima := range []keyMaxima{m, other} {
		for _, key := range maxima {
			merged.add(key)
		}
	}
	return merged
}

// derivedInstance is an active process instance, as its live documents imply it.
type derivedInstance struct {
	document    *projection.ProcessInstance
	hasOpenTask bool
	// lastTaskEnd has the state and completion time of the task that finished last, if any.
	lastTaskEnd projection.InstanceLifecycle
	isStored    bool
}

func (d *derivedInstance) addTask(task store.InstanceMember) {
	// The task with the highest key takes precedence, and any record overrides it.
	if version := (projection.FieldVersion{Revision: task.Key}); version.Compare(d.document.FieldVersions.Definition) > 0 {
		d.document.InstanceDefinition, d.document.FieldVersions.Definition = task.Definition, version
	}
	switch {
	case !task.State.IsFinished():
		d.hasOpenTask = true
	case task.CompletionTime != 0 && (d.lastTaskEnd.EndDate == nil || task.CompletionTime > *d.lastTaskEnd.EndDate):
		d.lastTaskEnd = projection.InstanceLifecycle{State: task.State, EndDate: new(task.CompletionTime)}
	}
}

func (d *derivedInstance) inferEnd() {
	d.document.InstanceLifecycle, d.document.FieldVersions.Lifecycle = d.lastTaskEnd, inferredEndVersion
	if d.lastTaskEnd.EndDate == nil {
		d.document.State, d.document.EndDate = projection.StateCompleted, new(projection.Instant(time.Now().UnixMilli()))
	}
}

// deriveInstances returns, by ID, those of instanceIDs that have a searchable live task, flow node or variable.
func (c *Copier) deriveInstances(ctx context.Context, instanceIDs []string) (map[string]*derivedInstance, error) {
	instances := make(map[string]*derivedInstance, len(instanceIDs))
	addMember := func(member store.InstanceMember) *derivedInstance {
		instance := instances[member.ProcessInstanceID]
		if instance == nil {
			header := projection.Header{ProcessInstanceID: member.ProcessInstanceID, PartitionID: member.PartitionID, TenantID: projection.DefaultTenant}
			instance = &derivedInstance{document: newActiveInstance(header)}
			instances[member.ProcessInstanceID] = instance
		}
		if member.TenantID != projection.DefaultTenant && member.TenantID != "" {
			instance.document.TenantID = member.TenantID
		}
		return instance
	}
	err := c.store.Documents.VisitInstanceMembers(ctx, instanceIDs, []projection.Kind{projection.KindTask}, func(task store.InstanceMember) {
		addMember(task).addTask(task)
	})
	if err != nil {
		return nil, err
	}
	idsWithoutTask := slices.DeleteFunc(slices.Clone(instanceIDs), func(id string) bool { return instances[id] != nil })
	otherKinds := append([]projection.Kind{projection.KindFlowNode}, projection.VariableKinds...)
	err = c.store.Documents.VisitInstanceMembers(ctx, idsWithoutTask, otherKinds, func(member store.InstanceMember) { addMember(member) })
	return instances, err
}

// readUnfinishedInstances lists instances whose process-instance document is absent or active.
func (b *copyBatch) readUnfinishedInstances(ctx context.Context) error {
	var after string
	if b.start.After != "" {
		if err := jsoncodec.Unmarshal([]byte(b.start.After), &after); err != nil {
			return fmt.Errorf("decode the checkpoint of the copy: %w", err)
		}
	}
	for scannedCount := 0; len(b.instanceIDs) < instancesPerBatch && scannedCount < maxScannedInstances; scannedCount += store.InstanceIDPageSize {
		instanceIDs, next, err := b.copier.store.Archive.ListUnfinishedInstances(ctx, after)
		if err != nil {
			return err
		}
		b.instanceIDs, after = append(b.instanceIDs, instanceIDs...), next
		if next == "" {
			b.end = checkpoint{Stage: stageFinished}
			return nil
		}
	}
	b.end.After = strconv.Quote(after)
	return nil
}

// completeInstances stores the derived documents of instanceIDs. It ends the instances of which Tasklist's archiver has
// deleted everything but the tasks: nothing else would end them, so their tasks would never be archived or expire.
func (c *Copier) completeInstances(ctx context.Context, run *runState, instanceIDs []string) (changedCount int64, err error) {
	instances, err := c.deriveInstances(ctx, instanceIDs)
	if err != nil {
		return 0, err
	}
	stored, err := c.store.Documents.LoadLiveInstances(ctx, slices.Collect(maps.Keys(instances)))
	if err != nil {
		return 0, err
	}
	absentIDs := slices.DeleteFunc(slices.Collect(maps.Keys(instances)), func(id string) bool { return stored[id] != nil })
	archived, err := c.store.Documents.FindArchivedInstances(ctx, absentIDs)
	if err != nil {
		return 0, err
	}
	endCandidates := map[string]*derivedInstance{}
	for id, instance := range instances {
		instance.isStored = stored[id] != nil
		switch {
		case archived[id] != "", !instance.isStored && !run.InstanceKeys.covers(instance.document.Key):
			// An instance that is newer than all of Tasklist's has documents from the import, which will also store it.
			delete(instances, id)
		case !instance.hasOpenTask && (!instance.isStored || stored[id].FieldVersions.Lifecycle == assumedVersion):
			endCandidates[id] = instance
		}
	}
	if err := c.excludeRunningInstances(ctx, run, endCandidates); err != nil {
		return 0, err
	}
	documents := projection.NewDocumentSet(len(instances))
	for id, instance := range instances {
		if endCandidates[id] != nil {
			instance.inferEnd()
		} else if instance.isStored && instance.document.FieldVersions.Definition.Compare(stored[id].FieldVersions.Definition) < 0 {
			continue // The stored document has everything.
		}
		documents.Add(instance.document, !instance.isStored)
	}
	encoded, err := store.EncodeDocuments(documents)
	if err != nil {
		return 0, err
	}
	result, err := c.store.Documents.Put(ctx, encoded)
	return result.ChangedCount, err
}

// excludeRunningInstances removes the candidates that are active in Tasklist, or that have a record after its cursor.
// Tasklist imports each value type independently, so it can have the tasks of an instance whose start it has not imported yet.
func (c *Copier) excludeRunningInstances(ctx context.Context, run *runState, candidates map[string]*derivedInstance) error {
	// While an instance is active, Tasklist has a flow node instance with the same key.
	roots, err := c.tasklist.WithPrefix(run.Prefix).FindFlowNodes(ctx, slices.Collect(maps.Keys(candidates)))
	if err != nil {
		return err
	}
	for _, root := range roots {
		delete(candidates, root.ID)
	}
	idsByPartition := map[int][]string{}
	for id, instance := range candidates {
		idsByPartition[instance.document.PartitionID] = append(idsByPartition[instance.document.PartitionID], id)
	}
	for partition, ids := range idsByPartition {
		var position int64
		if cursor := run.findCursor(zeebe.Stream{Partition: partition, Type: record.ProcessInstance}); cursor != nil {
			position = cursor.Position
		}
		pendingIDs, err := c.zeebe.FindInstancesWithRecordsAfter(ctx, ids, position)
		if err != nil {
			return err
		}
		for _, id := range pendingIDs {
			delete(candidates, id)
		}
	}
	return nil
}
