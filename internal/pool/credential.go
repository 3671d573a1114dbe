package pool

import (
	"strings"
	"time"
)

// CredentialKind says how a secret is presented.
type CredentialKind string

// The kinds of credential.
const (
	TokenCredential   CredentialKind = "token"   // in a header, until it is revoked
	LinkCredential    CredentialKind = "link"    // once, to sign in
	SessionCredential CredentialKind = "session" // in a browser's cookie
)

// Credential is what a secret stands for. Only the secret's hash is kept.
type Credential struct {
	// ID is public. A session has that of the token or link that it came from.
	ID   string
	Kind CredentialKind
	Actor
	Label     string
	UID       int // the only one that a session is good from
	CreatedAt time.Time
	ExpiresAt time.Time // zero: never
	RevokedAt time.Time
}

// Valid reports whether the credential still counts at now.
func (c *Credential) Valid(now time.Time) bool {
	return c.RevokedAt.IsZero() && (c.ExpiresAt.IsZero() || now.Before(c.ExpiresAt))
}

// CheckGrant refuses a role that does not exist, or that does not go with owner.
func CheckGrant(role AccessRole, owner Owner) error {
	if err := checkChoice("role", role, RoleViewer, RoleOwner, RoleOperator); err != nil {
		return err
	}
	if role == RoleOwner {
		return CheckName("owner", owner)
	}
	if owner != "" {
		return Invalid(BadValue, Args{Field: "role", Value: string(role), Want: "--role owner with --owner"})
	}
	return nil
}

// Secret is a credential as it is handed out. It starts with its id, so that a
// token that has leaked can be revoked by showing it.
func Secret(id, random string) string { return "pool_" + id + "_" + random }

// CredentialID is the id within a secret; an id alone stands for itself.
func CredentialID(secretOrID string) string {
	id, _, _ := strings.Cut(strings.TrimPrefix(secretOrID, "pool_"), "_")
	return id
}

const tokenActor = "token:"

// TokenActor is the name in the audit trail of whoever holds the token id. No account has such a name.
func TokenActor(id string) string { return tokenActor + id }

// TokenID is the id of the token that a acts by, if it acts by one.
func (a Actor) TokenID() string {
	if id, ok := strings.CutPrefix(a.Name, tokenActor); ok {
		return id
	}
	return ""
}

// Unauthenticated reports a request that lacks a valid credential.
func Unauthenticated(code Code) error { return &Error{Note{Code: code}, KindUnauthenticated} }
