package apiv2

import (
	"cmp"
	"net/http"

	"github.com/tidemark-project/tidemark/internal/server/httpjson"
	"github.com/tidemark-project/tidemark/internal/storage/access"
	"github.com/tidemark-project/tidemark/internal/storage/query"
)

// permission returns an error unless caller may use an endpoint. Queries and operations check each item's tenant and candidates.
type permission func(caller access.Principal) error

func readTasks(access.Principal) error { return nil }

func write(caller access.Principal) error {
	if !caller.CanWrite {
		return httpjson.Errorf(http.StatusForbidden, "this account is read-only")
	}
	return nil
}

func listDefinitions(caller access.Principal) error {
	if !caller.CanListDefinitions() {
		return httpjson.Errorf(http.StatusForbidden, "this request requires write access, the role operator or an API client")
	}
	return nil
}

func readInstances(caller access.Principal) error {
	if !caller.CanAccessInstances() {
		return query.ErrOperatorRequired
	}
	return nil
}

func writeInstances(caller access.Principal) error {
	return cmp.Or(readInstances(caller), write(caller))
}
