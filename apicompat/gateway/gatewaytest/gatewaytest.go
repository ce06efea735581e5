// Package gatewaytest puts a gateway before a test's model.
package gatewaytest

import (
	"net/http"
	"testing"

	"fcb/apicompat/gateway"
)

// Handler is a gateway to the provider at baseURL that asks for no token.
func Handler(t testing.TB, baseURL string) http.Handler {
	t.Helper()
	g, err := gateway.New(gateway.Upstream{BaseURL: baseURL}, gateway.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	return g
}
