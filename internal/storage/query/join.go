package query

import (
	"cmp"
	"context"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// relation describes a semi-join: an item matches if its field own equals the field related of a related document.
type relation struct{ own, related string }

// matchRelated returns a query that selects, among candidates, the items for which a document matches related.
// It lists the keys of whichever side has fewer documents.
func (p *planner) matchRelated(ctx context.Context, on relation, related, candidates elastic.Query) (elastic.Query, error) {
	p.hasJoin = true
	if p.relatedFilter != nil {
		related = elastic.And(related, *p.relatedFilter)
	}
	return p.joinKeys(ctx, p.includesArchive, on, related, candidates)
}

// joinKeys is matchRelated without p.relatedFilter.
func (p *planner) joinKeys(ctx context.Context, includeArchive bool, on relation, related, candidates elastic.Query) (elastic.Query, error) {
	keys, isComplete, err := p.probeKeys(ctx, includeArchive, on.related, related)
	if err != nil || isComplete {
		return keys.toQuery(on.own), err
	}
	// Half of this limit exceeds p.maxJoinKeyCount, so the limit never excludes candidates whose keys can be listed.
	relatedCount, err := p.countUpTo(ctx, includeArchive, related, 2*(p.maxJoinKeyCount+1))
	if err != nil {
		return elastic.Query{}, err
	}
	if relatedCount > p.maxProbeKeyCount {
		candidateCount, err := p.countUpTo(ctx, includeArchive, candidates, relatedCount/2)
		if err != nil {
			return elastic.Query{}, err
		}
		if candidateCount < relatedCount/2 {
			ownKeys, err := p.listKeys(ctx, includeArchive, on.own, candidates)
			if err != nil {
				return elastic.Query{}, err
			}
			keys, err = p.listKeys(ctx, includeArchive, on.related, related, ownKeys.toQuery(on.related))
			return keys.toQuery(on.own), err
		}
	}
	located, err := p.scanKeys(ctx, includeArchive, on.related, related, relatedCount)
	if err != nil {
		return elastic.Query{}, err
	}
	return p.matchLocatedKeys(ctx, on.own, located)
}

// newRelatedGroup returns a group whose conditions must hold for one related document of kind that matches clauses.
// fields describes them in that document.
func newRelatedGroup(on relation, kind projection.Kind, fields map[string]field, clauses ...elastic.Query) *fieldGroup {
	return &fieldGroup{func(ctx context.Context, p *planner, conditions []Condition, candidates elastic.Query) (elastic.Query, error) {
		related, err := p.buildQuery(ctx, &schema{kind: kind, fields: fields}, Criteria{Conditions: conditions}, clauses...)
		if err != nil {
			return elastic.Query{}, err
		}
		return p.matchRelated(ctx, on, related, candidates)
	}}
}

func matchInstanceVariable(ctx context.Context, p *planner, variable, candidates elastic.Query) (elastic.Query, error) {
	return p.matchRelated(ctx, relation{"id", "processInstanceId"}, elastic.And(matchKind(projection.KindVariable), variable), candidates)
}

// matchTaskVariable returns the function that matches tasks by a variable of the scope that scopeField names. Access to
// a finished task does not extend to later values, so for most callers such a task matches by its snapshot.
func matchTaskVariable(scopeField string) func(context.Context, *planner, elastic.Query, elastic.Query) (elastic.Query, error) {
	return func(ctx context.Context, p *planner, variable, candidates elastic.Query) (elastic.Query, error) {
		inScope, err := p.matchRelated(ctx, relation{scopeField, "scopeFlowNodeId"}, elastic.And(matchKind(projection.KindVariable), variable), candidates)
		if p.caller.AllTasks || !p.includesArchive {
			return inScope, err
		}
		inSnapshot, snapshotErr := p.matchRelated(ctx, relation{"id", "taskId"}, elastic.And(matchKind(projection.KindTaskVariable), variable), candidates)
		isFinished := elastic.Terms("state", projection.StateCompleted, projection.StateCanceled)
		return elastic.Or(elastic.And(elastic.Not(isFinished), inScope), elastic.And(isFinished, inSnapshot)), cmp.Or(err, snapshotErr)
	}
}
