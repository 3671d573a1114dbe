package text

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/poolweb/poolweb/internal/pool"
)

// alarmCodes reads the blocks of constants whose comment calls them alarms, and the faults of a GPU.
func alarmCodes(t *testing.T) (codes []pool.Code) {
	t.Helper()
	files, _ := filepath.Glob("../pool/*.go")
	block := regexp.MustCompile(`(?m)^//.*(?i:alarms|Why a GPU is kept from new leases).*\nconst \(([^)]*)\)`)
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range block.FindAllSubmatch(source, -1) {
			for _, m := range regexp.MustCompile(`\bCode += "(\w+)"`).FindAllSubmatch(found[1], -1) {
				codes = append(codes, pool.Code(m[1]))
			}
		}
	}
	slices.Sort(codes)
	return slices.DeleteFunc(codes, func(c pool.Code) bool { return c == pool.AlarmRaised || c == pool.AlarmCleared })
}

func TestEveryAlarmHasANextStepAndARowInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../docs/operation.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Alarms\n")
	var rows []pool.Code
	for _, m := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllStringSubmatch(section, -1) {
		rows = append(rows, pool.Code(m[1]))
	}
	slices.Sort(rows)
	codes := alarmCodes(t)
	if len(codes) == 0 || !slices.Equal(rows, codes) {
		t.Errorf("docs/operation.md explains\n%v\nand the alarms are\n%v", rows, codes)
	}
	for _, code := range codes {
		if Of(English, pool.Note{Code: code}).Next == "" {
			t.Errorf("%s has no next step", code)
		}
	}
}
