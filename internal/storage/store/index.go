package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// IndexManager creates, lists and deletes the indices of an installation.
type IndexManager struct {
	shardUsage atomic.Pointer[ShardUsage]

	client         *elastic.Client
	options        Options
	aliases        Aliases
	state          *StateStore
	archive        *ArchiveStore
	instanceFields Fields
	// hasReadMeta distinguishes the deletion of every index from an installation that does not exist yet.
	hasReadMeta atomic.Bool
	// fewArchivesAt is when the inventory last had no more than maxUnfilteredArchives dated indices.
	fewArchivesAt atomic.Pointer[time.Time]
	// directEnsureMu serializes ensureIfWritable.
	directEnsureMu sync.Mutex
}

// Role identifies the purpose of an index.
type Role string

// The roles of the indices that this package defines.
const (
	RoleLive        Role = "live"
	RoleArchive     Role = "archive"
	RoleDefinitions Role = "definitions"
	RolePositions   Role = "import-position"
	RoleRejected    Role = "rejected"
	RoleMeta        Role = "meta"
)

// largeIndexRefreshInterval bounds the staleness of searches while a backlog is written. Writers refresh explicitly
// once they have caught up, and the long interval avoids merging many small segments.
const largeIndexRefreshInterval = "10s"

// Index is the expected or actual definition of an index.
type Index struct {
	Name    string
	Role    Role
	Fields  Fields
	Aliases map[string]IndexAlias
	// SingleShard marks a small index, which ignores Options.Shards and has the default refresh interval.
	SingleShard bool
	// LatestEnd is the latest end time of the instances that are about to be written to a dated index.
	LatestEnd time.Time
}

// IndexAlias is the definition of an alias.
type IndexAlias struct {
	Filter *elastic.Query `json:"filter,omitzero"`
}

// ownerMetadata is the _meta of a mapping. It identifies the installation that created the index.
type ownerMetadata struct {
	Tidemark struct {
		Prefix string `json:"prefix"`
		Role   Role   `json:"role"`
	} `json:"tidemark"`
}

type mapping struct {
	Dynamic    string         `json:"dynamic,omitempty"`
	Meta       *ownerMetadata `json:"_meta,omitzero"`
	Properties Fields         `json:"properties"`
}

func (m *IndexManager) defineAliases(kinds []projection.Kind, unfiltered ...string) map[string]IndexAlias {
	aliases := map[string]IndexAlias{}
	for _, kind := range kinds {
		filter := elastic.Term("kind", kind)
		if kind == projection.KindDraftVariable {
			filter = elastic.And(filter, elastic.Not(elastic.Term("isDeleted", true)))
		}
		aliases[m.aliases.ForKind(kind)] = IndexAlias{Filter: &filter}
	}
	for _, name := range unfiltered {
		aliases[name] = IndexAlias{}
	}
	return aliases
}

// defineFixedIndices returns the indices that every installation has, starting with the meta index.
func (m *IndexManager) defineFixedIndices() []Index {
	defineSingleShard := func(alias string, role Role, fields Fields, kinds ...projection.Kind) Index {
		return Index{Name: alias + "-v1", Role: role, Fields: fields, Aliases: m.defineAliases(kinds, alias), SingleShard: true}
	}
	return []Index{
		defineSingleShard(m.aliases.Meta(), RoleMeta, stateFields),
		defineSingleShard(m.aliases.Positions(), RolePositions, cursorFields),
		defineSingleShard(m.aliases.Rejected(), RoleRejected, rejectionFields),
		defineSingleShard(m.aliases.Definitions(), RoleDefinitions, definitionFields, projection.DefinitionKinds...),
		{Name: m.liveIndexName(), Role: RoleLive, Fields: m.instanceFields, Aliases: m.defineAliases(projection.InstanceKinds, m.aliases.Live())},
	}
}

func (m *IndexManager) liveIndexName() string { return m.options.Prefix + "-instances-v1" }

// LayerIndexName returns the name of the index that holds the features of layer.
func (m *IndexManager) LayerIndexName(layer string) string {
	return m.options.Prefix + "-features-v1-" + layer
}

func (m *IndexManager) archivePattern() string { return m.liveIndexName() + "_*" }

func (m *IndexManager) metaIndexName() string { return m.aliases.Meta() + "-v1" }

// DefineArchive returns the dated index of the period that starts on day.
func (m *IndexManager) DefineArchive(day time.Time) Index {
	return Index{
		Name:    m.liveIndexName() + formatDaySuffix(day),
		Role:    RoleArchive,
		Fields:  m.instanceFields,
		Aliases: m.defineAliases(projection.InstanceKinds, m.aliases.Archive(), m.aliases.ForArchiveDay(day)),
	}
}

// defineExpectedIndices returns the fixed indices and the existing dated ones. It omits the live index if one of
// another schema version exists, because the two would share their aliases.
func (m *IndexManager) defineExpectedIndices(existing map[string]Index) []Index {
	expected := m.defineFixedIndices()
	for name, index := range existing {
		if _, isLive := index.Aliases[m.aliases.Live()]; isLive && name != m.liveIndexName() {
			expected = slices.DeleteFunc(expected, func(index Index) bool { return index.Role == RoleLive })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		if day, ok := ParseArchiveDay(name); ok && name == m.DefineArchive(day).Name {
			expected = append(expected, m.DefineArchive(day))
		}
	}
	return expected
}

// List returns, by name, the indices whose name or alias matches pattern. Role is empty for a foreign index, which is
// one that this installation did not create.
func (m *IndexManager) List(ctx context.Context, pattern string) (map[string]Index, error) {
	var response map[string]struct {
		Aliases  map[string]struct{} `json:"aliases"`
		Mappings struct {
			Meta ownerMetadata `json:"_meta"`
			fieldNames
		} `json:"mappings"`
	}
	request := esapi.IndicesGetRequest{Index: []string{pattern}, IgnoreUnavailable: new(true), ExpandWildcards: []string{"open", "closed"}}
	if err := m.client.Do(ctx, request, &response); err != nil {
		return nil, fmt.Errorf("list indices %s: %w", pattern, err)
	}
	indices := make(map[string]Index, len(response))
	for name, actual := range response {
		index := Index{Name: name, Fields: actual.Mappings.toFields(), Aliases: map[string]IndexAlias{}}
		if owner := actual.Mappings.Meta.Tidemark; owner.Prefix == m.options.Prefix {
			index.Role = owner.Role
		}
		for alias := range actual.Aliases {
			index.Aliases[alias] = IndexAlias{}
		}
		indices[name] = index
	}
	return indices, nil
}

// listOwned returns the installation's indices by name.
func (m *IndexManager) listOwned(ctx context.Context) (map[string]Index, error) {
	indices, err := m.List(ctx, m.options.Prefix+"-*")
	maps.DeleteFunc(indices, func(_ string, index Index) bool { return index.Role == "" })
	return indices, err
}

// Ensure creates and records the index expected, or adds its missing fields and aliases. It returns a
// model.NonRetryableError if a foreign index has that name, or if the index was deleted and its loss is not acknowledged.
func (m *IndexManager) Ensure(ctx context.Context, expected Index) error {
	stored, err := m.loadInventory(ctx)
	if err != nil {
		return err
	}
	entry, isRecorded := stored.Indices[expected.Name]
	_, expired, err := m.findDeleted(ctx, map[string]inventoryEntry{expected.Name: entry}, func(string) bool { return !isRecorded })
	if err != nil {
		return err
	}
	if err := m.ensureDefinition(ctx, expected, !isRecorded || len(expired) > 0); err != nil {
		return err
	}
	if !isRecorded && expected.Role == RoleArchive {
		latestEnd, err := m.archive.FindLatestEnd(ctx, expected.Name)
		if err != nil {
			return err
		}
		expected.LatestEnd = slices.MaxFunc([]time.Time{expected.LatestEnd, latestEnd}, time.Time.Compare)
	}
	return m.recordIndices(ctx, expected)
}

// ensureDefinition is Ensure without the inventory. canCreate decides whether an absent index is created or an error.
func (m *IndexManager) ensureDefinition(ctx context.Context, expected Index, canCreate bool) error {
	existing, err := m.List(ctx, expected.Name)
	if err != nil {
		return err
	}
	if len(existing) == 0 && !canCreate {
		return model.NonRetryableError(MissingIndex{expected.Name, expected.Role, ConditionDeleted}.Error())
	}
	if len(existing) == 0 {
		err = m.create(ctx, expected)
		if !elastic.HasType(err, "resource_already_exists_exception") {
			return err
		}
		existing, err = m.List(ctx, expected.Name)
		if err != nil {
			return err
		}
	}
	if existing[expected.Name].Role == "" {
		return newForeignIndexError(expected.Name)
	}
	return m.addFieldsAndAliases(ctx, expected.subtract(existing[expected.Name]))
}

func newForeignIndexError(name string) error {
	return model.NonRetryableError(fmt.Sprintf("%s exists and Tidemark did not create it: remove it, or choose another tidemark.indexPrefix", name))
}

func (m *IndexManager) create(ctx context.Context, index Index) error {
	deferred := Index{Name: index.Name}
	if _, isArchive := index.Aliases[m.aliases.Archive()]; isArchive {
		// Add the aliases after the shards have started; until then, searches through them would fail.
		deferred.Aliases, index.Aliases = index.Aliases, nil
	}
	settings := map[string]string{"number_of_shards": strconv.Itoa(cmp.Or(m.options.Shards, 1)), "auto_expand_replicas": "0-1"}
	if !index.SingleShard {
		settings["refresh_interval"] = largeIndexRefreshInterval
	}
	if index.Role == RoleLive {
		// The archiver eventually deletes every live document. The default of 20% would merge the remaining ones repeatedly.
		settings["merge.policy.deletes_pct_allowed"] = "50"
	}
	if index.SingleShard {
		settings["number_of_shards"] = "1"
	}
	if m.options.Replicas != nil {
		settings["auto_expand_replicas"], settings["number_of_replicas"] = "false", strconv.Itoa(*m.options.Replicas)
	}
	var owner ownerMetadata
	owner.Tidemark.Prefix, owner.Tidemark.Role = m.options.Prefix, index.Role
	body := struct {
		Settings map[string]string     `json:"settings"`
		Mappings mapping               `json:"mappings"`
		Aliases  map[string]IndexAlias `json:"aliases,omitempty"`
	}{settings, mapping{Dynamic: "strict", Meta: &owner, Properties: index.Fields}, index.Aliases}
	err := m.client.Do(ctx, esapi.IndicesCreateRequest{Index: index.Name, Body: elastic.EncodeBody(body)}, nil)
	if zoneCount, ok := elastic.ParseZoneCount(err); ok {
		settings["auto_expand_replicas"] = "0-" + strconv.Itoa(zoneCount-1)
		err = m.client.Do(ctx, esapi.IndicesCreateRequest{Index: index.Name, Body: elastic.EncodeBody(body)}, nil)
	}
	if err != nil {
		return fmt.Errorf("create %s: %w", index.Name, err)
	}
	return m.addFieldsAndAliases(ctx, deferred)
}

// fieldNames is a stored mapping without the parameters of its fields, whose JSON types vary in foreign indices.
type fieldNames struct {
	Properties map[string]fieldNames `json:"properties"`
}

func (n fieldNames) toFields() Fields {
	fields := make(Fields, len(n.Properties))
	for name, nested := range n.Properties {
		fields[name] = Field{Properties: nested.toFields()}
	}
	return fields
}

// subtract returns the fields of f that existing lacks, including the properties of objects.
func (f Fields) subtract(existing Fields) Fields {
	missing := Fields{}
	for name, field := range f {
		stored, exists := existing[name]
		field.Properties = field.Properties.subtract(stored.Properties)
		if !exists || len(field.Properties) > 0 {
			missing[name] = field
		}
	}
	return missing
}

// subtract returns i without the fields and aliases of existing.
func (i Index) subtract(existing Index) Index {
	i.Fields, i.Aliases = i.Fields.subtract(existing.Fields), maps.Clone(i.Aliases)
	for name := range existing.Aliases {
		delete(i.Aliases, name)
	}
	return i
}

func (m *IndexManager) addFieldsAndAliases(ctx context.Context, missing Index) error {
	if len(missing.Fields) > 0 {
		request := esapi.IndicesPutMappingRequest{Index: []string{missing.Name}, Body: elastic.EncodeBody(mapping{Properties: missing.Fields})}
		if err := m.client.Do(ctx, request, nil); err != nil {
			return fmt.Errorf("add fields to %s: %w", missing.Name, err)
		}
	}
	if len(missing.Aliases) == 0 {
		return nil
	}
	type aliasAction struct {
		Index string `json:"index"`
		Alias string `json:"alias"`
		IndexAlias
	}
	var body struct {
		Actions []map[string]aliasAction `json:"actions"`
	}
	for _, alias := range slices.Sorted(maps.Keys(missing.Aliases)) {
		body.Actions = append(body.Actions, map[string]aliasAction{"add": {missing.Name, alias, missing.Aliases[alias]}})
	}
	if err := m.client.Do(ctx, esapi.IndicesUpdateAliasesRequest{Body: elastic.EncodeBody(body)}, nil); err != nil {
		return fmt.Errorf("add aliases to %s: %w", missing.Name, err)
	}
	return nil
}

// Delete deletes the index name if it exists, and removes it from the inventory. It fails for a foreign index.
func (m *IndexManager) Delete(ctx context.Context, name string) error {
	return m.deleteOwned(ctx, name, func() error {
		return m.updateInventory(ctx, func(stored *inventory) { delete(stored.Indices, name) })
	})
}

// deleteOwned calls beforeDeletion and deletes the index name, if it exists. It fails for a foreign index.
func (m *IndexManager) deleteOwned(ctx context.Context, name string, beforeDeletion func() error) error {
	existing, err := m.List(ctx, name)
	if err != nil || len(existing) == 0 {
		return err
	}
	if existing[name].Role == "" {
		return newForeignIndexError(name)
	}
	if err := beforeDeletion(); err != nil {
		return err
	}
	if err := m.client.Do(ctx, esapi.IndicesDeleteRequest{Index: []string{name}, IgnoreUnavailable: new(true)}, nil); err != nil {
		return fmt.Errorf("delete %s: %w", name, err)
	}
	return nil
}
