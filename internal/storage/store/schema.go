package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/model"
)

// migrationStep is one schema change. Steps are numbered from 1 in the order of migrationSteps. A step is recorded only
// after it completes, so apply must be safe to repeat after an interruption at any point.
type migrationStep struct {
	summary string
	apply   func(*Schema, context.Context) error
}

// Schema plans and applies migrations.
type Schema struct {
	indices *IndexManager
	state   *StateStore
	writer  *Writer
	aliases Aliases
}

var migrationSteps = []migrationStep{
	{"create the indices and aliases", (*Schema).ensureIndices},
	{"extend the mappings and record the installation's indices", (*Schema).upgradeToFormat2},
}

// GetFormatVersion returns the version of the stored format that this release writes.
func GetFormatVersion() int { return len(migrationSteps) }

const (
	schemaStateID        = "schema"
	maxConcurrentRepairs = 5
)

// appliedStep is the stored record of a completed step.
type appliedStep struct {
	model.MigrationStep
	AppliedAt time.Time `json:"appliedAt"`
}

type schemaHistory struct {
	Steps []appliedStep `json:"steps"`
}

func (h schemaHistory) getVersion() int {
	if len(h.Steps) == 0 {
		return 0
	}
	return h.Steps[len(h.Steps)-1].Number
}

// loadSchemaVersion returns the number of the last recorded migration step, or 0 if there is none.
func (s *StateStore) loadSchemaVersion(ctx context.Context) (int, error) {
	var history schemaHistory
	_, err := s.Load(ctx, schemaStateID, &history)
	return history.getVersion(), err
}

// Plan compares the cluster with the schema of this release, without modifying it. A plan never recreates a lost index.
// It returns a model.NonRetryableError if foreign indices use the prefix or the stored schema is newer.
func (s *Schema) Plan(ctx context.Context) (model.MigrationPlan, error) {
	plan := model.MigrationPlan{TargetVersion: len(migrationSteps)}
	storedVersion, historyErr := s.state.loadSchemaVersion(ctx)
	// The shard of a meta index that another process is creating is briefly unassigned, so the caller must retry that.
	if missing, isMissing := errors.AsType[MissingIndex](historyErr); historyErr != nil && (!isMissing || missing.Condition == ConditionUnassigned) {
		return plan, historyErr
	}
	existing, err := s.listOwnedIndices(ctx)
	if err != nil {
		return plan, err
	}
	if historyErr != nil {
		plan.IsVersionUnknown = true
		return plan, nil
	}
	plan.StoredVersion = storedVersion
	if plan.StoredVersion > plan.TargetVersion {
		return plan, model.NonRetryableError(fmt.Sprintf("indices %s-* have schema version %d, but this release supports only version %d: run a newer release",
			s.aliases.prefix, plan.StoredVersion, plan.TargetVersion))
	}
	for number := plan.StoredVersion + 1; number <= len(migrationSteps); number++ {
		plan.Steps = append(plan.Steps, model.MigrationStep{Number: number, Summary: migrationSteps[number-1].summary})
	}
	if len(plan.Steps) == 0 {
		for _, index := range s.indices.defineExpectedIndices(existing) {
			plan.Repairs = append(plan.Repairs, describeRepairs(index, existing)...)
		}
	}
	return plan, nil
}

func describeRepairs(expected Index, existing map[string]Index) (repairs []string) {
	actual, ok := existing[expected.Name]
	if !ok {
		return nil
	}
	missing := expected.subtract(actual)
	for _, field := range slices.Sorted(maps.Keys(missing.Fields)) {
		repairs = append(repairs, "add the field "+field+" to "+expected.Name)
	}
	for _, alias := range slices.Sorted(maps.Keys(missing.Aliases)) {
		repairs = append(repairs, "add the alias "+alias+" to "+expected.Name)
	}
	return repairs
}

// listOwnedIndices returns the installation's indices. It fails if Tasklist uses the prefix, or if a foreign index has
// a name or alias that the schema needs.
func (s *Schema) listOwnedIndices(ctx context.Context) (map[string]Index, error) {
	existing, err := s.indices.List(ctx, s.aliases.prefix+"-*")
	if err != nil {
		return nil, err
	}
	reserved := map[string]bool{s.aliases.Archive(): true}
	for _, index := range s.indices.defineFixedIndices() {
		reserved[index.Name] = true
		for alias := range index.Aliases {
			reserved[alias] = true
		}
	}
	tasklistIndexName := regexp.MustCompile(`^` + regexp.QuoteMeta(s.aliases.prefix) + `-(task|import-position|process|variable|form)-\d+\.\d+\.\d+_`)
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		index := existing[name]
		if index.Role != "" {
			continue
		}
		if tasklistIndexName.MatchString(name) {
			return nil, model.NonRetryableError(fmt.Sprintf("prefix %s is used by Tasklist's indices, such as %s: choose another tidemark.indexPrefix, "+
				"and copy their data with `tidemark migrate --from %s`", s.aliases.prefix, name, s.aliases.prefix))
		}
		for _, usedName := range append(slices.Collect(maps.Keys(index.Aliases)), name) {
			if reserved[usedName] {
				return nil, newForeignIndexError(usedName)
			}
		}
		delete(existing, name)
	}
	return existing, nil
}

// ApplyStep applies and records the step number, unless it is already recorded, and returns its record.
func (s *Schema) ApplyStep(ctx context.Context, number int) (applied model.MigrationStep, err error) {
	var history schemaHistory
	version, err := s.state.Load(ctx, schemaStateID, &history)
	if err != nil {
		return applied, err
	}
	if number < 1 || number > min(history.getVersion()+1, len(migrationSteps)) {
		return applied, fmt.Errorf("this release cannot apply step %d to schema version %d", number, history.getVersion())
	}
	if number <= len(history.Steps) {
		return history.Steps[number-1].MigrationStep, nil
	}
	next := migrationSteps[number-1]
	applied = model.MigrationStep{Number: number, Summary: next.summary}
	if err := next.apply(s, ctx); err != nil {
		return applied, fmt.Errorf("step %d, %s: %w", number, next.summary, err)
	}
	history.Steps = append(history.Steps, appliedStep{applied, time.Now().UTC()})
	_, err = s.state.Save(ctx, schemaStateID, history, version)
	if errors.Is(err, ErrVersionConflict) {
		return s.ApplyStep(ctx, number)
	}
	return applied, err
}

// Repair adds missing fields and aliases to the existing indices, and records them in the inventory.
func (s *Schema) Repair(ctx context.Context) error {
	if err := s.ensureIndices(ctx); err != nil {
		return err
	}
	return s.indices.UpdateInventory(ctx)
}

// ensureIndices adds missing fields and aliases. It creates indices only until the first step is recorded, because one
// that is absent after that has been lost.
func (s *Schema) ensureIndices(ctx context.Context) error {
	storedVersion, err := s.state.loadSchemaVersion(ctx)
	if err != nil {
		return err
	}
	existing, err := s.listOwnedIndices(ctx)
	if err != nil {
		return err
	}
	isNew := storedVersion == 0
	incomplete := slices.DeleteFunc(s.indices.defineExpectedIndices(existing), func(expected Index) bool {
		if _, exists := existing[expected.Name]; !exists {
			return !isNew
		}
		return len(describeRepairs(expected, existing)) == 0
	})
	if len(incomplete) > 0 && incomplete[0].Role == RoleMeta {
		// Any other index that exists without the meta index proves its loss.
		if err := s.indices.ensureDefinition(ctx, incomplete[0], isNew); err != nil {
			return err
		}
		incomplete = incomplete[1:]
	}
	return concurrency.ForEach(len(incomplete), maxConcurrentRepairs, func(i int) error { return s.indices.ensureDefinition(ctx, incomplete[i], isNew) })
}

// Migrate brings the schema up to date in this process, without Temporal.
func (s *Schema) Migrate(ctx context.Context) error {
	plan, err := s.Plan(ctx)
	if err != nil {
		return err
	}
	for _, step := range plan.Steps {
		if _, err := s.ApplyStep(ctx, step.Number); err != nil {
			return err
		}
	}
	if len(plan.Repairs) == 0 {
		return nil
	}
	return s.Repair(ctx)
}
