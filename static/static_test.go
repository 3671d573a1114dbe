package static

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func get(t *testing.T, path, encoding string) *httptest.ResponseRecorder {
	t.Helper()
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
	r.Header.Set("Accept-Encoding", encoding)
	w := httptest.NewRecorder()
	Serve(w, r)
	return w
}

func TestAssetsAreCacheableAndTheSameCompressed(t *testing.T) {
	for path, want := range map[string]string{Style(): "--ink", Script(): "htmx", Icon(): "<svg"} {
		plain, packed := get(t, path, ""), get(t, path, "gzip, br")
		if !strings.Contains(plain.Body.String(), want) || !strings.Contains(plain.Header().Get("Cache-Control"), "immutable") {
			t.Errorf("%s: headers %v, or no %q in the body", path, plain.Header(), want)
		}
		z, err := gzip.NewReader(packed.Body)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if unpacked, err := io.ReadAll(z); err != nil || !bytes.Equal(unpacked, plain.Body.Bytes()) {
			t.Errorf("%s differs when compressed: %v", path, err)
		}
	}
}

func TestAnotherVersionsAssetIsNotServed(t *testing.T) {
	if w := get(t, Prefix+"app.000000000000.css", ""); w.Code != http.StatusNotFound {
		t.Errorf("got %d, want 404", w.Code)
	}
}
