package store

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
	"github.com/tidemark-project/tidemark/model"
)

// This file keeps erased instances and excluded variables out of the rejections. A rejected record is a Zeebe record or a
// document of Tasklist or Tidemark, and any of its fields may have an unexpected type.

const redactedReason = "The reason is not stored, because it may quote a variable in tidemark.variables.exclude."

// jsonObject has the raw members of an object.
type jsonObject map[string]jsontext.Value

// parseObject returns nil unless source is a JSON object.
func parseObject(source []byte) (object jsonObject) {
	if jsoncodec.Unmarshal(source, &object) != nil {
		return nil
	}
	return object
}

// getText returns the content of the member name if it is a string, and otherwise its JSON text.
func (o jsonObject) getText(name string) (text string) {
	if jsoncodec.Unmarshal(o[name], &text) != nil {
		return string(o[name])
	}
	return text
}

// rejectedContent is what a rejected record shows of its owner and its variables.
type rejectedContent struct {
	instanceID, taskID string
	// variables has JSON text by name. isVariable is set if the record is that of one variable.
	variables  map[string]string
	isVariable bool
	// root is nil if the record is not valid JSON. fields is the value of a Zeebe record, and otherwise root.
	root, fields jsonObject
}

// instanceKeyMember finds the owner of a record that cannot be parsed, such as one that is nested too deeply.
var instanceKeyMember = regexp.MustCompile(`"processInstance(?:Key|Id)"\s*:\s*"?(\d+)`)

func parseRejectedContent(rejection Rejection) (content rejectedContent) {
	if rejection.Job == model.JobSync {
		return rejectedContent{root: jsonObject{}}
	}
	content.root = parseObject([]byte(rejection.Record))
	if content.root == nil {
		if match := instanceKeyMember.FindStringSubmatch(rejection.Record); match != nil {
			content.instanceID = match[1]
		}
		return content
	}
	fields := content.root
	if rejection.Job == model.JobImport {
		fields = parseObject(content.root["value"])
	}
	content.fields, content.variables = fields, map[string]string{}
	content.instanceID, content.taskID = cmp.Or(fields.getText("processInstanceKey"), fields.getText("processInstanceId")), fields.getText("taskId")
	if strings.HasSuffix(string(rejection.Type), "-"+string(projection.KindProcessInstance)) {
		content.instanceID = fields.getText("id") // Tasklist's document of an instance has no other key.
	}
	for name, value := range parseObject(fields["variables"]) {
		content.variables[name] = string(value)
	}
	content.isVariable = fields["name"] != nil && (fields["value"] != nil || fields["fullValue"] != nil)
	if content.isVariable {
		content.variables[fields.getText("name")] = cmp.Or(fields.getText("fullValue"), fields.getText("value"))
	}
	return content
}

// redactRejection removes the excluded variables from rejection. isNeeded is false if nothing else remains to be imported.
func redactRejection(exclusion projection.Exclusion, rejection Rejection) (_ Rejection, isNeeded bool, err error) {
	if exclusion.IsEmpty() || rejection.Record == "" {
		return rejection, true, nil
	}
	content := parseRejectedContent(rejection)
	if content.root == nil {
		// Only the owner is kept. A retry reads the record from its source.
		record, err := jsoncodec.Marshal(map[string]map[string]string{"value": {"processInstanceKey": content.instanceID}})
		rejection.Record, rejection.Reason = string(record), redactedReason
		return rejection, true, err
	}
	if content.isVariable {
		return rejection, !exclusion.MatchesName(content.fields.getText("name")), nil
	}
	changes := map[string]any{}
	if slices.ContainsFunc(slices.Collect(maps.Keys(content.variables)), exclusion.MatchesName) {
		variables := parseObject(content.fields["variables"])
		maps.DeleteFunc(variables, func(name string, _ jsontext.Value) bool { return exclusion.MatchesName(name) })
		changes["variables"] = variables
	}
	if exclusion.RedactIncident(&projection.Incident{ErrorMessage: content.fields.getText("errorMessage")}) {
		changes["errorMessage"] = projection.RedactedErrorMessage
	}
	if len(changes) == 0 {
		return rejection, true, nil
	}
	for name, value := range changes {
		if content.fields[name], err = jsoncodec.Marshal(value); err != nil {
			return rejection, true, err
		}
	}
	if rejection.Job == model.JobImport {
		if content.root["value"], err = jsoncodec.Marshal(content.fields); err != nil {
			return rejection, true, err
		}
	}
	record, err := jsoncodec.Marshal(content.root)
	rejection.Record, rejection.Reason = string(record), redactedReason
	return rejection, true, err
}

// Add stores rejections durably and makes them searchable, without the values of excluded variables. It is idempotent.
// It skips each record of an erased instance or an excluded variable, and each that was dismissed and has not changed
// since, and sets DismissedAt on its element of rejections.
func (s *RejectionStore) Add(ctx context.Context, rejections []Rejection) error {
	start := time.Now()
	erasedKeys, err := s.deleteErased(ctx, rejections)
	if err != nil {
		return err
	}
	var kept []Rejection
	var keptIndexes []int
	for i, rejection := range rejections {
		redacted, isNeeded, err := redactRejection(s.erasures.store.Exclusion, rejection)
		if err != nil {
			return err
		}
		if isNeeded && !erasedKeys[rejection.Key()] {
			kept, keptIndexes = append(kept, redacted), append(keptIndexes, i)
		} else {
			rejections[i].DismissedAt = start
		}
	}
	if err := s.writeRejections(ctx, kept); err != nil {
		return err
	}
	for i, index := range keptIndexes {
		rejections[index].DismissedAt = kept[i].DismissedAt
	}
	if time.Since(start) > s.erasures.WriteWindow {
		_, err = s.deleteErased(ctx, kept)
	}
	return err
}

// deleteErased deletes those of rejections that belong to an erased instance, and returns their keys.
func (s *RejectionStore) deleteErased(ctx context.Context, rejections []Rejection) (erasedKeys map[string]bool, err error) {
	erasedKeys = map[string]bool{}
	for chunk := range slices.Chunk(rejections, erasurePageSize) {
		// After a restore of Zeebe, a new instance can have the key of an erased task, and the reverse.
		keysByInstance, keysByTask := map[string][]string{}, map[string][]string{}
		for _, rejection := range chunk {
			content := parseRejectedContent(rejection)
			owner, keysByOwner := content.instanceID, keysByInstance
			if owner == "" {
				owner, keysByOwner = content.taskID, keysByTask
			}
			if owner != "" && len(owner) <= len("9223372036854775807") {
				keysByOwner[owner] = append(keysByOwner[owner], rejection.Key())
			}
		}
		owners := slices.AppendSeq(slices.Collect(maps.Keys(keysByInstance)), maps.Keys(keysByTask))
		if len(owners) == 0 {
			continue
		}
		query := elastic.And(isEffectiveTombstone, elastic.Or(elastic.IDs(owners...), elastic.Terms("taskIds", owners...)))
		var deletions []Deletion
		err := s.erasures.visitTombstones(ctx, query, func(tombstones []tombstone) error {
			for _, entry := range tombstones {
				keys := keysByInstance[entry.ID]
				for _, taskID := range entry.TaskIDs {
					keys = append(keys, keysByTask[taskID]...)
				}
				for _, key := range keys {
					erasedKeys[key], deletions = true, append(deletions, Deletion{ID: key})
				}
			}
			return nil
		})
		if err == nil && len(deletions) > 0 {
			err = s.erasures.deleteDocuments(ctx, map[string][]Deletion{s.alias: deletions})
		}
		if err != nil {
			return nil, err
		}
	}
	return erasedKeys, nil
}

// visitAll calls visit with each page of the undismissed rejections of process data, including Record.
func (s *RejectionStore) visitAll(ctx context.Context, visit func([]Rejection) error) error {
	for hits, err := range s.client.SearchPages(ctx, elastic.Search{
		Indices: []string{s.alias}, Query: elastic.And(matchUndismissed(), elastic.Not(elastic.Term("job", model.JobSync))),
		Size: erasurePageSize, Sort: []elastic.Sort{elastic.Ascending("id")}, Source: false,
	}) {
		if err != nil {
			return fmt.Errorf("list rejected records: %w", s.erasures.store.Indices.explainFailure(ctx, err, s.alias))
		}
		ids := make([]string, len(hits))
		for i, hit := range hits {
			ids[i] = hit.ID
		}
		if err := s.Read(ctx, ids, visit); err != nil {
			return err
		}
	}
	return nil
}

// redactStored applies redactRejection to the stored rejections, and returns the number that it changed or deleted.
func (s *RejectionStore) redactStored(ctx context.Context) (changedCount int64, err error) {
	err = s.visitAll(ctx, func(rejections []Rejection) error {
		var changed []Rejection
		var deletions []Deletion
		for _, rejection := range rejections {
			switch redacted, isNeeded, err := redactRejection(s.erasures.store.Exclusion, rejection); {
			case err != nil:
				return err
			case !isNeeded:
				deletions = append(deletions, Deletion{ID: rejection.ID})
			case redacted.Record != rejection.Record:
				changed = append(changed, redacted)
			}
		}
		changedCount += int64(len(changed) + len(deletions))
		return errors.Join(s.Add(ctx, changed), s.erasures.deleteDocuments(ctx, map[string][]Deletion{s.alias: deletions}))
	})
	return changedCount, err
}
