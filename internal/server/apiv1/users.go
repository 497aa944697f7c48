package apiv1

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

const maxListedUsers = 50

type knownUser struct {
	UserID      string `json:"userId"`
	DisplayName string `json:"displayName"`
}

// listUsers returns the caller, the configured users of its tenants, and the users on the tasks that it may access.
func (h handlers) listUsers(ctx context.Context, r apiRequest) (any, error) {
	prefix := r.URL.Query().Get("prefix")
	if len(prefix) > httpjson.MaxUserNameBytes {
		return nil, httpjson.BadRequestf("the parameter prefix may have at most %d bytes", httpjson.MaxUserNameBytes)
	}
	names, err := h.tasks.FindUsers(ctx, r.caller, prefix, maxListedUsers)
	if err != nil {
		return nil, err
	}
	users := []knownUser{}
	for _, user := range append(slices.Clip(h.configuredUsers), r.caller) {
		if r.caller.SharesTenantWith(user) && query.HasPrefixFold(user.Name, prefix) {
			users = append(users, knownUser{user.Name, cmp.Or(user.DisplayName, user.Name)})
		}
	}
	for _, name := range names {
		users = append(users, knownUser{name, name})
	}
	slices.SortStableFunc(users, func(a, b knownUser) int {
		return cmp.Or(strings.Compare(strings.ToLower(a.UserID), strings.ToLower(b.UserID)), strings.Compare(a.UserID, b.UserID))
	})
	users = slices.CompactFunc(users, func(a, b knownUser) bool { return a.UserID == b.UserID })
	return users[:min(len(users), maxListedUsers)], nil
}
