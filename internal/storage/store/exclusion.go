package store

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// redactIncident applies projection.Exclusion.RedactIncident to an encoded incident.
func redactIncident(exclusion projection.Exclusion, source []byte) (redacted []byte, isChanged bool, err error) {
	var incident projection.Incident
	if isDecoded := jsoncodec.Unmarshal(source, &incident) == nil; !isDecoded || !exclusion.RedactIncident(&incident) {
		return source, false, nil
	}
	redacted, err = projection.Encode(&incident)
	return redacted, true, err
}

func (s *ErasureStore) matchExcludedVariables() elastic.Query {
	var names []elastic.Query
	for _, pattern := range s.store.Exclusion.Patterns() {
		names = append(names, elastic.Wildcard("name", pattern))
	}
	return elastic.And(elastic.Terms("kind", projection.VariableKinds...), elastic.Or(names...))
}

// HasExcludedVariables reports whether a readable index has a variable that was stored before its name was excluded.
func (s *ErasureStore) HasExcludedVariables(ctx context.Context) (bool, error) {
	if s.store.Exclusion.IsEmpty() {
		return false, nil
	}
	result, err := s.store.client.Search(ctx, elastic.Search{
		Indices: s.listInstanceAliases(), IgnoreMissing: true,
		Query: s.matchExcludedVariables(), Size: 1, Source: false, TerminateAfter: 1,
	})
	return err == nil && len(result.Hits.Hits) > 0, err
}

// DeleteExcludedVariables removes the values that were stored before their names were excluded, and returns the number of
// deleted or redacted documents, which is valid even after an error. The archiver must not be moving documents.
func (s *ErasureStore) DeleteExcludedVariables(ctx context.Context) (changedCount int64, err error) {
	if s.store.Exclusion.IsEmpty() {
		return 0, nil
	}
	if err := s.refreshInstanceIndices(ctx); err != nil {
		return 0, err
	}
	// The variables are deleted last, because HasExcludedVariables reports an interrupted call only while one remains.
	for _, step := range []func(context.Context) (int64, error){
		s.store.Rejections.redactStored, s.redactStoredIncidents,
		func(ctx context.Context) (int64, error) {
			return s.deleteMatches(ctx, s.matchExcludedVariables(), s.listInstanceAliases()...)
		},
	} {
		count, err := step(ctx)
		changedCount += count
		if err != nil {
			return changedCount, err
		}
	}
	return changedCount, s.store.Refresh(ctx)
}

func (s *ErasureStore) redactStoredIncidents(ctx context.Context) (redactedCount int64, err error) {
	err = s.visitDocuments(ctx, s.listInstanceAliases(), elastic.Term("kind", projection.KindIncident), nil, func(hits []elastic.Hit) error {
		hitsByIndex := map[string][]elastic.Hit{}
		for _, hit := range hits {
			source, isChanged, err := redactIncident(s.store.Exclusion, hit.Source)
			if err != nil {
				return err
			}
			if isChanged {
				hit.Source = source
				hitsByIndex[hit.Index] = append(hitsByIndex[hit.Index], hit)
			}
		}
		for name, changed := range hitsByIndex {
			// A conflict needs no retry: the writer that caused it has redacted or deleted the incident.
			conflictCount, err := s.store.Documents.ReplaceUnmodified(ctx, name, changed)
			if err != nil {
				return err
			}
			redactedCount += int64(len(changed) - conflictCount)
		}
		return nil
	})
	return redactedCount, err
}
