package api

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/poolweb/poolweb/internal/pool"
)

func TestUsageCSVIsSafeInASpreadsheet(t *testing.T) {
	names := map[string]string{
		`=HYPERLINK("x")`: `'=HYPERLINK("x")`, " +1": "' +1", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		`a, "b"`: `a, "b"`, "训练-1": "训练-1",
	}
	for name, want := range names {
		usage := Usage{By: []pool.UsageDimension{pool.ByProject, pool.BySubpool}, Simulated: true,
			Rows: []UsageRow{{Project: &name, Hours: Hours{Held: 3, Work: 2.5, Busy: 2, Idle: 0.5, Unknown: 0.5}}}}
		var out strings.Builder
		if err := usage.WriteCSV(&out); err != nil {
			t.Fatal(err)
		}
		lines, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		if err != nil || len(lines) != 2 || !slices.Equal(lines[1], []string{want, "", "3", "2.5", "2", "0.5", "0", "0", "0", "0.5", "", "true"}) {
			t.Errorf("%q reads back as %q, %v", name, lines, err)
		}
	}
}
