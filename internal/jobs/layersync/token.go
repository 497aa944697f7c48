package layersync

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/sources/osdu"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

const (
	// tokenLeaseDuration bounds how long a process that crashed during a renewal blocks the others.
	tokenLeaseDuration = 2 * osdu.TokenTimeout
	maxReleaseBackOff  = 2 * time.Second

	encryptionKeyBytes, stateIDBytes = 32, 8
)

// refreshTokenState is the state document of one configured refresh token.
type refreshTokenState struct {
	// Ciphertext is the latest rotated token, if there is one.
	Ciphertext []byte `json:"sealed,omitempty"`
	// LeaseOwner is the process that is renewing the token. A server may revoke all tokens of a session if one is reused.
	LeaseOwner  string    `json:"borrower,omitempty"`
	LeaseExpiry time.Time `json:"lentUntil,omitzero"`
}

// refreshTokenStore shares a rotating refresh token between nodes and across restarts, through the cluster. The token is
// encrypted with a key derived from configuredToken, so neither the cluster nor a backup reveals it, and a newly
// configured token starts with an empty state. It is not safe for concurrent use.
type refreshTokenStore struct {
	states          *store.StateStore
	configuredToken config.Secret
	leaseOwner      string
	leaseDuration   time.Duration
	// latestCiphertext supersedes usedCiphertext, which remains in the cluster if saving fails.
	latestCiphertext, usedCiphertext []byte
}

func newRefreshTokenStore(states *store.StateStore, configuredToken config.Secret) *refreshTokenStore {
	return &refreshTokenStore{states: states, configuredToken: configuredToken, leaseOwner: rand.Text(), leaseDuration: tokenLeaseDuration}
}

// withLease calls renew with the latest refresh token under an exclusive lease, and saves next unless it is empty.
func (s *refreshTokenStore) withLease(ctx context.Context, renew func(refreshToken string) (next string, err error)) error {
	stateID, aead, err := s.deriveStateIDAndCipher()
	if err != nil {
		return err
	}
	lease := s.newLease(stateID)
	state, err := lease.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("load the OSDU refresh token: %w", err)
	}
	if s.latestCiphertext == nil || !slices.Equal(state.Ciphertext, s.usedCiphertext) {
		s.latestCiphertext, s.usedCiphertext = state.Ciphertext, state.Ciphertext
	}
	token, err := aead.Open(nil, nil, s.latestCiphertext, nil)
	if err != nil { // The stored token is absent or corrupt.
		token = []byte(s.configuredToken.Reveal())
	}
	next, renewErr := renew(string(token))
	if next != "" {
		s.latestCiphertext = aead.Seal(nil, nil, []byte(next), nil)
	}
	releaseCtx, cancel := context.WithDeadline(context.WithoutCancel(ctx), state.LeaseExpiry)
	defer cancel()
	if err := s.saveAndRelease(releaseCtx, lease); err != nil {
		return errors.Join(renewErr, fmt.Errorf("save the OSDU refresh token: %w", err))
	}
	return renewErr
}

func (s *refreshTokenStore) deriveStateIDAndCipher() (string, cipher.AEAD, error) {
	derived, err := hkdf.Key(sha256.New, []byte(s.configuredToken.Reveal()), nil, "tidemark osdu refresh token", encryptionKeyBytes+stateIDBytes)
	if err != nil {
		return "", nil, err
	}
	block, err := aes.NewCipher(derived[:encryptionKeyBytes])
	if err != nil {
		return "", nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return fmt.Sprintf("osdu-token:%x", derived[encryptionKeyBytes:]), aead, err
}

func (s *refreshTokenStore) newLease(stateID string) store.Lease[refreshTokenState] {
	return store.Lease[refreshTokenState]{
		Store: s.states, StateID: stateID, Owner: s.leaseOwner, Duration: s.leaseDuration,
		GetConflicts: func(state *refreshTokenState) store.LeaseExpiries {
			return store.LeaseExpiries{state.LeaseOwner: state.LeaseExpiry}
		},
		SetExpiry: func(state *refreshTokenState, expiry time.Time) {
			if !expiry.IsZero() {
				state.LeaseOwner, state.LeaseExpiry = s.leaseOwner, expiry
			} else if state.LeaseOwner == s.leaseOwner {
				state.LeaseOwner, state.LeaseExpiry = "", time.Time{}
			}
		},
	}
}

// saveAndRelease releases lease and saves the latest token, unless the lease expired and another process saved one.
// It retries until ctx is done, because the next owner would otherwise send the used token. ctx cancels no request.
func (s *refreshTokenStore) saveAndRelease(ctx context.Context, lease store.Lease[refreshTokenState]) error {
	for backOff := store.LeasePollInterval; ; backOff = min(2*backOff, maxReleaseBackOff) {
		err := lease.UpdateAndRelease(context.WithoutCancel(ctx), func(state *refreshTokenState) {
			if slices.Equal(state.Ciphertext, s.usedCiphertext) {
				state.Ciphertext = s.latestCiphertext
			}
		})
		if err == nil || concurrency.Sleep(ctx, backOff) != nil {
			return err
		}
	}
}
