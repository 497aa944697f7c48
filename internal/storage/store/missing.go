package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/elastic"
)

const maxConcurrentProbes = 8

// Condition is the reason why an index cannot be read. Its value follows the index's name in a message.
type Condition string

// The conditions of a MissingIndex.
const (
	ConditionDeleted    Condition = "was deleted"
	ConditionClosed     Condition = "is closed"
	ConditionUnassigned Condition = "has unassigned shards"
	ConditionNotCreated Condition = "has not been created yet"
)

// MissingIndex is an index of the installation that cannot be read. As an error, it means that a request needs that
// index. Its message includes the remedy.
type MissingIndex struct {
	Name      string
	Role      Role
	Condition Condition
}

// IsDataMissing reports whether err is a MissingIndex.
func IsDataMissing(err error) bool {
	_, isMissing := errors.AsType[MissingIndex](err)
	return isMissing
}

func (i MissingIndex) Error() string {
	return fmt.Sprintf("the index %s %s: %s", i.Name, i.Condition, i.describeRemedy())
}

func (i MissingIndex) describeRemedy() string {
	const acknowledge = "run `tidemark acknowledge data-missing`"
	if i.Condition == ConditionNotCreated {
		return "`tidemark run` and `tidemark migrate` create it"
	}
	if i.Condition != ConditionDeleted {
		remedy := "unless the index or the cluster is just starting, find the cause with GET /_cluster/allocation/explain"
		if i.Condition == ConditionClosed {
			remedy = "open it with POST /" + i.Name + "/_open"
		}
		if i.Role == RoleArchive {
			return remedy + ", or " + acknowledge + " to continue without its instances"
		}
		return remedy + "; if its data is lost, delete it and " + acknowledge
	}
	const restoreOrAcknowledge = "restore a backup with `tidemark restore`, or " + acknowledge
	switch i.Role {
	case RoleArchive:
		return "restore it from a snapshot, or " + acknowledge + " and then `tidemark verify --repair` to import what the source still has"
	case RoleLive, RoleDefinitions, RolePositions:
		return restoreOrAcknowledge + " to recreate it and import the source's records again"
	case RoleMeta, RoleRejected:
		return restoreOrAcknowledge + " to recreate it empty"
	case RoleErasure:
		return "the import stalls until you restore it from its newest snapshot, or " + acknowledge + " and repeat the erasures"
	}
	return acknowledge + ", and then `tidemark sync` if its layer is still configured"
}

// IsUnreadable reports whether err means that an existing index is closed or lacks a shard.
func IsUnreadable(err error) bool {
	return elastic.HasType(err, "index_closed_exception") || elastic.IsShardUnavailable(err)
}

// indexSurvey compares the inventory with the cluster.
type indexSurvey struct {
	metaIndexName string
	// recorded includes the fixed indices once they must exist, even if the inventory is absent or unreadable.
	recorded   map[string]inventoryEntry
	existing   map[string]Index
	unreadable map[string]Condition
	// deleted are the recorded indices that do not exist, except for expired, which an outside policy may delete.
	deleted, expired []string
}

func (s indexSurvey) isMetaReadable() bool {
	_, exists := s.existing[s.metaIndexName]
	return exists && s.unreadable[s.metaIndexName] == ""
}

// listMissing omits the indices whose loss is acknowledged.
func (s indexSurvey) listMissing() (missing []MissingIndex) {
	for _, name := range s.deleted {
		missing = append(missing, MissingIndex{name, s.recorded[name].Role, ConditionDeleted})
	}
	for name, condition := range s.unreadable {
		missing = append(missing, MissingIndex{name, s.existing[name].Role, condition})
	}
	missing = slices.DeleteFunc(missing, func(index MissingIndex) bool { return s.recorded[index.Name].IsExcluded })
	slices.SortFunc(missing, func(a, b MissingIndex) int { return cmp.Compare(a.Name, b.Name) })
	return missing
}

// FindMissing returns the installation's deleted and unreadable indices, ordered by name. It omits acknowledged losses,
// and deleted dated indices that are older than Options.RetentionAge. It modifies nothing.
func (m *IndexManager) FindMissing(ctx context.Context) ([]MissingIndex, error) {
	survey, err := m.surveyIndices(ctx)
	if err == nil && len(survey.deleted) > 0 {
		// Retention may have deleted an index between the reads of the inventory and of the cluster.
		survey, err = m.surveyIndices(ctx)
	}
	if err != nil {
		return nil, err
	}
	return survey.listMissing(), nil
}

func (m *IndexManager) surveyIndices(ctx context.Context) (survey indexSurvey, err error) {
	// The state documents are read first, so that an index which is created concurrently is never found to be deleted.
	var stored inventory
	schemaVersion, err := m.state.loadSchemaVersion(ctx)
	if err == nil {
		stored, err = m.loadInventory(ctx)
	}
	isMetaMissing := IsDataMissing(err)
	if err != nil && !isMetaMissing {
		return survey, err
	}
	survey = indexSurvey{metaIndexName: m.metaIndexName(), recorded: maps.Collect(maps.All(stored.Indices))}
	if survey.existing, err = m.listOwned(ctx); err != nil {
		return survey, err
	}
	isOpenByName, err := m.resolveIndices(ctx, m.options.Prefix+"-*")
	if err != nil {
		return survey, err
	}
	maps.DeleteFunc(isOpenByName, func(name string, _ bool) bool { return survey.existing[name].Role == "" })
	if survey.unreadable, err = m.findUnreadable(ctx, isOpenByName); err != nil {
		return survey, err
	}
	if schemaVersion > 0 || isMetaMissing {
		for _, index := range m.defineExpectedIndices(survey.existing) {
			if _, exists := survey.existing[index.Name]; !exists {
				survey.recorded[index.Name] = inventoryEntry{Role: index.Role}
			}
		}
	}
	// The shards of a new index are unassigned until its creation returns, which precedes its recording.
	maps.DeleteFunc(survey.unreadable, func(name string, condition Condition) bool {
		_, isRecorded := survey.recorded[name]
		return condition == ConditionUnassigned && !isRecorded && !isMetaMissing
	})
	survey.deleted, survey.expired, err = m.findDeleted(ctx, survey.recorded, func(name string) bool { return survey.existing[name].Role != "" })
	return survey, err
}

// findDeleted returns the recorded indices that do not exist. Dated ones that are older than the retention age are expired.
func (m *IndexManager) findDeleted(ctx context.Context, recorded map[string]inventoryEntry, exists func(name string) bool) (deleted, expired []string, err error) {
	var cutoff time.Time
	for name, entry := range recorded {
		if exists(name) {
			continue
		}
		if entry.Role == RoleArchive && m.options.RetentionAge != "" && cutoff.IsZero() {
			if cutoff, err = m.archive.EvaluateDateMath(ctx, "now-"+m.options.RetentionAge); err != nil && !IsUnreadable(err) {
				return nil, nil, err
			}
		}
		// An outside policy counts from the creation of the index, which is never before the start of its period.
		if day, _ := ParseArchiveDay(name); entry.Role == RoleArchive && !day.After(cutoff) {
			expired = append(expired, name)
		} else {
			deleted = append(deleted, name)
		}
	}
	return deleted, expired, nil
}

// resolveIndices returns, by name, whether each index that matches patterns is open. It is far cheaper than List.
func (m *IndexManager) resolveIndices(ctx context.Context, patterns ...string) (map[string]bool, error) {
	var response struct {
		Indices []struct {
			Name       string   `json:"name"`
			Attributes []string `json:"attributes"`
		} `json:"indices"`
	}
	request := esapi.IndicesResolveIndexRequest{Name: patterns, ExpandWildcards: []string{"open", "closed"}}
	if err := m.client.Do(ctx, request, &response); err != nil {
		return nil, fmt.Errorf("resolve indices %s: %w", strings.Join(patterns, ","), err)
	}
	isOpenByName := map[string]bool{}
	for _, index := range response.Indices {
		isOpenByName[index.Name] = !slices.Contains(index.Attributes, "closed")
	}
	return isOpenByName, nil
}

// findUnreadable returns the conditions of the closed indices, and of the open ones that fail an empty search.
// Unlike the cluster health API, a search needs no cluster privilege.
func (m *IndexManager) findUnreadable(ctx context.Context, isOpenByName map[string]bool) (map[string]Condition, error) {
	conditions := map[string]Condition{}
	var openNames []string
	for name, isOpen := range isOpenByName {
		if isOpen {
			openNames = append(openNames, name)
		} else {
			conditions[name] = ConditionClosed
		}
	}
	probe := func(names ...string) error {
		// A multi-search has the names in its body, where their number is not limited.
		_, err := m.client.MultiSearch(ctx, []elastic.Search{{Indices: names, IgnoreMissing: true, Query: elastic.Or()}})
		return err
	}
	if len(openNames) == 0 {
		return conditions, nil
	}
	if err := probe(openNames...); !IsUnreadable(err) {
		return conditions, err
	}
	isUnassigned := make([]bool, len(openNames))
	err := concurrency.ForEach(len(openNames), maxConcurrentProbes, func(i int) error {
		err := probe(openNames[i])
		isUnassigned[i] = IsUnreadable(err)
		if isUnassigned[i] {
			return nil
		}
		return err
	})
	for i, name := range openNames {
		if isUnassigned[i] {
			conditions[name] = ConditionUnassigned
		}
	}
	return conditions, err
}

// refreshReadable refreshes the readable indices that match patterns. OpenSearch would wait for an unassigned shard.
func (m *IndexManager) refreshReadable(ctx context.Context, patterns ...string) error {
	isOpenByName, err := m.resolveIndices(ctx, patterns...)
	if err != nil {
		return err
	}
	unreadable, err := m.findUnreadable(ctx, isOpenByName)
	maps.DeleteFunc(isOpenByName, func(name string, _ bool) bool { return unreadable[name] != "" })
	if err != nil || len(isOpenByName) == 0 {
		return err
	}
	return m.client.Refresh(ctx, slices.Collect(maps.Keys(isOpenByName))...)
}

// checkMetaRead converts readErr, the outcome of a read from the meta index. It returns nil if the installation does not
// exist yet. The meta index is created first, so its absence beside any other index is a loss.
func (m *IndexManager) checkMetaRead(ctx context.Context, readErr error) error {
	if readErr == nil {
		m.hasReadMeta.Store(true)
		return nil
	}
	hasExisted := m.hasReadMeta.Load()
	if !elastic.IsIndexMissing(readErr) {
		return m.toMissingIndex(readErr, m.aliases.Meta())
	}
	existing, err := m.listOwned(ctx)
	if _, exists := existing[m.metaIndexName()]; err != nil || exists || len(existing) == 0 && !hasExisted {
		return err
	}
	return m.toMissingIndex(readErr, m.aliases.Meta())
}

// explainFailure is toMissingIndex, except that it does not report an index as deleted before the first migration.
func (m *IndexManager) explainFailure(ctx context.Context, err error, alias string) error {
	err = m.toMissingIndex(err, alias)
	missing, isMissing := errors.AsType[MissingIndex](err)
	if !isMissing || missing.Condition != ConditionDeleted {
		return err
	}
	if version, loadErr := m.state.loadSchemaVersion(ctx); loadErr == nil && version == 0 {
		missing.Condition = ConditionNotCreated
	}
	return missing
}

// toMissingIndex returns a MissingIndex if alias belongs to a fixed index that err shows to be deleted or unreadable.
// Otherwise it returns err.
func (m *IndexManager) toMissingIndex(err error, alias string) error {
	var condition Condition
	switch {
	case elastic.IsIndexMissing(err):
		condition = ConditionDeleted
	case elastic.HasType(err, "index_closed_exception"):
		condition = ConditionClosed
	case elastic.HasType(err, "no_shard_available_action_exception"),
		elastic.HasType(err, "search_phase_execution_exception") && elastic.HasStatus(err, http.StatusServiceUnavailable):
		condition = ConditionUnassigned
	default:
		return err
	}
	for _, index := range m.defineFixedIndices() {
		if _, hasAlias := index.Aliases[alias]; hasAlias {
			return MissingIndex{index.Name, index.Role, condition}
		}
	}
	return err
}
