package api

import (
	"net/http"

	"github.com/poolweb/poolweb/internal/pool"
)

// The endpoints of credentials.
var (
	CreateToken = Endpoint[Grant, NewToken]{http.MethodPost, "/api/v1/tokens", Operate, "Create a token; its secret is shown only now"}
	ListTokens  = Endpoint[None, Tokens]{http.MethodGet, "/api/v1/tokens", Operate, "List tokens, without their secrets"}
	RevokeToken = Endpoint[Revocation, Procedure]{http.MethodPost, "/api/v1/tokens/{id}/revoke", Operate, "Revoke a token and the sign-ins made with it"}
	CreateLink  = Endpoint[None, Link]{http.MethodPost, "/api/v1/sign-in-links", Operate, "Create a link that signs one browser in as an operator"}
)

// Grant is what a new token may do.
type Grant struct {
	Role        pool.AccessRole `json:"role" doc:"viewer, owner or operator."`
	Owner       pool.Owner      `json:"owner,omitzero" doc:"Whose requests an owner's token may change."`
	Description string          `json:"description,omitzero"`
}

// Token is a token without its secret.
type Token struct {
	ID          string          `json:"id"`
	Role        pool.AccessRole `json:"role"`
	Owner       *pool.Owner     `json:"owner"`
	Description string          `json:"description"`
	CreatedAt   Time            `json:"created_at"`
	RevokedAt   Time            `json:"revoked_at"`
}

// NewToken is a token with its secret.
type NewToken struct {
	Secret string `json:"token"`
	Token
}

// IsNew makes the answer 201.
func (NewToken) IsNew() bool { return true }

// Tokens are oldest first.
type Tokens struct {
	Tokens []Token `json:"tokens"`
}

// Revocation is the input of RevokeToken.
type Revocation struct {
	ID string `json:"-" path:"id"`
	Consent
}

// Link is where the dashboard listens, and a way in that works once.
type Link struct {
	URL       string `json:"url"`
	SignIn    string `json:"sign_in"`
	ExpiresAt Time   `json:"expires_at"`
}
