package cli

import (
	"net/http"
	"os"

	"github.com/poolweb/poolweb/internal/api"
)

// client is the way to the ledger:
//
//	lease, err := api.Renew.Call(ctx, a.client(), in)
func (a *app) client() *api.Client {
	if a.connection == nil {
		a.connection = &api.Client{URL: os.Getenv("POOL_URL"), Token: os.Getenv("POOL_TOKEN"), Transport: http.DefaultTransport}
	}
	return a.connection
}
