package apiv1

import (
	"context"

	"github.com/tidemark-project/tidemark/internal/jobs/operations"
	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/projection"
)

// patchDrafts changes only the named drafts, so that concurrent edits of different fields are all kept.
func (h handlers) patchDrafts(ctx context.Context, r apiRequest, task *projection.Task) (any, error) {
	var body struct {
		Set      httpjson.List[namedValue] `json:"set"`
		Remove   httpjson.List[string]     `json:"remove"`
		Expected httpjson.List[namedValue] `json:"expected"`
	}
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	values, err := r.parseVariables(body.Set)
	if err != nil {
		return nil, err
	}
	for _, name := range body.Remove {
		if _, isSet := values[name]; isSet {
			return nil, httpjson.BadRequestf("the variable %.100q is in both set and remove", name)
		}
	}
	patch := operations.DraftPatch{Set: values, Remove: body.Remove, Expected: map[string]string{}}
	for _, draft := range body.Expected {
		patch.Expected[draft.Name] = string(draft.Value)
	}
	return nil, h.operations.PatchDrafts(ctx, task, r.caller.Name, !r.caller.CanActForOthers(), patch)
}
