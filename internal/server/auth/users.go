package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/singleflight"

	"github.com/tidemark-project/tidemark/internal/config"
	"github.com/tidemark-project/tidemark/internal/storage/access"
)

const (
	// Login attempts per minute from one client: for one user name, and in total.
	attemptsPerName   = 10
	attemptsPerClient = 100
	hashSlotTimeout   = 10 * time.Second
)

// userDirectory authenticates the users in tidemark.web.users.
type userDirectory struct {
	web     config.Web
	hmacKey []byte
	// verified contains the HMACs of valid credentials, so that each costs one bcrypt comparison.
	verified sync.Map
	inFlight singleflight.Group
	// hashSlots limits bcrypt to half of the processors.
	hashSlots                  chan struct{}
	comparePassword            func(hash, password []byte) error
	nameLimiter, clientLimiter *keyedLimiter
	// knownProxyChains contains the hashProxyChain results of successful logins.
	knownProxyChains *lru.Cache[string, bool]
}

func newUserDirectory(web config.Web) *userDirectory {
	return &userDirectory{
		web: web, hmacKey: []byte(rand.Text()), comparePassword: bcrypt.CompareHashAndPassword,
		hashSlots: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)), knownProxyChains: newLRU[bool](),
		nameLimiter: newKeyedLimiter(attemptsPerName), clientLimiter: newKeyedLimiter(attemptsPerClient),
	}
}

func (d *userDirectory) findUser(name string) (config.User, bool) {
	i := slices.IndexFunc(d.web.Users, func(user config.User) bool { return user.Name == name })
	if i < 0 {
		return config.User{}, false
	}
	return d.web.Users[i], true
}

func (d *userDirectory) buildPrincipal(user config.User) access.Principal {
	isAPIUser := slices.Contains(user.Roles, access.RoleAPI)
	return access.Principal{
		Name: user.Name, DisplayName: user.Name, Groups: user.Groups, Tenants: user.Tenants, Roles: user.Roles,
		APIUser: isAPIUser, APIClient: isAPIUser, CanWrite: !slices.Contains(user.Roles, access.RoleReader),
		// A tenant list is a restriction, so it applies even if multi-tenancy is disabled.
		AllTenants: !d.web.MultiTenancy && len(user.Tenants) == 0,
		AllTasks:   !d.web.UserAccessRestrictions || isAPIUser || slices.Contains(user.Roles, access.RoleSupervisor),
	}
}

// ListConfiguredUsers returns the users in tidemark.web.users.
func (m *Middleware) ListConfiguredUsers() (users []access.Principal) {
	for _, user := range m.web.Users {
		users = append(users, m.users.buildPrincipal(user))
	}
	return users
}

func (d *userDirectory) authenticate(r *http.Request, name, password string) (access.Principal, error) {
	clientKey := d.identifyClient(r, name)
	nameKey, credentialsKey := computeHMAC(d.hmacKey, clientKey, name), computeHMAC(d.hmacKey, name, password)
	// Concurrent requests with the same credentials count as one attempt.
	_, err, _ := d.inFlight.Do(nameKey+credentialsKey, func() (any, error) {
		// The limit is checked first, or passwords could be guessed against verified at any rate.
		if d.nameLimiter.isExhausted(nameKey) {
			return nil, errTooManyAttempts
		}
		if _, ok := d.verified.Load(credentialsKey); ok {
			return nil, nil
		}
		allowed := d.nameLimiter.takeToken(nameKey) && d.clientLimiter.takeToken(clientKey)
		if !allowed {
			return nil, errTooManyAttempts
		}
		if err := d.checkPassword(name, password); err != nil {
			return nil, err
		}
		d.verified.Store(credentialsKey, true)
		d.nameLimiter.limiters.Remove(nameKey)
		return nil, nil
	})
	if err != nil {
		return access.Principal{}, err
	}
	if chain := d.hashProxyChain(r, name); chain != "" {
		d.knownProxyChains.Add(chain, true)
	}
	user, _ := d.findUser(name)
	return d.buildPrincipal(user), nil
}

func (d *userDirectory) checkPassword(name, password string) error {
	if len(d.web.Users) == 0 || len(password) > maxPasswordBytes {
		return errInvalidCredentials
	}
	select {
	case d.hashSlots <- struct{}{}:
		defer func() { <-d.hashSlots }()
	case <-time.After(hashSlotTimeout):
		return errTooManyAttempts
	}
	user, exists := d.findUser(name)
	if !exists {
		user = d.web.Users[0] // Compare anyway, so that the response time does not reveal which names exist.
	}
	if d.comparePassword([]byte(user.PasswordHash), []byte(password)) != nil || !exists {
		return errInvalidCredentials
	}
	return nil
}

func computeHMAC(key []byte, first, second string) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%d:%s%s", len(first), first, second)
	return hex.EncodeToString(mac.Sum(nil))
}

const (
	// maxBcryptCost limits one comparison to about a second.
	maxBcryptCost = 14
	// maxPasswordBytes is bcrypt's input limit.
	maxPasswordBytes = 72
)

// HashPassword returns a value for a user's passwordHash.
func HashPassword(password string) (string, error) {
	if password == "" || len(password) > maxPasswordBytes {
		return "", fmt.Errorf("a password must have 1 to %d bytes, not %d", maxPasswordBytes, len(password))
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	return string(hash), err
}
