package store

import (
	"testing"
	"time"

	"github.com/poolweb/poolweb/internal/pool"
)

func TestAKnownCredentialWaitsForNoCommitAndItsRevocationShowsAtOnce(t *testing.T) {
	ctx, hash := t.Context(), []byte("hash")
	ledger, err := OpenMemory(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer ledger.Close()
	expect := func(revoked bool) {
		t.Helper()
		if c, found, err := ledger.Credential(ctx, hash); err != nil || !found || c.RevokedAt.IsZero() == revoked {
			t.Fatalf("revoked should be %v: %+v, %v, %v", revoked, c, found, err)
		}
	}
	err = ledger.Update(ctx, func(tx *Tx) error {
		return tx.AddCredential(ctx, hash, pool.Credential{ID: "id", Kind: pool.TokenCredential, CreatedAt: time.Now()})
	})
	if err != nil {
		t.Fatal(err)
	}
	expect(false)
	err = ledger.Update(ctx, func(tx *Tx) error {
		expect(false) // the transaction has the one connection
		return tx.RevokeCredentials(ctx, "id", time.Now())
	})
	if err != nil {
		t.Fatal(err)
	}
	expect(true)
}
