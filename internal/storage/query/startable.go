package query

import (
	"context"
	"strconv"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// ListLatestProcesses returns the highest version that is not deleted of each process in caller's tenants, without
// BPMN files and element names, in unspecified order.
func (r *Reader) ListLatestProcesses(ctx context.Context, caller access.Principal) ([]*projection.Process, error) {
	versions, err := r.searchAll[projection.Process](ctx, elastic.Search{
		Indices: []string{r.aliases.Definitions()}, MaxBytes: r.maxBytes,
		Source: []string{"kind", "id", "key", "tenantId", "bpmnProcessId", "version", "name", "formKey", "formId"},
		Query:  elastic.And(matchKind(projection.KindProcess), caller.TenantFilter(), elastic.Not(elastic.Term("isDeleted", true))),
	})
	return keepLatestVersions(versions), err
}

// FindProcess returns the header of the process with reference.Key or, if that is 0, of any version of
// reference.BpmnProcessID in tenantID. It returns nil if none is imported, and applies no access rule.
func (r *Reader) FindProcess(ctx context.Context, reference projection.DefinitionReference, tenantID string) (*projection.Process, error) {
	condition := elastic.And(elastic.Term("bpmnProcessId", reference.BpmnProcessID), elastic.Term("tenantId", tenantID))
	if reference.Key != 0 {
		condition = elastic.Term("id", strconv.FormatInt(reference.Key, 10))
	}
	return r.findFirst[projection.Process](ctx, elastic.Search{
		Indices: []string{r.aliases.Definitions()}, Size: 1, Source: []string{"kind", "id", "key", "tenantId"},
		Query: elastic.And(matchKind(projection.KindProcess), condition),
	})
}
