package tasklistcopy

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/sources/tasklist"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/internal/storage/store"
	"github.com/tidemark-project/tidemark/model"
)

// page converts and writes hits of one Tasklist index.
type page struct {
	*Copier
	run   *runState
	index tasklist.Index
	hits  []tasklist.Hit

	// decoded[i] is the decoded hits[i], or nil if that has an entry in decodeRejections.
	decoded          []sourceDocument
	decodeRejections []store.Rejection
	// owners holds the tasks of the page's snapshots or drafts, by ID.
	owners map[string]tasklist.TaskRef

	// convert sets the remaining fields. The first two maps are keyed by stored ID.
	definitions map[string]projection.Document
	hitIndexes  map[string]int
	// instances is set for a page of process instances, and is keyed by their IDs.
	instances map[string]*derivedInstance
	// instanceKeys covers the process instances of the page's documents.
	instanceKeys keyMaxima
	encoded      *store.EncodedDocuments
	rejections   []store.Rejection
}

// decodePage decodes hits and finds their owners in Tasklist. It does not read the store, so it may run while the
// previous page is being written.
func (c *Copier) decodePage(ctx context.Context, run *runState, index tasklist.Index, hits []tasklist.Hit) (*page, error) {
	p := &page{
		Copier: c, run: run, index: index, hits: hits,
		decoded: make([]sourceDocument, len(hits)), owners: map[string]tasklist.TaskRef{},
	}
	for i, hit := range hits {
		document := newSourceDocument(index.Table)
		if err := jsoncodec.Unmarshal(hit.Source, document); err != nil {
			p.decodeRejections = append(p.decodeRejections, p.newRejection(hit, err.Error()))
			continue
		}
		p.decoded[i] = document
	}
	// A task is usually in the index of the same day, which avoids a search of all dated indices.
	for _, day := range []string{index.Day, tasklist.AnyDay} {
		owners, err := c.tasklist.WithPrefix(run.Prefix).FindTasks(ctx, day, p.listMissingOwners())
		if err != nil {
			return nil, err
		}
		for _, owner := range owners {
			p.owners[owner.ID] = owner
		}
	}
	return p, nil
}

func (p *page) listMissingOwners() []string {
	taskIDs := map[string]bool{}
	for _, document := range p.decoded {
		if variable, ok := document.(*taskVariable); ok && p.owners[variable.TaskID].ID == "" {
			taskIDs[variable.TaskID] = true
		}
	}
	return slices.Collect(maps.Keys(taskIDs))
}

// loadReferences reads from the store the definitions that the page refers to, the owners that Tasklist has deleted since
// its tasks were copied, and what the copied documents imply about the page's process instances.
func (p *page) loadReferences(ctx context.Context) error {
	owners, err := p.store.Documents.FindTasks(ctx, p.listMissingOwners())
	if err != nil {
		return err
	}
	for _, owner := range owners {
		header := tasklist.Header{ID: owner.ID, PartitionID: owner.PartitionID, TenantID: owner.TenantID}
		p.owners[owner.ID] = tasklist.TaskRef{Header: header, ProcessInstanceID: owner.ProcessInstanceID}
	}
	storedIDs := map[string]bool{}
	var instanceIDs []string
	for _, document := range p.decoded {
		switch document := document.(type) {
		case *task:
			storedIDs[projection.StoredID(projection.KindProcess, document.ProcessDefinitionID)] = true
		case *process:
			storedIDs[projection.StoredID(projection.KindProcess, document.ID)] = true
		case *instance:
			instanceIDs = append(instanceIDs, document.ID)
		case *form:
			storedIDs[projection.StoredID(projection.KindForm, document.ID)] = true
		}
	}
	if p.instances, err = p.deriveInstances(ctx, instanceIDs); err != nil {
		return err
	}
	p.definitions, err = p.store.Documents.LoadDefinitions(ctx, slices.Collect(maps.Keys(storedIDs)))
	return err
}

func (p *page) convert(ctx context.Context) (err error) {
	if err := p.loadReferences(ctx); err != nil {
		return err
	}
	p.hitIndexes, p.rejections = make(map[string]int, len(p.hits)), slices.Clone(p.decodeRejections)
	p.instanceKeys = keyMaxima{}
	documents := projection.NewDocumentSet(len(p.hits))
	for i, source := range p.decoded {
		if source == nil {
			continue
		}
		document, err := source.convert(p)
		if err != nil {
			p.rejections = append(p.rejections, p.newRejection(p.hits[i], err.Error()))
			continue
		}
		header := *document.Head()
		id := header.StoredID()
		p.hitIndexes[id] = i
		documents.Add(document, !p.run.IsRepeat)
		if stored := p.definitions[id]; stored != nil {
			documents.Add(stored, false) // It may have been imported from a record, which has more fields.
		}
		if derived := p.instances[header.ID]; derived != nil {
			documents.Add(new(*derived.document), false)
		}
		if key, err := strconv.ParseInt(header.ProcessInstanceID, 10, 64); err == nil {
			p.instanceKeys.add(key)
		}
	}
	p.encoded, err = store.EncodeDocuments(documents)
	return err
}

func (p *page) newRejection(hit tasklist.Hit, reason string) store.Rejection {
	return store.Rejection{
		Job: model.JobTasklistCopy, Type: record.ValueType(p.run.Prefix + "-" + string(p.index.Table)),
		IndexName: hit.Index, SourceID: hit.ID, Reason: reason, Record: string(hit.Source),
	}
}

// write stores the documents, and returns a rejection for each hit that was not decoded, converted or stored.
func (p *page) write(ctx context.Context) (changedCount int64, rejections []store.Rejection, err error) {
	result, err := p.store.Documents.Put(ctx, p.encoded)
	writeRejections := result.ToRejections(func(writeIndex int) []store.Rejection {
		return []store.Rejection{p.newRejection(p.hits[p.hitIndexes[p.encoded.Headers[writeIndex].StoredID()]], "")}
	})
	return result.ChangedCount, slices.Concat(p.rejections, writeRejections), err
}

// getLocalVersion returns the version of values that exist only in Tasklist.
func (p *page) getLocalVersion() projection.FieldVersion {
	if p.index.Superseded {
		return supersededVersion
	}
	return tasklistVersion
}

// getStreamVersion returns the version of values that a stream's records set. It is just below the cursor's position,
// so the record at the cursor, which has more fields than the copy, and all later records override it.
func (p *page) getStreamVersion(partition int, valueType record.ValueType) projection.FieldVersion {
	cursor := p.run.findCursor(zeebe.Stream{Partition: partition, Type: valueType})
	// If Tidemark's import is ahead, the copy only adds data whose records had expired in the source.
	if cursor != nil && cursor.Position > 1 && !cursor.AlreadyImported && !p.index.Superseded {
		return projection.FieldVersion{Position: cursor.Position - 1, Revision: 1}
	}
	return p.getLocalVersion()
}

func (p *page) getTaskVersions(task *projection.Task) projection.TaskFieldVersions {
	version := p.getStreamVersion(task.PartitionID, record.UserTask)
	assignee := version
	isJob := task.Implementation == projection.ImplementationJob
	if isJob {
		version, assignee = p.getStreamVersion(task.PartitionID, record.Job), p.getLocalVersion()
	}
	// After a re-import Tasklist can hold a task twice: open in its main index, and finished in a dated index.
	if task.IsFinished() {
		version.Revision++
		assignee.Revision++
	}
	versions := projection.TaskFieldVersions{Creation: version, Lifecycle: version, Definition: version, Assignee: assignee}
	if task.State == projection.StateFailed {
		// Tasklist does not reopen a task whose incident is resolved, so the records before its cursor must override this.
		versions.Lifecycle = tasklistVersion
	}
	// Every record of a job has all attributes, including the custom headers, so any of them overrides the copy's.
	if !isJob {
		versions.Attributes = version
	}
	return versions
}
