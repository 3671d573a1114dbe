package cli

import (
	"strings"

	"github.com/mattn/go-runewidth"
)

// table lines up columns by the width that their text has on a screen.
type table struct {
	p       *printer
	rows    [][]painted
	elastic []int
}

// table starts a table. Add rows, then call print.
func (p *printer) table(headers ...string) *table {
	row := make([]painted, len(headers))
	for i, header := range headers {
		row[i] = painted{dim, header}
	}
	return &table{p: p, rows: [][]painted{row}}
}

// shorten names the columns that are cut, widest first, when the table would not fit.
func (t *table) shorten(columns ...int) *table {
	t.elastic = columns
	return t
}

// row adds one value, painted or not, for each column.
func (t *table) row(cells ...any) {
	row := make([]painted, len(cells))
	for i, cell := range cells {
		c, ok := cell.(painted)
		if !ok {
			c = paint(plain, cell)
		}
		row[i] = painted{c.style, clean(c.text)}
	}
	t.rows = append(t.rows, row)
}

const columnGap = 2

func (t *table) print() {
	widths := t.widths()
	var out strings.Builder
	for _, row := range t.rows {
		pad := 0
		for i, cell := range row {
			cut := runewidth.Truncate(cell.text, widths[i], "…")
			if cut != "" {
				out.WriteString(strings.Repeat(" ", pad) + t.p.styled(cell.style, cut))
				pad = 0
			}
			pad += widths[i] - runewidth.StringWidth(cut) + columnGap
		}
		out.WriteByte('\n')
	}
	t.p.write(out.String())
}

func (t *table) widths() []int {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(cell.text))
		}
	}
	excess := columnGap*(len(widths)-1) - t.p.width
	for _, width := range widths {
		excess += width
	}
	const narrowest = 6
	for ; excess > 0 && len(t.elastic) > 0; excess-- {
		widest := t.elastic[0]
		for _, column := range t.elastic {
			if widths[column] > widths[widest] {
				widest = column
			}
		}
		if widths[widest] <= narrowest {
			break
		}
		widths[widest]--
	}
	return widths
}
