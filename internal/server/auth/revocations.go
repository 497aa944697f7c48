package auth

import (
	"context"
	"maps"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tidemark-project/tidemark/internal/storage/store"
)

const (
	// recheckInterval is how long a node caches that a session is not revoked.
	recheckInterval = 2 * time.Second
	revokeTimeout   = 10 * time.Second
	// maxRevocationsPerUser bounds the list, which a client that signs in for every call would fill.
	maxRevocationsPerUser = 200
)

// checkTimeout is short, so that the operations page stays usable while the cluster is unresponsive.
var checkTimeout = 2 * time.Second

// revocationStore propagates logouts to all nodes, through one state document per user.
type revocationStore struct {
	states *store.StateStore
	now    func() time.Time
	// revoked and lastChecked are this node's caches, by session id. lastChecked is when the session was last known to be active.
	revoked     *lru.Cache[string, struct{}]
	lastChecked *lru.Cache[string, time.Time]
}

func newRevocationStore(states *store.StateStore, now func() time.Time) *revocationStore {
	return &revocationStore{states, now, newLRU[struct{}](), newLRU[time.Time]()}
}

// revocationList contains a user's revoked sessions that have not expired.
type revocationList struct {
	// Expiries maps a session id to the session's expiry.
	Expiries map[string]time.Time `json:"ends"`
	// ExpiryCutoff replaces evicted entries: every session of the user that expires at or before it is revoked.
	ExpiryCutoff time.Time `json:"endingBy,omitzero"`
}

func (l *revocationList) containsSession(s session) bool {
	_, listed := l.Expiries[s.ID]
	return listed || !s.Expiry.After(l.ExpiryCutoff)
}

func (l *revocationList) addSession(s session, now time.Time) {
	if l.containsSession(s) {
		return
	}
	if l.Expiries == nil {
		l.Expiries = map[string]time.Time{}
	}
	l.Expiries[s.ID] = s.Expiry
	if len(l.Expiries) > maxRevocationsPerUser {
		l.ExpiryCutoff = slices.MinFunc(slices.Collect(maps.Values(l.Expiries)), time.Time.Compare)
	}
	maps.DeleteFunc(l.Expiries, func(_ string, expiry time.Time) bool { return expiry.Before(now) || !expiry.After(l.ExpiryCutoff) })
}

func getRevocationStateID(s session) string {
	if s.Grant != nil {
		return "logouts-" + computeFingerprint(s.Grant.Principal.Name)
	}
	return "logouts-" + computeFingerprint(s.User)
}

// checkSession returns errNotSignedIn if s is revoked. While the cluster is unreachable,
// sessions in lastChecked are accepted, and others fail with status 503.
func (rs *revocationStore) checkSession(ctx context.Context, s session) error {
	if rs.revoked.Contains(s.ID) {
		return errNotSignedIn
	}
	lastChecked, known := rs.lastChecked.Get(s.ID)
	if known && rs.now().Sub(lastChecked) < recheckInterval {
		return nil
	}
	// A client disconnect must not be mistaken for a cluster outage.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkTimeout)
	defer cancel()
	var list revocationList
	_, err := rs.states.Load(ctx, getRevocationStateID(s), &list)
	if err != nil && !known {
		return newUnavailableError("the session cannot be checked while the search cluster is unreachable: try again shortly, or sign in again", err)
	}
	if list.containsSession(s) {
		rs.revoked.Add(s.ID, struct{}{})
		return errNotSignedIn
	}
	rs.markActive(s)
	return nil
}

func (rs *revocationStore) markActive(s session) { rs.lastChecked.Add(s.ID, rs.now()) }

// revokeSession is idempotent. If it fails, s is revoked only on this node.
func (rs *revocationStore) revokeSession(ctx context.Context, s session) error {
	rs.revoked.Add(s.ID, struct{}{})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeTimeout)
	defer cancel()
	err := rs.states.Update(ctx, getRevocationStateID(s), func(list *revocationList) error {
		list.addSession(s, rs.now())
		return nil
	})
	if err != nil {
		return newUnavailableError("you are signed out here, but the search cluster could not record it, so a copy of the session's cookie may still work", err)
	}
	return nil
}
